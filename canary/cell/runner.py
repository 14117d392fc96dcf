"""Running one cell."""

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from canary._util import processes, scratch
from canary._util.errors import Trouble
from canary._util.masking import Mask
from canary._util.threads import Once
from canary._util.variables import inherited
from canary.cell import inputs, installed, layout, log, reading
from canary.cell.borrowing import Borrowing, Suspicion
from canary.cell.pool import VenvPool
from canary.cell.reach import Reach
from canary.cell.store import Store
from canary.cell.venv import Venv
from canary.model.cell import Cell, Setup
from canary.model.outcome import Outcome
from canary.model.subject import import_roots

_AGENT = "_compat_canary"


def _command(setup: Setup, environment: Venv, project: Path, path: str) -> list[str]:
    if setup.settings.command:
        program, *arguments = setup.settings.command
        # Windows searches the PATH of the caller, not that of the new process.
        return [(os.sep not in program and shutil.which(program, path=path)) or program, *arguments]
    return _pytest(setup, environment, project, [])


def _pytest(setup: Setup, environment: Venv, project: Path, more: list[str]) -> list[str]:
    arguments = [*setup.settings.pytest_args, *more]
    if not any((project / word.partition("::")[0]).exists() for word in arguments):
        arguments += setup.suite.paths
    return [
        *(str(environment.interpreter), "-m", "pytest", "-p", f"{_AGENT}.plugin"),
        # Every test needs a result, to be compared with the control's.
        *("--maxfail=0", "--continue-on-collection-errors", *arguments),
    ]


def _variables(setup: Setup, environment: Venv, folder: Path) -> dict[str, str]:
    given = dict(setup.variables)
    home, temporary = str(folder / "home"), str(folder / "tmp")
    variables = {
        **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR"), temporary),
        **given,
        "VIRTUAL_ENV": str(environment.folder),
        "PATH": os.pathsep.join([str(environment.programs), given.get("PATH", os.defpath)]),
        # This takes the agent into interpreters other than the cell's.
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(folder / "agent"), given.get("PYTHONPATH")])
        ),
    }
    if setup.settings.command:
        # Left alone, `uv run` would put the locked versions back.
        variables.update(UV_NO_SYNC="1", UV_PROJECT_ENVIRONMENT=str(environment.folder))
    return variables


def _has_filled_up(folder: Path, outcome: Outcome) -> bool:
    """A test that met a full disk has often freed some of it since."""
    is_named = any(os.strerror(errno.ENOSPC) in failure.error for failure in outcome.failures)
    return shutil.disk_usage(folder).free < (2**30 if is_named else 2**20)


class _Stage(NamedTuple):
    """A cell that is ready to run."""

    environment: Venv
    scene: reading.Scene
    borrowing: Borrowing
    reach: Reach


