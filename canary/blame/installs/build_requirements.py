"""Blame a release of a build requirement for a source that used to build."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from canary._util.errors import Uninstallable
from canary.blame.installs.build_lab import BuildLab
from canary.blame.installs.case import HORIZON, NO_COMPILER, Bounds, Case
from canary.blame.installs.lab import NoCause
from canary.model.outcome import Phase
from canary.model.pins import Request, exactly
from canary.model.report import Cause
from canary.packages.builds import source_of
from canary.packages.sources import Source
from canary.project import git
from canary.resolve.uv_output import lacks_compiler
from canary.search.boundary import Boundary
from canary.search.culprits import Move

NEVER_BUILT = "it does not build here with earlier build requirements either"


def lab_for(case: Case, source: Source, tools: Request) -> BuildLab:
    width = case.trials.scheduler.jobs
    return BuildLab(case.catalog, case.setup.python, source, tools, width, case.tell)


def explain(
    case: Case, lab: BuildLab, since: dt.datetime | None, pins: Sequence[str] = ()
) -> Bounds | None:
    """Name the releases after `since` that broke a source, and return bounds that mend it.

    None means that no build requirement is at fault. `pins` choose the source in a cell.
    """
    failed = lab.build(lab.bad)
    if not (failed and failed.error):
        return None
    bad, given = lab.read(Move({}, failed.pins), failed), case.choice.good
    dates = (since, given[1].as_of if given and not given[1].constraints else None)
    if not (good := lab.good_end(bad, max(filter(None, dates), default=None))):
        lab.check_undisturbed()
        return None
    what, findings = lab.built, lab.search(good, bad)
    if not findings.culprits:
        raise NoCause(f"{what} builds with earlier build requirements, but no release explains it")
    subject = case.setup.subject
    if folder := None if subject.digest else subject.folder:
        for culprit in findings.culprits:
            _check_history(case, folder, culprit.boundary)

    def amend(cause: Cause) -> Cause:
        # No flag pins a build requirement, but a date keeps its later releases out.
        as_of = lab.bad.as_of or (case.catalog.started if cause.released else None)
        command = case.reproduction(pins, None if folder else as_of)
        return replace(
            cause, phase=Phase.BUILD, breaks_build_of=what, moved_with={}, reproduce=command
        )

    holds = case.record(lab, findings, bad, amend)
    return case.mend(holds, lambda bounds: lab.passes(lab.under(*bounds.values())))


def explain_subject(case: Case) -> Bounds:
    """Explain a subject that did not build, so that there was no cell to install."""
    source, since = _subject_source(case)
    # It was built before the bad end was known, so that end's date may not show the failure.
    for as_of in dict.fromkeys((case.choice.request.as_of, None)):
        lab = lab_for(case, source, Request(as_of=as_of))
        if (failed := lab.build(lab.bad)) and failed.error:
            break
    else:
        raise NoCause("it built this time" if failed else "its build requirements conflict")
    if lacks_compiler(failed.error.details):
        raise NoCause(NO_COMPILER)
    if (bounds := explain(case, lab, since)) is None:
        raise NoCause(NEVER_BUILT)
    return bounds


def _subject_source(case: Case) -> tuple[Source, dt.datetime | None]:
    """Return what to build, and the date before which no release can have broken it."""
    subject, catalog = case.setup.subject, case.catalog
    if subject.folder:
        committed = git.commit_time(subject.folder)
        copy = catalog.folders.source(subject.folder, case.setup.settings.include, subject.name)
        return copy, committed - HORIZON if committed else None
    if not subject.locator:
        raise NoCause("the subject's own wheel is at fault")
    try:
        wanted = (subject.requirement,)
        found = catalog.resolver.solve(case.setup.python, wanted, Request(), deps=False)
    except Uninstallable:
        # uv builds whatever comes from an address, only to learn its version.
        url = Requirement(subject.requirement).url or ""
        if url.startswith(("file:", "http:", "https:")) and not url.endswith(".whl"):
            return {"package": subject.name, "url": url}, None
        raise NoCause("its source cannot be had without a build") from None
    package, sdist = found.package(subject.name), source_of(found, subject.name)
    if not (package and sdist):
        raise NoCause("the subject's own wheel is at fault")
    return sdist, package.uploaded


def _check_history(case: Case, folder: Path, found: Boundary) -> None:
    """Refuse a release that builds the project as it was when that release came out.

    An old backend overlooks many a mistake that was made yesterday.
    """
    if not (top := git.repository(folder)):
        return
    release = case.catalog.releases.find(found.package, found.first_bad)
    before = [f"--before={release.uploaded.isoformat()}"] if release and release.uploaded else []
    history = ("rev-list", "--first-parent", "HEAD")
    # A project that is younger than the release is taken as it began.
    commit = git.ask(top, *history, "-1", *before) or git.ask(top, *history, "--max-parents=0")
    if not commit:
        return
    earlier, inner = case.catalog.uv.new_folder() / "earlier", folder.relative_to(top)
    git.clone(top, earlier, commit)
    source = {"package": case.setup.subject.name, "copy": str(earlier), "subdirectory": str(inner)}
    tools = Request(constraints=exactly(found.bad.pins.items()))
    if (earlier / inner).is_dir() and lab_for(case, source, tools).passes(tools):
        raise NoCause(
            f"{found.package} {found.first_bad} builds the project as of commit {commit[:8]}, "
            "so a later change of the project's own is at fault"
        )
