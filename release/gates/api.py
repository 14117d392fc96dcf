"""Check that the version number owns up to what changed in the API since the release below it."""

from packaging.version import Version

from canary._util.words import counted
from canary.gating import apis
from canary.gating.published import below
from release.gates.support.candidate import Candidate
from release.gates.support.findings import (
    Findings,
    Note,
    Problem,
    Reported,
    Skipped,
    Summary,
    advisory,
)

_MOST_LISTED = 10


def next_breaking(version: Version) -> Version:
    """Return the first number that semver lets break `version`: in 0.x, the next minor."""
    major, minor, micro = version.major, version.minor, version.micro
    number = f"{major + 1}.0" if major else f"0.{minor + 1}" if minor else f"0.0.{micro + 1}"
    return Version(f"{version.epoch}!{number}")


def _compared(candidate: Candidate) -> Findings:
    wheel = candidate.built.wheels[0]
    releases = candidate.releases
    known = releases.of(wheel.name, candidate.options.as_of)
    if not (earlier := next(iter(below(known, wheel.parsed_version)), None)):
        yield Skipped("the index has no earlier release to compare with")
        return
    folder = candidate.source.folder
    project, catalog = candidate.project, candidate.catalog
    diff, candidate.guide = apis.compare(project, catalog, releases, earlier, wheel, folder)
    needed = next_breaking(earlier.version)
    is_promised = (
        not earlier.version.is_prerelease and Version(wheel.parsed_version.base_version) < needed
    )
    if is_promised and diff.breaks:
        fix = f"Restore that, release as {needed}, or list it under private in [tool.canary.api]."
        for change in diff.breaks[:_MOST_LISTED]:
            yield Problem(
                f"{wheel.parsed_version} promises not to break {diff.old.version}, but {change}",
                fix,
            )
        if rest := diff.breaks[_MOST_LISTED:]:
            yield Problem(f"and {counted(len(rest), 'more break')}", "`canary api diff` lists all.")
    if diff.unread:
        yield Note(f"{counted(len(diff.unread), 'compiled or unreadable module')} not compared")
    breaks = f"{counted(len(diff.breaks), 'public break')} since {earlier.version}"
    if diff.breaks and not is_promised:
        yield Reported(f"{breaks}, which the version number allows")
    else:
        yield Summary(breaks)


def examine(candidate: Candidate) -> Findings:
    findings = _compared(candidate)
    return findings if candidate.options.strict_api else advisory(findings, "strict-api")
