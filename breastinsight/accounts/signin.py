"""Checking a password, at a rate that defeats guessing."""

from datetime import timedelta

from django.contrib.auth import authenticate
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.exceptions import Throttled

from breastinsight.accounts.models import User
from breastinsight.audit.models import Event
from breastinsight.audit.services import record

WINDOW = timedelta(minutes=5)
FAILURES_PER_ACCOUNT = 8
FAILURES_PER_ADDRESS = 100


def check_password(username: str, password: str, address: str) -> User | None:
    """The audit trail is the counter, so the limit holds across processes and restarts."""
    # People type passwords into the name field, so what was typed is kept only as a digest.
    account = salted_hmac("sign-in", username.casefold()).hexdigest()[:12]
    failures = Event.objects.filter(action="session.refused", at__gt=timezone.now() - WINDOW)
    if (
        failures.filter(detail__account=account).count() >= FAILURES_PER_ACCOUNT
        or failures.filter(detail__address=address).count() >= FAILURES_PER_ADDRESS
    ):
        raise Throttled(detail="Too many failed sign-ins. Try again in five minutes.")
    user = authenticate(username=username, password=password)
    if user is None:
        known = User.objects.filter(username__iexact=username).first()
        record(None, "session.refused", known, account=account, address=address)
    return user
