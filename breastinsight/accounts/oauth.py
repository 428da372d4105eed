"""OAuth 2.0 for programs. A client acts for the user who made it, and its scopes are roles."""

from typing import Any

from drf_spectacular.contrib.django_oauth_toolkit import DjangoOAuthToolkitScheme
from oauth2_provider.contrib.rest_framework import OAuth2Authentication
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauth2_provider.scopes import SettingsScopes
from rest_framework.request import Request


class RoleScopes(SettingsScopes):
    def get_available_scopes(self, application: Any = None, *args: Any, **kwargs: Any) -> list[str]:
        if application is None or not application.user.is_active:
            return []
        return [role for role in application.role_grant.roles if role in application.user.roles]

    get_default_scopes = get_available_scopes


class BearerAuthentication(OAuth2Authentication):
    """Reads the header alone: a token in a URL is logged, and a body may be a stranger's upload."""

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        authorization = request.headers.get("Authorization")
        if not authorization:
            return None
        valid, checked = get_oauthlib_core().server.verify_request(
            request.build_absolute_uri("/"), headers={"Authorization": authorization}, scopes=[]
        )
        return (checked.client.user, checked.access_token) if valid else None


class BearerScheme(DjangoOAuthToolkitScheme):
    target_class = f"{__name__}.BearerAuthentication"

    def get_security_requirement(self, auto_schema: Any) -> dict[str, list[str]]:
        return {"oauth2": []}
