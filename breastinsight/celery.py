"""The Celery application. Queues and routes are in the settings."""

from celery import Celery

app = Celery("breastinsight")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Celery's current application is per thread, and the web server has many.
app.set_default()
