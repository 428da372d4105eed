"""Apart from `link`, so that an application can catch these without importing Flower."""


class LinkUnavailable(Exception):
    """The SuperLink is not running. The message is for people."""


class InvalidKey(Exception):
    """A node's public key cannot be registered. The message is for people."""
