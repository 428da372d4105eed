import itertools

import pytest
from rest_framework.test import APIClient

from breastinsight.accounts.models import User
from breastinsight.registry.versions import install_shipped_bundles


@pytest.fixture
def make_user(db):
    numbers = itertools.count(1)

    def make(*roles, **fields):
        return User.objects.create(username=f"user{next(numbers)}", roles=list(roles), **fields)

    return make


@pytest.fixture
def api_as(make_user):
    """A client that is signed in as a new user, who is its `.user`."""

    def client(*roles, **fields):
        api = APIClient()
        api.user = make_user(*roles, **fields)
        api.force_login(api.user)
        return api

    return client


@pytest.fixture
def reader(api_as):
    return api_as("radiologist")


@pytest.fixture
def models(db, tiny_bundle):
    return install_shipped_bundles()


@pytest.fixture
def work(models, monkeypatch):
    """Call it to do what the analysis worker would: a test's transaction never commits."""
    from breastinsight.analyses import jobs, runner

    monkeypatch.setattr(jobs, "QUIET", None)
    return runner.run_waiting
