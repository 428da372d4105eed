"""Every API route, as every role and as nobody."""

import re
import uuid

import pytest
from django.core.management import call_command
from django.urls import URLResolver, get_resolver
from rest_framework.test import APIClient
from rest_framework.views import APIView

from breastinsight.accounts.policy import ANYONE, SIGNED_IN, DeclaredPolicy, audience
from breastinsight.accounts.roles import Role

METHODS = ("get", "post", "put", "patch", "delete")
OPEN_TO_ANYONE = {
    "GET session/",
    "POST session/",
    "POST setup/",
    "GET schema/",
    "POST federation/enrol/",
}
OUTSIDE_THE_API = {"healthz", "oauth/token/", "oauth/revoke/", "(?!api/|oauth/|assets/)"}
# Stated apart from the views, so that a wrong policy fails as well as a missing one.
WHO_MAY_EVER = {
    "studies|images|findings|analyses|flags|readings|patients": {"clinician", "radiologist"},
    "labels|pathology|.*/(labels|sign)": {"radiologist"},
    "audit": {"auditor"},
    "users": {"administrator"},
}


def patterns(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + str(entry.pattern).removeprefix("^").removesuffix("$")
        if isinstance(entry, URLResolver):
            yield from patterns(entry, route)
        else:
            yield route, entry.callback


def operations():
    """Method, a path that fits the route, and the declared audience."""
    for route, view in patterns():
        if route in OUTSIDE_THE_API:
            continue
        assert route.startswith("api/v1/"), route
        assert list(view.initkwargs.get("permission_classes", view.cls.permission_classes)) == [
            DeclaredPolicy
        ]
        path = re.sub(r"<uuid:\w+>", str(uuid.UUID(int=0)), route.removeprefix("api/v1/"))
        path = re.sub(r"\(\?P<\w+>[^)]+\)|<[\w:]+>", "0", path)
        actions = getattr(view, "actions", None)
        for method in set(METHODS) & set(view.cls.http_method_names):
            if method in actions if actions else hasattr(view.cls, method):
                action = actions[method] if actions else None
                yield method.upper(), path, audience(view.cls, method.upper(), action)


def test_every_route_declares_a_policy():
    assert [(method, path) for method, path, allowed in operations() if not allowed] == []


def test_only_the_expected_routes_are_open_to_anyone():
    assert {
        f"{m} {path}" for m, path, allowed in operations() if allowed & ANYONE
    } == OPEN_TO_ANYONE


@pytest.mark.parametrize(("paths", "roles"), WHO_MAY_EVER.items())
def test_patient_data_the_trail_and_users_stay_with_their_roles(paths, roles):
    audiences = [allowed for _, path, allowed in operations() if re.match(f"({paths})/", path)]
    assert audiences
    assert set().union(*audiences) == roles


@pytest.mark.parametrize("roles", [None, [], *([role] for role in Role.values)], ids=str)
def test_each_route_admits_exactly_its_audience(make_user, roles):
    user = None if roles is None else make_user(*roles)
    standing = {*ANYONE, *(SIGNED_IN if user else ()), *(roles or ())}
    for method, path, allowed in operations():
        api = APIClient()
        if user:
            api.force_login(user)
        status = api.generic(method, f"/api/v1/{path}").status_code
        if allowed & standing:
            assert status not in (401, 403) and status < 500, (method, path, status)
        else:
            assert status == (403 if user else 401), (method, path, status)


def test_a_view_without_a_policy_is_closed_to_everyone(make_user, rf):
    class Forgotten(APIView):
        def get(self, request):
            raise AssertionError("reached")

    request = rf.get("/")
    request.user = make_user(*Role.values)
    assert Forgotten.as_view()(request).status_code == 403


def test_the_schema_is_valid_and_gives_no_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=str(tmp_path / "schema.yaml"))
    assert "/api/v1/studies/" in (tmp_path / "schema.yaml").read_text()


def test_pages_get_the_app_and_unknown_api_paths_do_not(client, settings, tmp_path):
    settings.WEB_APP_DIR = tmp_path
    assert "make setup" in client.get("/").text
    (tmp_path / "index.html").write_text("the app")
    assert client.get("/studies/anything").text == "the app"
    assert client.get("/api/v1/nothing/").status_code == 404
