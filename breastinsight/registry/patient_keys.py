"""A keyed hash names each patient in the labelled set, and fixes their split for good."""

import hmac
import secrets

from breastinsight.registry.models import SiteKey, Split

# Out of 100. Changing these would move patients whom a model has already seen.
TRAINING_SHARE, CALIBRATION_SHARE = 60, 20


def site_secret() -> bytes:
    key, _ = SiteKey.objects.get_or_create(pk=1, defaults={"secret": secrets.token_bytes(32)})
    return bytes(key.secret)


def patient_key(secret: bytes, identifier: str) -> str:
    """The issuer is left out, so that a manifest's patient and an upload's are the same one."""
    return hmac.new(secret, identifier.strip().casefold().encode(), "sha256").hexdigest()


def split_of(key: str) -> Split:
    place = int(key, 16) % 100
    if place < TRAINING_SHARE:
        return Split.TRAINING
    return Split.CALIBRATION if place < TRAINING_SHARE + CALIBRATION_SHARE else Split.VALIDATION
