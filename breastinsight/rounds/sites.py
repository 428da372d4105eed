"""The coordinator's register of sites: invite, enrol, revoke, and who is online."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from rest_framework.exceptions import PermissionDenied, ValidationError

from breastinsight.accounts.models import User
from breastinsight.api import Conflict
from breastinsight.audit.services import record
from breastinsight.rounds.folders import coordinator, site_folder
from breastinsight.rounds.kits import Kit
from breastinsight.rounds.models import Site
from breastinsight.rounds.selectors import SiteState, coordinated_federation, state_of
from federation.config import MAX_SITES
from federation.coordinator.errors import InvalidKey, LinkUnavailable

INVITATION_LIFE = timedelta(days=14)


@transaction.atomic
def invite(by: User | None, name: str) -> tuple[Site, Kit]:
    """Only the token's digest is kept, so the kit can be had once."""
    federation = coordinated_federation()
    if federation is None:
        raise Conflict("Only a federation's coordinator can invite a site.")
    gone = (SiteState.REVOKED, SiteState.EXPIRED)
    names = [site.name.casefold() for site in Site.objects.all() if state_of(site) not in gone]
    if name.casefold() in names:
        raise ValidationError({"name": ["A site has this name. Revoke it to invite it again."]})
    if len(names) >= MAX_SITES:
        raise Conflict(f"A federation holds at most {MAX_SITES} sites.")
    token = secrets.token_urlsafe(32)
    site = Site.objects.create(
        name=name, token_digest=_digest(token), expires_at=timezone.now() + INVITATION_LIFE
    )
    record(by, "site.invited", site, name=name)
    authority = coordinator().authority
    return site, Kit(site_name=name, address=federation.address, authority=authority, token=token)


@transaction.atomic
def enrol(token: str, public_key: str) -> None:
    """A token admits one key. Repeating the request is harmless, in case its answer was lost."""
    site = Site.objects.select_for_update().filter(token_digest=_digest(token)).first()
    if site and not site.revoked_at and site.public_key == public_key:
        return
    if site is None or state_of(site) is not SiteState.INVITED:
        raise PermissionDenied("This invitation has been used, revoked or has expired.")
    try:
        _register(site, public_key)
    except InvalidKey as error:
        raise ValidationError({"public_key": [str(error)]}) from error
    except LinkUnavailable as error:
        raise Conflict(str(error)) from error


def revoke(site: Site, by: User) -> Site:
    if site.own:
        raise Conflict("The coordinator's own site cannot be revoked.")
    with transaction.atomic():
        site.revoked_at, site.online = site.revoked_at or timezone.now(), False
        site.save(update_fields=["revoked_at", "online"])
        record(by, "site.revoked", site, name=site.name)
    # If the link is down, the federation service does this once it is up.
    with suppress(LinkUnavailable):
        reconcile_with_link()
    return site


def enrol_own_site() -> None:
    if own := Site.objects.filter(own=True, node_id="").first():
        link, folder = coordinator(), site_folder()
        folder.leave()
        folder.join(link.address, link.authority)
        _register(own, folder.public_key())


def reconcile_with_link() -> None:
    """Tell the link who is revoked, and learn from it who is online. Raises LinkUnavailable."""
    link = coordinator()
    nodes = {str(node.id): node for node in link.nodes()}
    for site in Site.objects.filter(node_id__in=nodes):
        node = nodes[site.node_id]
        if site.revoked_at:
            link.revoke(node.id)
        elif (site.online, site.last_seen) != (node.online, node.last_seen):
            site.online, site.last_seen = node.online, node.last_seen
            site.save(update_fields=["online", "last_seen"])


def _register(site: Site, public_key: str) -> None:
    site.node_id = str(coordinator().register(public_key))
    site.public_key, site.joined_at = public_key, timezone.now()
    site.save()
    record(None, "site.joined", site, name=site.name)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
