from tests.labelled import admin, hospital  # noqa: F401
