"""The one way to fail that the canary has no name for."""


class Refused(Exception):
    """The release must not go out, or the index will not take it. Trying again will not help."""
