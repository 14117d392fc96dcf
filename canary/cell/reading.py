"""Reading the agent's events, and how the process ended, into an outcome."""

import ast
import contextlib
import json
import os
import re
import signal
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from canary._util.masking import Mask
from canary.cell import sequence
from canary.model.outcome import (
    COMMAND,
    SESSION,
    Deprecation,
    Failure,
    Imported,
    Kind,
    Outcome,
    Phase,
    Stage,
    Status,
    Trail,
)

Event = dict[str, Any]
Frames = Iterable[tuple[str, int | str]]
# In Python's own output, an error that led to another.
_REASON = re.compile(r"(?m)^(.*)\n\r?\n(?:The above exception was|During handling of the above)")


@dataclass(frozen=True)
class Scene:
    """Where a cell ran, and on what. It turns the cell's paths back into the user's."""

    cell: Path
    project: Path
    environment: Path
    site: Path
    subject: str
    installed: Mapping[str, str]
    # Each package's top-level entries in site-packages.
    entries: Mapping[str, frozenset[str]]
    # The lines in which each package states its requirements.
    requires: Mapping[str, tuple[str, ...]]
    # Where the subject's entries lie in the project.
    sources: Mapping[str, str]
    # The upstreams' and the subject's import names, with their packages.
    watched: Mapping[str, str]
    mask: Mask

    def clean(self, text: str) -> str:
        if str(self.environment) in text or str(self.cell) in text:
            for entry, source in self.sources.items():
                text = re.sub(rf"{re.escape(str(self.site / entry))}\b", source, text)
            for folder in (self.site, self.project):
                text = text.replace(f"{folder}{os.sep}", "")
            text = text.replace(str(self.environment), "<env>").replace(str(self.cell), "<cell>")
        return self.mask(text).encode(errors="replace").decode()

    def test_id(self, text: str) -> str:
        """Interned, as every cell of a large matrix has the same ones."""
        return sys.intern(self.clean(text))

    def owner(self, file: str) -> str | None:
        inside = file.removeprefix(f"{self.site}{os.sep}")
        return self._owners.get(inside.partition(os.sep)[0]) if inside != file else None

    @cached_property
    def _owners(self) -> dict[str, str]:
        # The subject comes last, so that it owns a folder that it shares with another package.
        names = sorted(self.entries, key=lambda name: name == self.subject)
        return {entry: name for name in names for entry in self.entries[name]}

    def where(self, frames: Frames, project_frames: int | None = None) -> str | None:
        """The subject's innermost line, else the project's among the innermost `project_frames`."""
        inwards = list(frames)[::-1]
        own = [frame for frame in inwards if self.owner(frame[0]) == self.subject]
        own += [f for f in inwards[:project_frames] if f[0].startswith(f"{self.project}{os.sep}")]
        return f"{self.clean(own[0][0])}:{own[0][1]}" if own else None

    @cached_property
    def _trees(self) -> dict[str, ast.AST | None]:
        return {}

    def _position(self, file: str, line: int) -> tuple[str, int]:
        if file not in self._trees:
            self._trees[file] = sequence.parsed(file)
        function, line = sequence.position(self._trees[file], line)
        return sys.intern(f"{self.clean(file)}:{function}"), line

    def trail(self, stage: Stage, frames: Frames, reasons: Iterable[str]) -> Trail:
        """Keep the lines that are the same under any pins: the project's and the subject's."""
        own = (frame for frame in frames if frame[0] == "<string>" or self.where([frame]))
        lines = tuple(self._position(file, int(line)) for file, line in own)
        return Trail(stage, lines, tuple(map(self.clean, reasons)))

    def failure(
        self, test: str, error: str, frames: Frames = (), kind: Kind = Kind.ERROR
    ) -> Failure:
        frames = list(frames)
        # The frames above the project's first are those of the test runner.
        ours = (n for n, (file, _) in enumerate(frames) if self.where([(file, 0)]))
        owners = filter(None, (self.owner(file) for file, _ in reversed(frames[next(ours, 0) :])))
        # The line after a lone "SomeError:" says what happened.
        lines = [line.strip() for line in self.clean(error).splitlines() if line.strip()] or [""]
        summary = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
        return Failure(test, summary[:500], kind, self.where(frames), tuple(dict.fromkeys(owners)))


def events_in(path: Path) -> dict[str, list[Event]]:
    events = defaultdict(list)
    with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):  # The last line of a killed process.
                event = json.loads(line)
                events[event["event"]].append(event)
    return events


def _last_traceback(log: str) -> tuple[str | None, Frames]:
    """The exception that ended a program, from its output."""
    _, header, traceback = log.rpartition("Traceback (most recent call last):")
    error = re.search(r"(?m)^[A-Za-z_][\w.]*(: .*|\r?)$", traceback) if header else None
    if not error:
        return None, ()
    frames = re.findall(r'(?m)^  File "(.*)", line (\d+)', traceback[: error.start()])
    return re.sub(r"^[\w.<>]+\.(?=\w+(:|$))", "", error[0].strip()), frames


