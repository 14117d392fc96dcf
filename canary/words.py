"""Small pieces of wording."""

import re


def inert(text: str) -> str:
    """Text from tests and packages, unable to steer a terminal or a CI runner."""
    text = re.sub(
        r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda m: ascii(m[0])[1:-1], text
    )
    # GitHub's runner obeys a line that starts with "::", and "##[" anywhere.
    return re.sub(r"^(\s*):(?=:)", r"\1\\:", text).replace("##[", "##\\[")


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)(?!git@)[^/\s]+@", "***@", text)


def shortened(text: str, most: int = 160) -> str:
    return text if len(text) <= most else f"{text[: most - 4].rstrip()} ..."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str], most: int = 6) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
