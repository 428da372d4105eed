"""What is served beside the apps' own routes."""

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.settings import api_settings

from breastinsight.accounts.policy import ANYONE


class SchemaView(SpectacularJSONAPIView):
    permission_classes = api_settings.DEFAULT_PERMISSION_CLASSES
    policy = {"GET": ANYONE}


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return JsonResponse({"status": "ok"})


@require_safe
def web_app(request: HttpRequest) -> HttpResponse:
    """Every page is the same document; the browser does the routing."""
    index = settings.WEB_APP_DIR / "index.html"
    if not index.exists():
        message = "The browser app is not built. Run `make setup`, then start the server again."
        return HttpResponse(message, status=503, content_type="text/plain")
    return HttpResponse(index.read_bytes())
