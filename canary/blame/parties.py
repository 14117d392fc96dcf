"""What other packages have to do with a cause. It is asked once all searches have ended."""

import functools
import re
from collections.abc import Iterator
from dataclasses import replace

from canary._util import verbose
from canary.blame import contents, later
from canary.blame.found import Blame, Proof
from canary.model.report import Cause

_ABSENCE = re.compile(r"(Import|NotFound|Attribute)Error")


def _sentences(cause: Cause, proof: Proof) -> Iterator[str]:
    lab, found = proof.lab, proof.boundary
    good, bad = (
        functools.cache(functools.partial(contents.contents_of, lab.trials, lab.trial(side).cell))
        for side in (found.good, found.bad)
    )
    name, failure = found.package, lab.failure(found.bad)
    if _ABSENCE.search(failure.error) or found.good.pins.keys() != found.bad.pins.keys():
        yield from contents.lost_requirements(name, good(), bad(), failure.error)
        if shared := list(contents.shared_names(name, good(), bad(), failure)):
            yield from shared
            return  # A frame no longer tells whose code it is.

    def is_user(other: str) -> bool:
        return other not in cause.together_with and other not in bad().brought_by(name)

    yield from later.updates(lab, found, is_user)


def name_others(blame: Blame) -> None:
    """Use what is left of the budget. Whatever goes wrong here, the causes stand."""
    causes = list(blame.causes)
    for place, cause in enumerate(causes):
        if proof := blame.proofs.get(cause.identity):
            others = list(cause.others)
            try:
                others += _sentences(cause, proof)
            except Exception as error:
                verbose.say(f"the other parties to {cause.package} are not all known: {error!r}")
            causes[place] = replace(cause, others=tuple(dict.fromkeys(others)))
    blame.causes = tuple(causes)