def _dumped_stack(log: str) -> Frames:
    """Where a crash or a hang happened, from faulthandler's last dump."""
    _, header, dump = log.rpartition("(most recent call first):")
    return re.findall(r'File "(.*)", line (\d+) in', dump.split("\n\n")[0])[::-1] if header else ()


def _abnormal_end(
    scene: Scene, test: str, status: int | None, timeout: float, log: str
) -> Failure | None:
    if status is None:
        error = f"timed out after {timeout:g} s"
        return scene.failure(test, error, _dumped_stack(log), Kind.TIMEOUT)
    # Windows reports a crash as a status with the top bits set.
    if status < 0 or status >= 0xC0000000:
        names = {-number: number.name for number in signal.Signals}
        error = f"crashed with {names.get(status, hex(status))}"
        return scene.failure(test, error, _dumped_stack(log), Kind.CRASH)
    return None


def _command(
    scene: Scene, events: Mapping[str, list[Event]], status: int | None, timeout: float, log: str
) -> Outcome:
    """A command is one test. Those that it runs with unittest or pytest are its cases."""
    cases = _results(replace(scene, watched={}), events["result"])
    is_busy = any(e["status"] not in (Status.SKIPPED, Status.XFAILED) for e in events["result"])
    if status in (0, 5) and events["runner"] and not is_busy:
        reason = next((f": {reason}" for reason in cases.skips.values() if reason), "")
        return Outcome(refusal=f"the command ran no test{reason}")
    failure = _abnormal_end(scene, COMMAND, status, timeout, log)
    trails = {}
    if status and not failure:
        error, frames = _last_traceback(log)
        trails[COMMAND] = scene.trail(Stage.CALL, frames, _REASON.findall(log)[::-1])
        failure = scene.failure(COMMAND, error or f"exited with status {status}", frames)
    result = Status.FAILED if failure else Status.PASSED
    return Outcome(
        collected=(COMMAND,),
        tests={COMMAND: result},
        failures=(failure,) if failure else (),
        trails=trails,
        cases=cases.tests,
        skips=cases.skips,
        skipped_subtests=cases.skipped_subtests,
    )


def _results(scene: Scene, events: list[Event]) -> Outcome:
    tests: dict[str, Status] = {}
    failures: dict[str, Failure] = {}
    trails: dict[str, Trail] = {}
    skips: dict[str, str] = {}
    rerun: dict[str, Failure] = {}
    messages: defaultdict[str, str] = defaultdict(str)
    subtests = defaultdict(list)
    for event in events:
        test, error = scene.test_id(event["test"]) or SESSION, event.get("error", "")
        if event["status"] not in tuple(Status):  # A plugin is about to run it again.
            rerun.setdefault(test, scene.failure(test, error, event.get("frames", ())))
            continue
        status = Status(event["status"])
        if event["phase"] == "subtest":
            subtests[test].append(scene.clean(error.removeprefix("Skipped: ")))
            continue
        if status is Status.XFAILED and error:
            skips[test] = scene.clean(error)
        if status is Status.SKIPPED:
            error = re.sub(r"^Skipped: ", "", error)
            missing = re.match(r"could not import '([\w.]+)'", error)
            # importorskip is for what is absent. This is installed, so it is broken.
            if missing and missing[1] in scene.watched:
                status = Status.FAILED
            else:
                skips[test] = scene.clean(error)
        if status is Status.FAILED:
            messages[test] += f"{scene.clean(error)}\n"
        if status is Status.FAILED and test not in failures:
            kind = Kind.DEPRECATION if event.get("deprecation") else Kind.ERROR
            failures[test] = scene.failure(test, error, event.get("frames", ()), kind)
            stage = Stage.__members__.get(str(event["phase"]).upper(), Stage.CALL)
            trails[test] = scene.trail(stage, event.get("frames", ()), event.get("reasons", ()))
        if event["phase"] not in ("collect", "session"):
            tests[test] = Status.FAILED if test in failures else status
    flaky = tuple(failure for test, failure in rerun.items() if tests.get(test) is Status.PASSED)
    return Outcome(
        tests=tests,
        failures=tuple(failures.values()),
        messages=dict(messages),
        trails=trails,
        skips=skips,
        skipped_subtests=dict(subtests),
        flaky=flaky,
    )


