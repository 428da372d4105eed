from celery import shared_task


@shared_task
def analyse_waiting() -> None:
    """Sent with each upload, and by beat twice a minute in case a message was lost."""
    # The runner loads torch, which the web process must never do.
    from breastinsight.analyses.runner import run_waiting

    run_waiting()
