"""Celery's entry points. They import late: the web process loads this module, and never torch."""

from celery import shared_task


@shared_task
def work() -> None:
    """Do whatever waits for the training worker. Sending it twice does no harm."""
    from breastinsight.rounds.worker import work_through

    work_through()


@shared_task
def start_scheduled_run(periodic_task_name: str) -> None:
    from breastinsight.rounds.schedules import fire

    fire(periodic_task_name)
