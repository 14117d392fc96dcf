"""Run every gate, and leave the files if all of them let the release through."""

import importlib
import os
from collections.abc import Callable, Mapping

from packaging.version import Version

from canary._util import threads
from canary._util.errors import Obstacle, UsageError, suggest
from canary.gating.cells import opened
from canary.model.findings import Light, worst
from canary.project.project import Project
from release import output, source
from release.build import Built
from release.gates import GATES, NEVER_WAIVED
from release.gates.support import findings
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Finding, Findings, Unknown
from release.manifest import GateResult, Listed, Manifest
from release.options import ReleaseSettings


def waivers(gates: list[str], reason: str | None) -> dict[str, str]:
    named = [name for text in gates for name in text.replace(",", " ").lower().split()]
    for gate in named:
        if gate in NEVER_WAIVED:
            raise UsageError(f"--waive: the {gate} gate cannot be waived: {NEVER_WAIVED[gate]}")
        if gate not in GATES:
            fix = suggest(gate, set(GATES).difference(NEVER_WAIVED))
            raise UsageError(f"--waive: there is no gate {gate!r}. {fix}")
    reason = (reason or "").strip()
    if bool(named) != bool(reason):
        raise UsageError("--waive GATE and --reason TEXT go together: the reason is recorded.")
    return dict.fromkeys(named, reason)


def _validate(project: Project, options: ReleaseSettings) -> None:
    source.demand_package(project)
    if options.smoke and not options.smoke.is_file():
        raise UsageError(f"smoke: {options.smoke} does not exist. Name a Python script.")
    if options.wheels and not any(options.wheels.glob("*.whl")):
        raise UsageError(f"wheels: {options.wheels} holds no .whl file. Name their folder.")
    nearest = next(path for path in (options.out, *options.out.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UsageError(f"out: {nearest} is not a folder that can be written. Name another.")


def _judge(name: str, examination: Findings, waiver: str | None) -> GateResult:
    found: list[Finding] = []
    try:
        # One at a time, so that those before an obstacle are kept.
        for finding in examination:
            found.append(finding)
    except (Obstacle, OSError) as error:
        found.append(Unknown(error))
    return findings.judge(name, found, waiver)


def _report(candidate: Candidate, built: Built | None, gates: list[GateResult]) -> Manifest:
    files = built.files if built else ()
    return Manifest(
        status=worst(Light.GREEN if gate.waiver else gate.status for gate in gates),
        name=built.sdist.name if built else candidate.scheme.name,
        version=str(built.sdist.parsed_version) if built else "",
        tag=candidate.tag,
        commit=candidate.source.commit,
        files=tuple(Listed(str(file), file.sha256, file.path.stat().st_size) for file in files),
        gates=tuple(gates),
    )


def _may_be_under_way(candidate: Candidate, before: Manifest) -> bool:
    """Say whether an earlier pass of this tag may be partly uploaded.

    Only its files can finish it.
    """
    if not before.tag or before.tag != candidate.tag:
        return False
    from release.index import Index  # Slow to import, and the build must not wait for that.

    try:
        index = Index(candidate.project, candidate.options)
        return bool(index.holdings(before.name, Version(before.version), before.hashes).same)
    except Obstacle:
        return False


def check(
    project: Project,
    options: ReleaseSettings,
    tag: str | None,
    waived: Mapping[str, str],
    on_result: Callable[[GateResult], None],
) -> Manifest:
    _validate(project, options)
    with opened(project) as trials, threads.pool() as pool:
        candidate = Candidate(project, trials, options, tag)
        # The gates' libraries are slow to import, so these start first.
        threads.meanwhile(candidate.build)
        if not options.python:
            threads.meanwhile(candidate.interpreters.installed)
        modules = {name: importlib.import_module(f"release.gates.{name}") for name in GATES}
        running = [
            pool.submit(_judge, name, module.examine(candidate), waived.get(name))
            for name, module in modules.items()
        ]
        gates = []
        for future in running:
            gates.append(future.result())
            on_result(gates[-1])
        built = candidate.built if gates[GATES.index("build")].ok else None
        report = _report(candidate, built, gates)
        if built and report.status is Light.GREEN:
            output.leave(options.out, built, report, candidate.guide)
        # Without the index there is no telling whether the earlier files are half uploaded.
        elif report.status is Light.RED or gates[GATES.index("version")].ok:
            before = output.earlier(options.out)
            if before and not _may_be_under_way(candidate, before):
                output.withdraw(options.out, before)
    return report
