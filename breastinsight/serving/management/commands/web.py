import resource
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.core.wsgi import get_wsgi_application
from gunicorn.app.base import BaseApplication

from breastinsight.studies.pictures import pictures
from ml.imaging.isolation import isolated


class Server(BaseApplication):
    def load_config(self) -> None:
        options = {
            "bind": f"{settings.HOST}:{settings.PORT}",
            "workers": settings.WEB_PROCESSES,
            # Threads have no time limit on a request, which an upload of a whole CD needs.
            "worker_class": "gthread",
            "threads": 16,
            "timeout": 120,
            "graceful_timeout": 3,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        # So that the first request does not pay for the views' imports, nor for the decoder's.
        import_module(settings.ROOT_URLCONF)
        threading.Thread(target=isolated, args=(callable, pictures), daemon=True).start()
        return get_wsgi_application()


class Command(BaseCommand):
    help = "Run the web server alone. `serve` starts this."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        # Each file of an upload stays open until it is stored; the usual limit is 1024 or 256.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10_000), hard))
        Server().run()
