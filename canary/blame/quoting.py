"""Choosing the entries of a changelog that bear on an error. In doubt, none."""

import re
from collections.abc import Iterable, Iterator

from canary._util.words import shortened
from canary.blame.clues import Clue, Role, clues_in
from canary.blame.entries import Entry, entries

_MOST_QUOTES = 2
_LONGEST_QUOTE = 300
# Further inside a sentence, the bare verb is mostly advice to the reader.
_GONE = (
    r"(?:^\W*|[:;)\]-] |\b(?:and|also|we) )(?:remove|rename|move|drop|delete|replace|split)\b"
    r"|\b(?:(?:remov|renam|mov|delet|replac|extract)e[ds]|removals?|drop(?:ped|s)|no longer"
    r"|expired|gone|split (?:out|off|into)|be imported from|made private)\b"
)
_REQUIRED = r"\b(?:requir|mandatory|must\b|no longer (?:has|optional))"
_ADDED = r"\b(?:add|new\b|introduc|implement|support|expos|renam|now\b)"
# What is only announced has not broken anything yet.
_ANNOUNCED = re.compile(r"\b(?:will|to|may|would) be \w+|\b(?:for|before|pending) removal", re.I)
_CODE = r"`[^`]*`"
# What to use in its place is not what went away.
_SUCCESSOR = re.compile(
    r"(?:\b(?:use|using|in favou?r of|(?:replaced|superseded) (?:by|with)|(?:renamed|moved) to)"
    rf"|(?<=`) (?:to|with|by)|->|=>)(?: the)? (?:{_CODE}|\S+)(?:(?:,| or| and) {_CODE})*",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z`])")
_ARGUMENTS = (Role.REFUSED_ARGUMENT, Role.REQUIRED_ARGUMENT)


def _says(change: str, text: str) -> bool:
    return bool(re.search(change, _ANNOUNCED.sub("", re.sub(_CODE, "", text)), re.I))


def _mentions(clue: Clue, text: str) -> Iterator[str]:
    """Yield what stands before the last dot of each mention. A common word must look like code."""
    name = re.escape(clue.name)
    pattern = rf"(?<![\w.-])\.?((?:\w+(?:\(\))?\.)*){name}(?![\w-]|\.\w)"
    for found in re.finditer(pattern, text, re.I if "-" in clue.name else 0):
        before, after = text[: found.start()], text[found.end() :]
        is_code = before.count("`") % 2 or found[1] or after.startswith(("(", "=", "'", '"'))
        if is_code or clue.is_distinctive:
            yield found[1].replace("()", "").rstrip(".")


def _fit(clue: Clue, sentence: str, entry: Entry) -> int:
    """2 where the name comes with its owner, 1 where it comes with no other, and else 0."""
    owners = set(clue.owner.split(".")[-2:] if clue.role in _ARGUMENTS else [])
    owners = (owners or {clue.owner.rpartition(".")[2]}) - {""}
    context = f"{entry.heading} {entry.lead} {entry.text}"
    # Classes and functions that the name might belong to instead.
    rivals = set(re.findall(r"[`.]([A-Z]\w*[a-z]\w*|\w+(?=\())", f"{entry.lead} {sentence}"))
    is_argument = bool(re.search(rf"\b(?:k?w?arg|param|option|keyword)|{clue.name}=", context))
    fit = 0
    for qualifier in _mentions(clue, sentence):
        if qualifier.rpartition(".")[2] in owners:
            return 2
        if qualifier:
            # It may be an instance or an abbreviation, as in np.float_.
            fit |= clue.is_distinctive and qualifier.islower() and "." not in qualifier
        elif clue.role is Role.MISSING_GLOBAL and re.search(
            rf"\b{clue.name}\W+(?:argument|parameter|option|keyword|method)", sentence
        ):
            continue
        elif owners.intersection(re.findall(r"\w+", context)):
            if clue.is_distinctive or is_argument or clue.role not in _ARGUMENTS:
                return 2
        elif clue.is_distinctive or clue.role in (Role.MISSING_GLOBAL, Role.MISSING_MODULE):
            fit = 1
        elif clue.role is not Role.MENTIONED:
            fit |= not rivals - {clue.name} and is_argument == (clue.role in _ARGUMENTS)
    return fit


def _quotes(clue: Clue, entry: Entry, change: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Yield each quote with its rank: how surely it means the name, and tells of the change."""
    sentences = _SENTENCE_END.split(entry.text)
    for place, sentence in enumerate(sentences):
        subject = sentence if change == _ADDED else _SUCCESSOR.sub(" ", sentence)
        if " | " in entry.lead and change == _GONE:
            subject = subject.partition(" | ")[0]
        if not (fit := _fit(clue, subject, entry)):
            continue
        quote = " ".join(sentences[place : place + 2])
        if _says(change, sentence):
            yield (fit, 1), quote
        elif place == 0 and not _says(r"\b(?:add|fix|deprecat|new\b)", sentence):
            leads = (_SENTENCE_END.split(lead)[0] for lead in (entry.lead, entry.heading))
            if lead := next((lead for lead in leads if _says(change, lead)), None):
                yield (fit, 0), f"{shortened(lead.rstrip('.:'), 80)}: {quote}"


def _change(error: str, clue: Clue, *, is_too_old: bool) -> str:
    """Return the words in which a changelog would tell of it."""
    if is_too_old:
        return _ADDED
    if re.match(r"\w*(Deprecat|Future|RemovedIn)\w*Warning", error):
        return r"\bdeprecat"
    if clue.role is Role.MENTIONED:
        return rf"{_GONE}|\b(?:now|changed)\b"
    return rf"{_REQUIRED}|{_GONE}" if clue.role is Role.REQUIRED_ARGUMENT else _GONE


def bearing_on(error: str, texts: Iterable[str], *, is_too_old: bool = False) -> tuple[str, ...]:
    """With `is_too_old`, the error comes from before the changes and not from after them."""
    clues = clues_in(error)
    ranked = [
        found
        for text in texts
        if any(clue.name.lower() in text.lower() for clue in clues)
        for entry in entries(text)
        for clue in clues
        if clue.name.lower() in entry.text.lower()
        for found in _quotes(clue, entry, _change(error, clue, is_too_old=is_too_old))
    ]
    top = max((rank for rank, _ in ranked), default=(0, 0))
    best = list(dict.fromkeys(quote for rank, quote in ranked if rank == top))
    # Of many that fit equally and loosely, most are about something else.
    if len(best) > _MOST_QUOTES and top[0] < 2:
        return ()
    return tuple(shortened(quote, _LONGEST_QUOTE) for quote in best[:_MOST_QUOTES])
