"""Times the tool against hand-written set-ups, for docs/reference/performance.md.

Usage: against_peers.py [SCENARIO ...]
"""

import json
import os
import re
import runpy
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import subjects
from subjects import ROOT, Matrix
from timing import JOBS, Command, in_turn, show, timed

PEERS = Path(__file__).with_name("peers")


def our_matrix(matrix: Matrix, *flags: str, variables: Mapping[str, str] = {}) -> float:
    versions = f">={matrix.versions[0]},<={matrix.versions[-1]}"
    command = ["canary", "run", "matrix", "--upstream", matrix.upstream, "--versions", versions]
    options = ["--python", sys.executable, "--jobs", JOBS, *flags]
    return timed([*command, *options], matrix.folder, variables)[0]


def peer_matrix(matrix: Matrix, variables: Mapping[str, str] = {}) -> float:
    copy = matrix.folder.with_name(f"{matrix.folder.name}-peer")
    if not copy.exists():
        shutil.copytree(matrix.folder, copy)
        shutil.copy(PEERS / "matrix_noxfile.py", copy / "noxfile.py")
    shutil.rmtree(copy / ".nox", ignore_errors=True)
    details = {
        "PEER_REQUIREMENTS": " ".join(matrix.requirements),
        "PEER_UPSTREAMS": " ".join(f"{matrix.upstream}=={v}" for v in matrix.versions),
    }
    return timed(["nox", "-j", JOBS], copy, {**details, **variables})[0]


def floor(matrix: Matrix) -> float:
    """The tests alone, in the environments that the peer left, with their bytecode."""
    each = f"ls -d .nox/*/ | xargs -P {JOBS} -I @ sh -c '@bin/pytest -q'"
    return timed(["sh", "-c", each], matrix.folder.with_name(f"{matrix.folder.name}-peer"))[0]


def every_cell(work: str, matrix: Matrix) -> float:
    our_matrix(matrix)
    peer, alone, ours = in_turn(
        3,
        lambda: peer_matrix(matrix),
        lambda: floor(matrix),
        lambda: our_matrix(matrix, "--no-cache"),
    )
    show(f"{work}, every cell run", peer, ours, f"the tests alone: {alone:.1f} s")
    return peer


def small(folder: Path) -> None:
    matrix = subjects.flask(folder)
    peer = every_cell("Flask x 10 Werkzeug releases", matrix)
    show("the same, nothing new", peer, in_turn(5, lambda: our_matrix(matrix))[0])


def large(folder: Path) -> None:
    matrix = subjects.pixelagent(folder)
    every_cell("pixelagent x 2 Pixeltable releases", replace(matrix, versions=matrix.versions[-2:]))
    peer_matrix(replace(matrix, versions=matrix.versions[:1]))
    our_matrix(matrix)
    # A release is new to the tool if it has no stored result for it.
    shutil.rmtree(Path(os.environ["CANARY_CACHE_DIR"], "results"))
    our_matrix(replace(matrix, versions=matrix.versions[1:]))
    peer = peer_matrix(matrix)
    show("pixelagent x 7 releases, one of them new", peer, our_matrix(matrix))
    show("the same, nothing new", peer, in_turn(5, lambda: our_matrix(matrix))[0])


def cold(folder: Path) -> None:
    def empty() -> dict[str, str]:
        return {name: tempfile.mkdtemp(dir=folder) for name in ("UV_CACHE_DIR", "CANARY_CACHE_DIR")}

    big = subjects.pixelagent(folder)
    for work, matrix in (
        ("Flask x 10", subjects.flask(folder)),
        ("pixelagent x 2", replace(big, versions=big.versions[-2:])),
    ):
        peer, ours = peer_matrix(matrix, empty()), our_matrix(matrix, variables=empty())
        show(f"first run, empty caches: {work}", peer, ours)


