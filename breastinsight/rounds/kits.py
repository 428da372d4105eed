"""The joining kit, and the one request with which a site redeems it."""

import json
import re
import ssl
from typing import Literal, Self

import httpx
from pydantic import BaseModel, Field, ValidationError, field_validator

from federation.site.folder import Site

LARGEST_KIT = 64 * 1024
_ADDRESS = re.compile(
    r"(https://)?"
    r"(?P<host>[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63})*|\[[0-9a-f:]+\])"
    r"(:(?P<port>[0-9]{1,5}))?/?"
)


class JoinFailed(Exception):
    """The message is for users."""


def split_address(text: str) -> tuple[str, int]:
    """Raises ValueError, with a message for users."""
    found = _ADDRESS.fullmatch(text.strip().lower())
    if found is None or not 0 < int(found["port"] or 443) < 2**16:
        raise ValueError("Give a host name and port, such as federation.example.org:8443.")
    return found["host"], int(found["port"] or 443)


class Kit(BaseModel):
    format: Literal[1] = 1
    site_name: str = Field(max_length=100, pattern=r"^[^\x00]+$")
    address: str = Field(max_length=280)
    # The coordinator's own certificate authority. The site trusts no other.
    authority: str = Field(min_length=1)
    token: str = Field(max_length=200)

    @field_validator("address")
    @classmethod
    def _host_and_port(cls, address: str) -> str:
        return "{}:{}".format(*split_address(address))

    @classmethod
    def parse(cls, content: bytes) -> Self:
        if len(content) > LARGEST_KIT:
            raise JoinFailed("This file is far too large to be a joining kit.")
        try:
            return cls.model_validate(json.loads(content))
        except ValidationError as error:
            field = "".join(map(str, error.errors()[0]["loc"])) or "content"
            raise JoinFailed(f"This is not a joining kit: its {field} is wrong.") from error
        except (ValueError, RecursionError) as error:
            raise JoinFailed("This is not a joining kit, which is a JSON file.") from error

    def redeem(self, site: Site) -> None:
        """Send the public half of the site's own key, and record the membership."""
        try:
            trust = ssl.create_default_context(cadata=self.authority)
        except (ssl.SSLError, TypeError, ValueError) as error:
            raise JoinFailed("The kit's certificate is damaged. Ask for a new kit.") from error
        offer = {"token": self.token, "public_key": site.public_key()}
        try:
            reply = httpx.post(
                f"https://{self.address}/v1/join", json=offer, verify=trust, timeout=30
            )
        except httpx.HTTPError as error:
            raise JoinFailed(f"No secure connection to {self.address}: {error}") from error
        if reply.status_code == httpx.codes.FORBIDDEN:
            raise JoinFailed("This kit has been used, revoked or has expired. Ask for a new one.")
        if reply.status_code == httpx.codes.BAD_REQUEST:
            site.leave()
            raise JoinFailed("The coordinator refused this site's key. Join again with a new one.")
        if not reply.is_success:
            raise JoinFailed(
                f"The coordinator is not ready (HTTP {reply.status_code}). "
                "The kit is still good: try again shortly."
            )
        site.join(self.address, self.authority)
