import pytest
from django.test import Client
from rest_framework.test import APIClient

from breastinsight.audit.models import Event
from tests.breastinsight.files import post, upload


@pytest.fixture
def owner(api_as):
    return api_as("clinician", "auditor", "administrator")


@pytest.fixture
def credentials(owner):
    return post(owner, "clients/", name="Importer", roles=["clinician", "auditor"])


def ask(credentials, **form):
    secrets = {name: credentials[name] for name in ("client_id", "client_secret")}
    return Client().post("/oauth/token/", {"grant_type": "client_credentials", **secrets, **form})


def program(credentials, **form):
    api = APIClient(enforce_csrf_checks=True)
    api.token = ask(credentials, **form).json()["access_token"]
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {api.token}")
    return api


def reach(api):
    return {
        name
        for name in ("studies", "audit", "users", "clients")
        if api.get(f"/api/v1/{name}/").status_code == 200
    }


def test_a_program_uploads_in_its_owners_name(owner, credentials):
    upload(program(credentials))
    assert Event.objects.get(action="image.uploaded").actor == owner.user


def test_a_token_has_only_the_roles_lent_and_asked_for(credentials):
    assert reach(program(credentials)) == {"studies", "audit"}
    assert reach(program(credentials, scope="auditor")) == {"audit"}
    assert ask(credentials, scope="administrator").json()["error"] == "invalid_scope"


def test_a_client_cannot_have_a_role_that_its_owner_lacks(owner):
    assert (
        owner.post("/api/v1/clients/", {"name": "x", "roles": ["radiologist"]}).status_code == 400
    )


def test_a_live_token_follows_its_owners_roles_and_ends_with_them(owner, credentials):
    api = program(credentials)
    owner.user.roles = ["auditor"]
    owner.user.save()
    assert reach(api) == {"audit"}
    owner.user.is_active = False
    owner.user.save()
    assert reach(api) == set()


def test_only_its_owner_revokes_a_client_and_that_ends_its_tokens(owner, credentials, api_as):
    api, path = program(credentials), f"/api/v1/clients/{credentials['client_id']}/"
    assert api_as("clinician").delete(path).status_code == 404
    assert owner.delete(path).status_code == 204
    assert reach(api) == set()


def test_the_secret_is_shown_once_and_checked(owner, credentials):
    assert credentials["client_secret"] not in owner.get("/api/v1/clients/").text
    assert ask({**credentials, "client_secret": "wrong"}).status_code == 401


def test_a_token_in_the_url_is_not_accepted(credentials):
    token = program(credentials).token
    assert APIClient().get(f"/api/v1/studies/?access_token={token}").status_code == 401