def _blame(folder: Path, ours: Command, peer: Sequence[str]) -> list[float]:
    """Each side's seconds and runs of the tests. What each finds goes to standard error."""
    report = folder.with_name("report.json")
    command: Command = ["canary", "blame", "--jobs", JOBS, "--no-cache", "--json", report, *ours]
    our_seconds, _ = timed(command, folder, status=1)
    found = json.loads(report.read_text())
    seconds, printed = timed([sys.executable, PEERS / "bisect_releases.py", *peer], folder)
    causes = [(c["package"], c["last_good"], c["first_bad"]) for c in found["causes"]]
    theirs = re.findall(r"cause: (\S+) (\S+) (\S+)", printed)
    print(f"ours {our_seconds:.0f} s {causes}\npeer {seconds:.0f} s {theirs}", file=sys.stderr)
    return [seconds, our_seconds, int(printed.split()[-1]), found["runs"]]


def _show_blame(work: str, results: Sequence[list[float]]) -> None:
    peer, ours, peer_runs, our_runs = map(sum, zip(*results, strict=True))
    show(work, peer, ours, f"test runs: {peer_runs:.0f} and {our_runs:.0f}")


def blame(folder: Path) -> None:
    matrix, subject = subjects.pixelagent(folder), "pixelagent==0.1.5"
    requirements = (subject, *matrix.requirements[1:])
    peer = (sys.executable, "2025-06-05", "2099-01-01", "600", *requirements, "--", "pytest", "-rp")
    _show_blame("blame: pixelagent 0.1.5", [_blame(matrix.folder, ["--subject", subject], peer)])


def incidents(folder: Path) -> None:
    results, project = [], folder / "incident"
    project.mkdir()
    cases = runpy.run_path(str(ROOT / "tests/support/incidents.py"))["INCIDENTS"].values()
    for case in (case for case in cases if case.is_for_peer):
        (project / "script.py").write_text(textwrap.dedent(case.script))
        python, timeout, script = _python(case.python), str(case.timeout), ("python", "script.py")
        ends = ("--good", case.good, "--bad", case.bad, "--timeout", timeout)
        ours = ("--subject", case.subject, "--python", python, *ends, "--", *script)
        peer = (python, case.good, case.bad, timeout, case.subject, "--", *script)
        results.append(_blame(project, ours, peer))
    _show_blame(f"blame: {len(results)} incidents together", results)


def _python(version: str) -> str:
    """uv does not look behind pyenv's shims."""
    return str(next(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), version))


def _release(work: str, project: Path, version: str, smoke: Path, extras: str = "") -> None:
    # The index holds this version, with other bytes.
    subjects.replace_in(project / "pyproject.toml", f'version = "{version}"', 'version = "99"')
    (project / "PKG-INFO").unlink()
    subjects.commit(project)
    ours: Command = [
        *("canary-release", "check", "--smoke", smoke, "--python", sys.executable),
        *("--with", project.name.partition("-")[0] + extras, "--out", project.with_name("dist")),
    ]
    script: Command = [PEERS / "release.sh", smoke, extras]
    runs = (lambda: timed(script, project)[0], lambda: timed(ours, project)[0])
    in_turn(1, *runs)
    peer, our_seconds = in_turn(3, *runs)
    show(f"release gate: {work}", peer, our_seconds)


def release(folder: Path) -> None:
    smoke = folder / "smoke" / "smoke.py"
    smoke.parent.mkdir()
    smoke.write_text("import flask\nassert flask.Flask('a').test_client().get('/').status_code")
    _release("Flask", subjects.source("flask", "3.1.3", folder), "3.1.3", smoke)
    project, smoke = (
        subjects.source("pixelagent", "0.2.0", folder),
        ROOT / "tests/pixelagent/smoke.py",
    )
    _release("pixelagent", project, "0.2.0", smoke, "[openai,anthropic,gemini,bedrock]")


def start(folder: Path) -> None:
    [seconds] = in_turn(20, lambda: timed(["canary", "--help"], folder)[0])
    print(f"| `canary --help` | | {1000 * seconds:.0f} ms | | |")


SCENARIOS = {s.__name__: s for s in (start, small, large, release, cold, incidents, blame)}


def main() -> None:
    print("| Work | Peer | compat-canary | Ratio | |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            # Under root, Postgres runs as another user.
            Path(folder).chmod(0o755)
            os.environ["CANARY_CACHE_DIR"] = f"{folder}/cache"
            SCENARIOS[name](Path(folder))


if __name__ == "__main__":
    main()
