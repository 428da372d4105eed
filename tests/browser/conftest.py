"""One server and one Chromium for all of these tests. Each test makes its own patients."""

import pytest

from tests.browser.site import Site, chromium, missing_part
from tests.server import running_server


@pytest.fixture(scope="package")
def browser():
    if reason := missing_part():
        pytest.skip(reason)
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def shared_site(browser, tiny_bundle, tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("site")) as server:
        yield Site(browser, server)


@pytest.fixture
def site(shared_site):
    """Fails the test if a page that it opened logged an error."""
    yield shared_site
    assert shared_site.close_pages() == []
