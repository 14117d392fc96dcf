"""From the releases that were seen to work to the bounds worth declaring. Pure."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from canary._util.words import listed
from canary.model.findings import Light
from canary.model.report import Range, Stretch


def _stretches(versions: Sequence[str], errors: Mapping[str, str | None]) -> Iterator[Stretch]:
    ran = [place for place, version in enumerate(versions) if version in errors]
    for works, group in itertools.groupby(ran, key=lambda place: errors[versions[place]] is None):
        places = list(group)
        members = versions[places[0] : places[-1] + 1]
        # The failure nearest to what works is the one that sets the bound.
        nearest = places[-1] if places[0] == ran[0] and places[-1] != ran[-1] else places[0]
        yield Stretch(
            works,
            tuple(version for version in members if version in errors),
            tuple(version for version in members if version not in errors),
            errors[versions[nearest]],
        )


def _plain(clause: Specifier) -> list[str]:
    """Split `~=` and `==` into a floor and a cap, so that each can change alone."""
    if clause.operator not in ("~=", "==", "==="):
        return [str(clause)]
    floor = clause.version.removesuffix(".*")
    if clause.operator != "~=" and floor == clause.version:
        return [f">={floor}", f"<={floor}"]
    *stem, last = Version(floor).release[: -1 if clause.operator == "~=" else None]
    return [f">={floor}", "<" + ".".join(map(str, (*stem, last + 1)))]


def span(stretch: Stretch) -> str:
    return stretch.ran[0] if len(stretch.ran) == 1 else f"{stretch.ran[0]} to {stretch.ran[-1]}"


def keeping_cap(found: Range, reason: str) -> Range:
    """Withdraw the advice to raise or drop the cap, and say why."""
    clauses = (text for clause in SpecifierSet(found.declared) for text in _plain(clause))
    caps = [clause for clause in clauses if clause.startswith("<")]
    if not found.newest or SpecifierSet(",".join(caps)).contains(found.newest, prereleases=True):
        return found
    others = [clause for clause in (found.suggested or "").split(",") if clause[:1] in (">", "!")]
    return replace(
        found,
        findings=(*found.findings, f"keep the cap all the same: {reason}"),
        suggested=",".join([*others, *caps]) if found.status is Light.RED else None,
    )


def advise(
    found: Range,
    versions: Sequence[str],
    errors: Mapping[str, str | None],
    untested: Sequence[str],
    out_of_reach: Sequence[str] = (),
) -> Range:
    """Fill in the working range, the findings and the bounds to declare.

    `errors` has the releases that gave an answer, with None for those that work.

    Those `out_of_reach` are not among `versions`, yet some users would get them.
    """
    declared = SpecifierSet(found.declared)
    answerable = [version for version in versions if version not in untested]
    stretches = list(_stretches(answerable, errors))
    working = [stretch for stretch in stretches if stretch.works]
    inside = list(declared.filter(versions, prereleases=True))
    found = replace(found, stretches=tuple(stretches), untested=tuple(untested))
    usable = [s for s in working if Version(s.ran[-1]) >= Version(inside[0])]
    if not usable:
        return replace(found, status=Light.RED, findings=("no declared release was seen to work",))
    oldest, newest = usable[0].ran[0], usable[-1].ran[-1]

    clauses = [text for clause in declared for text in _plain(clause)]
    floors, caps, exclusions = ([c for c in clauses if c[0] == sign] for sign in "><!")
    faults, remarks = [], []
    broken = [s for s in stretches if not s.works]
    below = [s for s in broken if Version(s.ran[-1]) < Version(oldest) and s.ran[-1] in inside]
    above = next((s for s in broken if Version(s.ran[0]) > Version(newest)), None)
    cap = [f"<{above.ran[0]}"] if above else []
    if above and any(Version(newest) < Version(v) < Version(above.ran[0]) for v in untested):
        cap = [f"<={newest}"]
    if below:
        fault = "the floor is false" if floors else "a floor is missing"
        faults.append(f"{fault}: {below[-1].ran[-1]} fails, and {oldest} is the oldest that works")
        floors = [f">={oldest}"]
    if above and above.ran[0] in inside:
        fault = "the cap is too high" if caps else "a cap is missing"
        faults.append(f"{fault}: {above.ran[0]} fails, and {newest} is the newest that works")
        caps = cap
    elif Version(newest) > Version(inside[-1]):
        unseen = (v for v in (*versions, *out_of_reach) if Version(v) > Version(newest))
        caps = cap or [f"<{version}" for version in sorted(unseen, key=Version)[:1]]
        remarks.append(f"the cap is {'lower than needed' if caps else 'needless'}: {newest} works")
    for stretch in broken:
        if Version(oldest) < Version(stretch.ran[0]) < Version(newest):
            members = sorted((*stretch.ran, *stretch.inferred), key=Version)
            is_declared = any(version in inside for version in members)
            (faults if is_declared else remarks).append(f"bad in between: {span(stretch)}")
            exclusions += [f"!={version}" for version in members]
    bounds = SpecifierSet(",".join([*floors, *exclusions, *caps]))
    unanswered = sorted({*versions, *out_of_reach} - errors.keys(), key=Version)
    # What is only inferred may keep a release out, but never lets one in.
    if newly := [v for v in unanswered if v in bounds and not declared.contains(v)]:
        remarks.append(f"kept out, as not seen to work: {listed(newly)}")
        exclusions += [f"!={version}" for version in newly]

    unproven = [v for v in dict.fromkeys((inside[0], inside[-1])) if v in untested and not faults]
    doubts = [f"{listed(unproven)} gave no answer, so the bound is not proved"] if unproven else []
    exclusions.sort(key=lambda clause: Version(clause[2:].removesuffix(".*")))
    return replace(
        found,
        status=Light.RED if faults else Light.INCONCLUSIVE if doubts else Light.GREEN,
        oldest=oldest,
        newest=newest,
        findings=(*faults, *remarks, *doubts),
        suggested=",".join([*floors, *exclusions, *caps]) if faults or remarks else None,
    )
