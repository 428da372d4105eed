"""OAuth 2.0 for programs. A client belongs to a user, and its scopes are that user's roles."""

from typing import Any

from oauth2_provider.oauth2_validators import OAuth2Validator


class RoleScopeValidator(OAuth2Validator):
    def get_default_scopes(
        self, client_id: str, request: Any, *args: Any, **kwargs: Any
    ) -> list[str]:
        return []
