"""Hiding secrets in what a cell prints."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote

# pytest cuts the middle out of a long value, so a piece of a secret counts as the secret.
_PIECE = 8


def secrets_in(variables: Mapping[str, str], passed: Collection[str]) -> list[str]:
    """The passwords in addresses such as a proxy's. `passed` names what came from the caller."""
    return re.findall(r"://[^/\s:@]*:([^/\s]+)@", " ".join(variables.values()))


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
