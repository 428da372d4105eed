"""Search text travels in a header: it is often a name, and URLs end up in logs and history."""

from urllib.parse import unquote

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

SEARCH = OpenApiParameter(
    "X-Search",
    location=OpenApiParameter.HEADER,
    description="Starts of words in a name, patient ID, accession or file name; percent-encoded.",
)


def search_text(request: Request) -> str:
    return unquote(request.headers.get(SEARCH.name, ""))
