"""Check that the version number owns up to what changed in the API since the release below it."""

from packaging.version import Version

from canary._util.words import counted
from canary.gating import apis
from canary.gating.index import Release
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary, advisory
from release.index import Index

_MOST_LISTED = 10


def predecessor(releases: tuple[Release, ...], version: Version) -> Release | None:
    """Find the highest release below `version`, preferring a final one, as users come from that."""
    below = [release for release in releases if release.version < version and not release.yanked]
    return max(below, key=lambda r: (not r.version.is_prerelease, r.version), default=None)


def next_breaking(version: Version) -> Version:
    """Return the first number that semver lets break `version`: in 0.x, the next minor."""
    major, minor, micro = version.major, version.minor, version.micro
    number = f"{major + 1}.0" if major else f"0.{minor + 1}" if minor else f"0.0.{micro + 1}"
    return Version(f"{version.epoch}!{number}")


def _compared(candidate: Candidate) -> Findings:
    wheel = candidate.built.wheels[0]
    releases = Index(candidate.project, candidate.options).reader()
    if not (earlier := predecessor(releases.of(wheel.name), wheel.parsed_version)):
        yield Summary("the index has no earlier release to compare with")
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
    yield Summary(f"{counted(len(diff.breaks), 'public break')} since {earlier.version}")


def examine(candidate: Candidate) -> Findings:
    findings = _compared(candidate)
    return findings if candidate.options.strict_api else advisory(findings, "strict-api")