def _pytest(
    scene: Scene, events: Mapping[str, list[Event]], status: int | None, timeout: float, log: str
) -> Outcome:
    results = _results(scene, events["result"])
    tests, failures = results.tests, results.failures
    collected = tuple(
        dict.fromkeys(scene.test_id(test) for e in events["collected"] for test in e["tests"])
    )
    finished = events["finished"][-1] if events["finished"] else None
    started = (scene.clean(event["test"]) for event in reversed(events["started"]))
    running = next((test for test in started if test not in tests and not finished), SESSION)
    error, frames = _last_traceback(log)
    unreached = sum(test not in tests for test in collected)
    refusal = None

    ending = _abnormal_end(scene, running, status, timeout, log)
    if ending or (failures and (finished or SESSION in (f.test for f in failures))):
        pass
    elif status == 4 and not collected:
        complaints = re.findall(r"(?m)^(?:ERROR: (?!usage)|.*: error: )(.*)", log)
        refusal = scene.clean(f"pytest did not start: {' '.join(complaints)}")
    elif not finished:
        error = (status and error) or f"the process ended half-way with status {status}"
        ending = scene.failure(running, error, frames, Kind.CRASH)
    elif unreached and not finished["only_collected"]:
        error = f"pytest stopped before {unreached} of {len(collected)} tests"
        ending = scene.failure(SESSION, error, kind=Kind.CRASH)
    elif status not in (0, 5):
        complaint = "".join(
            f": {line}" for line in re.findall(r"(?m)^(?:FAIL|ERROR)\b.*", log)[-1:]
        )
        error = error or f"no test failed, but pytest exited with status {status}{complaint}"
        ending = scene.failure(SESSION, error, frames)

    if ending and ending.test != SESSION:
        tests = {**tests, ending.test: Status.FAILED}
    failures = (*failures, ending) if ending else failures
    return replace(results, collected=collected, tests=tests, failures=failures, refusal=refusal)


def _testimony(
    scene: Scene, witnesses: list[Event], installed_now: Mapping[str, str]
) -> tuple[tuple[Imported, ...], tuple[str, ...]]:
    """What was imported, and any sign that it was not what the pins name."""
    imported: dict[str, Imported] = {}
    doubts = [
        f"{name} {version} was {f'replaced by {now}' if now else 'removed'} while the tests ran"
        for name, version in scene.installed.items()
        if (now := installed_now.get(name)) != version
    ]
    for witness in witnesses:
        # Another interpreter is none of our business, unless it runs the subject.
        is_relevant = witness["own"] or scene.subject in (i["package"] for i in witness["imports"])
        for name, version, file in (entry.values() for entry in witness["imports"]):
            pinned = scene.installed[name]
            if file.startswith(f"{scene.site}{os.sep}"):
                shown = os.path.relpath(file, scene.environment)
                imported.setdefault(name, Imported(name, version, f"<env>{os.sep}{shown}"))
            elif is_relevant and (witness["own"] or version != pinned):
                what = f"{name} {version}" if version else name
                doubts.append(f"{what} was imported from {scene.clean(file)}, not {name} {pinned}")
    if witnesses and not any(witness["own"] for witness in witnesses):
        doubts.append(
            f"the command ran {scene.clean(witnesses[-1]['python'])}, not the cell's Python. "
            "Install its program into the cell with --with."
        )
    return tuple(imported.values()), tuple(dict.fromkeys(doubts))


def _user_of_deprecated(scene: Scene, event: Event) -> str | None:
    """The package below the subject that called what warns, in its own dependency or in Python."""
    owners = [scene.owner(file) for file, _ in reversed(event["frames"])]
    below = owners[: owners.index(scene.subject)] if scene.subject in owners else []
    issuer = scene.owner(event["issuer"])
    user = next((name for name in below if name and name != issuer), None)
    if not (user and issuer):
        return user
    # A decorator's package is in the stack too, but does not require what it wraps.
    names = (re.split(r"[^\w.-]", line)[0] for line in scene.requires[user])
    return user if any(canonicalize_name(name) == issuer for name in names) else None


def read(
    scene: Scene,
    events: Mapping[str, list[Event]],
    *,
    is_pytest: bool,
    status: int | None,
    timeout: float,
    log: str,
    installed_now: Mapping[str, str],
) -> Outcome:
    tests = (_pytest if is_pytest else _command)(scene, events, status, timeout, log)
    deprecations = {
        (where, event["message"]): Deprecation(
            event["category"],
            " ".join(scene.clean(event["message"]).split()),
            where,
            event["test"] and scene.clean(event["test"]),
            _user_of_deprecated(scene, event),
        )
        for event in reversed(events["deprecation"])
        # Where a test calls one package and that calls another, the subject has no part in it.
        if (where := scene.where(event["frames"], project_frames=1))
    }
    imported, doubts = _testimony(scene, events["witness"], installed_now)
    return replace(
        tests,
        phase=Phase.RUN if tests.tests else Phase.COLLECT,
        deprecations=tuple(deprecations.values())[::-1],
        blocked=tuple(dict.fromkeys(scene.clean(event["host"]) for event in events["blocked"])),
        installed=dict(scene.installed),
        imported=imported,
        doubts=doubts,
    )
