"""Hiding secrets in what a cell prints."""

import base64
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from canary._util.words import credentials_in

# pytest cuts the middle out of a long value, so a piece of a secret counts as the secret.
_PIECE = 8
_SECRET_NAME = re.compile(
    r"(?i)(token|key|secret|pass(word|wd|phrase|code)?|pwd|credentials?|auth"
    r"|(^|_)(pw|pat|pin|salt|cookie|signature))(_|$)"
)
# Up to the last @, as a password may hold a slash that nobody escaped. A number is a port.
_PASSWORD = re.compile(r"://[^/:@\s]*:(?!\d+/)(\S+)@")
_DUMMY = re.compile(r"(?i)test|dummy|fake|mock|example|placeholder|unused|not.(a|real|set|needed)")
# Holds a long run in which letters and digits mix, as no word or version does.
_RANDOM = re.compile(r"[\w+=.-]*?(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}[\w+/=.-]*")


def secrets_in(variables: Mapping[str, str], passed: Collection[str]) -> list[str]:
    """What to hide of a cell's variables. `passed` names those that came from the caller."""
    return [s for name, value in variables.items() for s in _secrets(name, value, name in passed)]


def _secrets(name: str, value: str, is_passed: bool) -> Iterator[str]:
    if re.match(r"[\w+]+://", value):
        yield from _in_address(name, value) if is_passed else ()
    elif not _is_plain(value) and _is_secret(name, value, is_passed):
        yield value
    yield from _PASSWORD.findall(value)
    for login in credentials_in(value):
        user, colon, password = login.partition(":")
        found = [password] if password else [user] if colon or len(user) >= _PIECE else []
        for secret in (*found, *filter(_RANDOM.fullmatch, [user])):
            yield from {secret, unquote(secret)}


def _in_address(name: str, address: str) -> Iterator[str]:
    """Parts only: all of it would hide "https://" and the host wherever they appear."""
    for part in re.split(r"[/?&#;]", _PASSWORD.sub("://", address))[3:]:
        key, _, value = part.partition("=") if "=" in part.rstrip("=") else ("", "", part)
        is_named = key and _SECRET_NAME.search(f"{name}_{key}") and len(value) >= _PIECE
        if is_named or (len(value) >= 1.5 * _PIECE and _is_secret("", value, is_passed=True)):
            yield from {value, unquote(value)}


def _is_plain(value: str) -> bool:
    """Say whether a value is a switch, a small number or a path."""
    first = Path(value.split(os.pathsep)[0] if os.name != "nt" else value)
    is_path = len(first.parts) > 1 and os.access(
        Path(*first.parts[: 1 + first.is_absolute()]), os.F_OK
    )
    return (
        is_path or re.fullmatch(r"(?i).{0,3}|[\d.]{,5}|true|false|none|[.~]+/.*", value) is not None
    )


def _is_secret(name: str, value: str, is_passed: bool) -> bool:
    is_words = re.fullmatch(r"[A-Za-z_. -]+", value) is not None
    if _SECRET_NAME.search(name):
        is_dummy = is_words and (len(value) < _PIECE or _DUMMY.search(value))
        return is_passed or not is_dummy
    if not is_passed:
        return _RANDOM.fullmatch(value) is not None
    # Such as "production" or "tests.settings", which test ids and errors are full of.
    is_ordinary = is_words and (len(value) < 2 * _PIECE or "." in value)
    return len(value) >= _PIECE and not is_ordinary and not re.fullmatch(r"(/[a-z_.-]+)+/?", value)


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="surrogateescape")
    spellings = {secret, quote(raw, safe=""), json.dumps(secret)[1:-1], repr(secret)[1:-1]}
    # Inside longer text, as in Basic authentication, base64 has three alignments.
    aligned = (base64.b64encode(bytes(shift) + raw)[4:-4] for shift in (1, 2))
    encoded = (base64.b64encode(raw), *aligned)
    return spellings | {text.decode() for text in encoded if len(text) >= _PIECE}


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._pieces = {
            spelling[start : start + _PIECE]
            for secret in filter(None, map(str.strip, secrets))
            for spelling in _spellings(secret)
            for start in range(max(len(spelling) - _PIECE, 0) + 1)
        }

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def __call__(self, text: str) -> str:
        spans = []
        for piece in self._pieces:
            start = -1
            while (start := text.find(piece, start + 1)) >= 0:
                spans.append((start, start + len(piece)))
        parts: list[str] = []
        shown_from = 0
        for start, end in sorted(spans):
            if start > shown_from or not parts:
                parts += [text[shown_from:start], "***"]
            shown_from = max(shown_from, end)
        return "".join([*parts, text[shown_from:]])
