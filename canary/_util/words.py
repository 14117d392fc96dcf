"""Small pieces of wording."""

import re

_CREDENTIALS = (
    re.compile(r"(?P<lead>://)(?!git@)(?P<secret>[^/\s]+)(?=@)"),
    re.compile(
        r"(?i)(?P<lead>[?&][\w-]{0,40}(token|key|secret|password|pwd|auth|sig|signature|credential)=)"
        r"(?P<secret>[^&#\s\"'`<>()\\]*[^&#\s\"'`<>()\\:;,.])"
    ),
)


def visible(text: str) -> str:
    """One line, with whatever has no glyph spelled as an escape."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def inert(text: str) -> str:
    """Text from tests and packages, unable to steer a terminal or a CI runner."""
    # GitHub's runner obeys a line that starts with "::", and "##[" anywhere.
    return re.sub(r"^(\s*):(?=:)", r"\1\\:", visible(text)).replace("##[", "##\\[")


def credentials_in(text: str) -> list[str]:
    """The logins and tokens in the addresses of a text."""
    return [found["secret"] for pattern in _CREDENTIALS for found in pattern.finditer(text)]


def without_credentials(text: str) -> str:
    for pattern in _CREDENTIALS:
        text = pattern.sub(r"\g<lead>***", text)
    return text


def shortened(text: str, most: int = 160) -> str:
    return text if len(text) <= most else f"{text[: most - 4].rstrip()} ..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str], most: int = 6) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