class Runner:
    def __init__(self, venvs: VenvPool, store: Store, folder: Path) -> None:
        self.venvs = venvs
        self._store = store
        self._folder = folder
        self._layouts: Once[layout.Layout] = Once()
        # One copy for all cells, so that it is compiled once.
        self._agent = folder / "agent"
        source, ignored = Path(__file__).with_name("agent"), shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, self._agent / _AGENT, ignore=ignored)

    @contextlib.contextmanager
    def _opened(self, cell: Cell, suspicion: Suspicion) -> Iterator[_Stage]:
        folder = scratch.new_folder(self._folder)
        setup = cell.setup
        # No code that a keyless cell could have touched meets a key, and no key is left behind.
        holding = self.venvs.holding(setup.python, cell.resolution, private=setup.live)
        try:
            with holding as environment:
                scene = self._prepare(setup, environment, folder)
                borrowing = Borrowing(setup, environment, self._layout(setup).mentioned)
                stage = _Stage(environment, scene, borrowing, Reach(setup, environment, scene))
                self._install_agent(cell, stage, suspicion)
                yield stage
        finally:
            scratch.remove(folder)

    def run(self, cell: Cell, records: Path) -> Outcome:
        """Run `cell`, and leave its log in `records`."""
        started, log_file = time.monotonic(), records / "log.txt"
        with self._opened(cell, Suspicion()) as stage:
            outcome, events = self._run(cell, stage, log_file)
            suspicion = stage.borrowing.suspicion(events["borrowed"])
            outcome = replace(outcome, borrowed=tuple(sorted(suspicion.undecided)))
        # Live tests cost money, so they run once.
        if suspicion.essential and not cell.setup.live:
            with self._opened(cell, suspicion) as stage:
                without, events = self._run(cell, stage, records / "log-as-users.txt")
            # If the code goes on without the module, what fails tests an optional feature.
            is_fatal = len(events["refused"]) > len(events["survived"])
            if is_fatal and set(without.failures) - set(outcome.failures):
                outcome = without
                (records / "log-as-users.txt").replace(log_file)
        return replace(outcome, seconds=round(time.monotonic() - started, 2), folder=str(records))

    def enter(self, cell: Cell, command: list[str]) -> int:
        """Run `command` in the cell, on the user's terminal."""
        with self._opened(cell, Suspicion()) as (environment, scene, *_):
            variables = {
                **inherited(["TERM", "COLORTERM"]),
                **_variables(cell.setup, environment, scene.cell),
            }
            if command[0] == "pytest" and not cell.setup.settings.command:
                command = _pytest(cell.setup, environment, scene.project, command[1:])
            return processes.interact(command, variables, scene.project)

    def _run(
        self, cell: Cell, stage: _Stage, log_file: Path
    ) -> tuple[Outcome, Mapping[str, list[reading.Event]]]:
        setup, (environment, scene, _, reach) = cell.setup, stage
        variables = _variables(setup, environment, scene.cell)
        command = _command(setup, environment, scene.project, variables["PATH"])
        reach.reset()
        started = time.time()
        read = partial(log.write, path=log_file, mask=scene.mask)
        status = processes.supervise(
            command, variables, scene.project, setup.settings.timeout, read
        )
        events = reading.events_in(scene.cell / "events")
        outcome = reading.read(
            scene,
            events,
            is_pytest=not setup.settings.command,
            status=status,
            timeout=setup.settings.timeout,
            log=log.ending(log_file),
            installed_now=environment.versions(),
        )
        if not outcome.passed and _has_filled_up(scene.cell, outcome):
            raise Trouble(f"the disk that holds {scene.cell.parents[1]} is full")
        programs = [command[0], *inputs.programs(events, variables["PATH"])]
        seen = [*(i.package for i in outcome.imported), *(e["package"] for e in events["reached"])]
        is_watched = any(witness["own"] for witness in events["witness"])
        inside = self._inside(setup, scene)
        holders = {holder for holder, _ in cell.resolution.uncapped}
        outcome = replace(
            outcome,
            called=bool(events["called"]),
            reached=reach.reached(seen, programs),
            inputs=inputs.of_run(events, programs, environment.folder, inside, started)
            if is_watched
            else None,
            unmet=tuple(installed.unmet(sorted(holders), environment.installed, setup.python)),
            unsupported=installed.unsupported(environment.installed, setup.python),
        )
        return outcome, events

    def _inside(self, setup: Setup, scene: reading.Scene) -> tuple[str, ...]:
        """The folders that hold nothing but what a cell's key covers."""
        folders = (self._folder, scene.environment, self._store.bytecode(setup.python.build))
        return tuple(f"{folder}{os.sep}" for folder in folders)

    def _layout(self, setup: Setup) -> layout.Layout:
        key = (setup.project.folder, setup.subject.digest)
        return self._layouts.get(key, lambda: layout.plan(setup.project, setup.subject))

    def _prepare(self, setup: Setup, environment: Venv, folder: Path) -> reading.Scene:
        subject = setup.subject
        planned = self._layout(setup)
        project = planned.create(folder / "project", environment.site)
        (folder / "home").mkdir(mode=0o700)
        (folder / "tmp").mkdir(mode=0o711)
        (folder / "events").touch(mode=0o600)
        versions = environment.versions()
        return reading.Scene(
            cell=folder,
            project=project,
            environment=environment.folder,
            site=environment.site,
            subject=subject.name,
            installed=versions,
            entries={name: package.entries for name, package in environment.installed.items()},
            requires={name: package.requires for name, package in environment.installed.items()},
            sources=planned.sources,
            watched={
                root: name
                for name in setup.watched
                for root in import_roots(environment.files(name))
            },
            mask=Mask(setup.hidden),
        )

    def _install_agent(self, cell: Cell, stage: _Stage, suspicion: Suspicion) -> None:
        scene = stage.scene
        setup, agent, order = cell.setup, scene.cell / "agent", scene.cell / "order"
        agent.mkdir()
        order.write_text("\0".join(setup.selection or cell.order), encoding="utf-8")
        own = (scene.project, *(scene.site / name for name in setup.subject.top_level))
        settings = {
            "prefix": str(scene.environment),
            "site": str(scene.site),
            "project": str(scene.project),
            "ours": tuple(map(str, own)),
            "events": str(scene.cell / "events"),
            "order": str(order) if setup.selection or cell.order else None,
            "only": bool(setup.selection),
            "subject_names": sorted(setup.subject.top_level),
            "watched": scene.watched,
            "pytest": not setup.settings.command,
            "homes": stage.reach.homes(),
            "inside": self._inside(setup, scene),
            "borrowing": stage.borrowing.plan(suspicion),
            "calls": setup.watches_calls,
            "live": setup.live,
            "has_live_lane": setup.has_live_lane,
            "allow_hosts": None if setup.live else list(setup.settings.allow_hosts),
            # Code that meets a key is never read from where keyless cells write.
            "bytecode": None if setup.live else str(self._store.bytecode(setup.python.build)),
        }
        start = (
            f"sys.path.append({str(self._agent)!a}); import {_AGENT}; {_AGENT}.start({settings!a})"
        )
        # A .pth file works under -I and with an emptied environment; this name sorts first.
        (scene.site / f"!{_AGENT}.pth").write_text(f"import sys; {start}\n", encoding="ascii")
        (agent / "sitecustomize.py").write_text(
            f"import sys\nif sys.version_info >= (3, 8): {start}\n",
            encoding="ascii",
        )
