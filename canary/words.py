"""Small pieces of wording."""

import re


def visible(text: str) -> str:
    """One line, with whatever has no glyph spelled as an escape."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def inert(text: str) -> str:
    """Text from tests and packages, unable to steer a terminal or a CI runner."""
    # GitHub's runner obeys a line that starts with "::", and "##[" anywhere.
    return re.sub(r"^(\s*):(?=:)", r"\1\\:", visible(text)).replace("##[", "##\\[")


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)(?!git@)[^/\s]+@", "***@", text)


def shortened(text: str, most: int = 160) -> str:
    return text if len(text) <= most else f"{text[: most - 4].rstrip()} ..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str], most: int = 6) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
