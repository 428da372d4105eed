"""Accounts and their API clients."""

from typing import Any

from django.contrib.auth import password_validation
from django.core.exceptions import ValidationError as PasswordRefused
from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac
from oauth2_provider.generators import generate_client_secret
from oauth2_provider.models import Application
from rest_framework.exceptions import ValidationError

from breastinsight.accounts.models import ClientGrant, User
from breastinsight.accounts.roles import Role
from breastinsight.api import Conflict
from breastinsight.audit.services import record


def setup_needed() -> bool:
    return not User.objects.exists()


def setup_token() -> str:
    """Only whoever can read the secret key knows it, and it lapses with the first account."""
    return salted_hmac("first account", "", algorithm="sha256").hexdigest()


@transaction.atomic
def create_first_account(token: str, username: str, password: str, name: str = "") -> User:
    if not setup_needed():
        raise Conflict("The first account already exists. Sign in instead.")
    if not constant_time_compare(token, setup_token()):
        raise ValidationError("This is not the set-up link that the server printed as it started.")
    return save_user(
        None, User(), username=username, name=name, password=password, roles=Role.values
    )


@transaction.atomic
def save_user(actor: User | None, user: User, password: str | None = None, **changes: Any) -> User:
    action = "user.created" if user._state.adding else "user.changed"
    was_administrator = user.is_active and Role.ADMINISTRATOR in user.roles
    for field, value in changes.items():
        setattr(user, field, value)
    if password is not None:
        try:
            password_validation.validate_password(password, user)
        except PasswordRefused as refusal:
            raise ValidationError({"password": refusal.messages}) from None
        user.set_password(password)
    if user._state.adding:
        user.save()
    else:
        user.save(update_fields=[*changes, *(["password"] if password else [])])
    if was_administrator and not _has_administrator():
        raise Conflict("This is the only administrator. Make someone else one first.")
    record(actor or user, action, user, **changes, password_set=password is not None)
    return user


def _has_administrator() -> bool:
    active = User.objects.filter(is_active=True).values_list("roles", flat=True)
    return any(Role.ADMINISTRATOR in roles for roles in active)


@transaction.atomic
def create_client(user: User, name: str, roles: list[str]) -> tuple[Application, str]:
    """The secret is returned this once; only its hash is stored."""
    if not set(roles) <= set(user.roles):
        raise ValidationError({"roles": ["A client can have only roles that you hold."]})
    secret = generate_client_secret()
    client = Application.objects.create(
        user=user,
        name=name,
        client_secret=secret,
        client_type=Application.CLIENT_CONFIDENTIAL,
        authorization_grant_type=Application.GRANT_CLIENT_CREDENTIALS,
    )
    ClientGrant.objects.create(client=client, roles=roles)
    record(user, "client.created", client, roles=roles)
    return client, secret


@transaction.atomic
def revoke_client(user: User, client: Application) -> None:
    record(user, "client.revoked", client)
    client.delete()
