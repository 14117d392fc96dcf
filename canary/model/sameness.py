"""Whether two errors are the same: by their type, by their gist, or down to their values."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

_STACK = re.compile(r'(?m)^( *)File ".*", line \d+.*\n(?:\1 .*\n)*')
# Addresses, ids, temporary paths, line numbers, durations, and a hint at the end.
_PASSING = re.compile(
    r"(?<= at )0x[0-9a-f]{6,}|\b(?=\d*[a-f-])[0-9a-f-]{16,}\b|<cell>\S*|(?<=\.py:)\d+"
    r"|(?<= in )[\d.]+ ?(s|secs?|seconds?)\b"
    r"|; (expected (\(|signature|one of)|(did you|available|valid|see|try|use)\b)(?!.*\bgot\b).*",
    re.IGNORECASE,
)


def lines_of(text: str, versions: Iterable[str]) -> list[str]:
    """Return what an error says, without what changes while it stays the same error."""
    text = _PASSING.sub("#", _STACK.sub("", text))
    # A bare 2.0 may be a result, so it counts as a version only after a name or in a link.
    series = (v for version in versions for v in (version, version.rpartition(".")[0]) if "." in v)
    if spelled := "|".join(map(re.escape, sorted(series, key=len, reverse=True))):
        text = re.sub(rf"(?:(?<=[a-z] )(?<!assert )|(?<=[/v-]))({spelled})(?![.\d]\d)", "#", text)
    return [line.strip() for line in text.splitlines() if line.strip()]


def _pattern(line: str, again: str) -> str:
    """Match the line, with any word where a second run had another."""
    words, others = re.split(r"(\w+)", line), re.split(r"(\w+)", again)
    if len(words) != len(others):
        return f"{re.escape(line)}|{re.escape(again)}"
    return "".join(re.escape(a) if a == b else r"\w+" for a, b in zip(words, others, strict=True))


def news(lines: Sequence[str], known: Sequence[str], again: Sequence[str] = ()) -> list[str]:
    """Return the lines that `known` lacks, or has less often.

    `again`, from a rerun, shows which words are random.
    """
    unsteady = [_pattern(a, b) for a, b in zip(known, again, strict=False) if a != b]
    new = (Counter(lines) - (Counter(known) | Counter(again))).elements()
    return [line for line in new if not any(re.fullmatch(p, line) for p in unsteady)]


def signature(message: str) -> str:
    """The gist of a message: its start, without versions, addresses, ids and temporary paths."""
    unsteady = r"0x[0-9a-f]+|\b[0-9a-f-]{16,}\b|<cell>\S*|\d+(\.\d+)+|\d{4,}"
    # A hint at the end, such as the expected signature, changes while the error stays.
    hint = r"; (expected|did you|available|valid|see|try|use)\b.*"
    return re.sub(hint, "", re.sub(unsteady, "#", message), flags=re.I)[:120]


def error_type(error: str) -> str:
    """An error's first word, which stays the same when the values in its message do not."""
    word = re.search(r"[A-Za-z][A-Za-z_.]{0,59}", error)
    return word[0] if word else ""


def gist(error: str) -> str:
    """The signature without the exception's class, which upstreams rename."""
    return signature(re.sub(r"^\w+: ", "", error))


def shape(error: str) -> str:
    """The gist without any word that holds a digit, as ids, ports and times do."""
    return gist(re.sub(r"\btmp\w+|[\w.:+-]*\d[\w.:+-]*", "#", re.sub(r"^\w+: ", "", error)))
