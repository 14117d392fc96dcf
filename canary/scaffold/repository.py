"""Write and upgrade a repository's workflows, for each of its packages."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec

from canary._util.errors import UsageError
from canary._util.files import deliver
from canary.project import git
from canary.project.project import Project, load
from canary.project.text import read_text
from canary.scaffold import facts, merge, origin, workflows, written
from canary.scaffold.workflows import ACTION, Facts

_PUBLISHES = re.compile(
    r"gh-action-pypi-publish|twine upload|\b(uv|poetry|hatch|flit|pdm|maturin|release) publish"
)
_PIN = re.compile(r"""(?<=CANARY_SOURCE: )["']?(git\+[^\s"',]+)?["']?""")
_USES = "./.github/actions/canary"
# What `init` wrote, as digests, so that an upgrade can tell the user's edits from it.
_RECORD = ".github/actions/canary/written.json"


def rewrite(path: Path, text: str) -> None:
    """Write a file in the line endings that it has."""
    newline = "\r\n" if path.exists() and b"\r\n" in path.read_bytes() else "\n"
    deliver(path, text.replace("\n", newline).encode())


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)(^|\s)#.*", "", text)


class Repository:
    def __init__(self, folder: Path) -> None:
        # A new package belongs to the repository around it, although it is not tracked yet.
        top = git.ask(folder, "rev-parse", "--show-toplevel")
        self.top = Path(top) if top and not git.ask(folder, "check-ignore", ".") else folder
        self._folder = self.top / ".github" / "workflows"
        found = {path: written.recognise(path) for path in sorted(self._folder.glob("*.y*ml"))}
        self._ours = [file for file in found.values() if file]
        self._theirs = {path.name: read_text(path) for path, file in found.items() if not file}
        record = self.top / _RECORD
        try:
            text = read_text(record) if record.exists() else "{}"
            self._marks = msgspec.json.decode(text, type=dict[str, str])
        except msgspec.DecodeError as error:
            raise UsageError(f"{record} is damaged: {error}. Restore it from git.") from None
        self._earlier = dict(self._marks)

    @property
    def pin(self) -> str | None:
        action = self.top / ACTION
        found = _PIN.search(read_text(action)) if action.exists() else None
        return found[1] if found and origin.is_fetchable(found[1] or "") else None

    @property
    def projects(self) -> list[Path]:
        """List the folders that have workflows."""
        folders = dict.fromkeys(self.top / file.project for file in self._ours)
        return list(filter(Path.is_dir, folders))

    def _save(self, path: Path, key: str, text: str, pristine: str) -> bool:
        marks = " ".join(sorted(merge.marks(pristine)))
        if is_changed := not path.exists() or read_text(path) != text:
            rewrite(path, text)
        if self._marks.get(key) != marks:
            self._marks[key] = marks
            rewrite(self.top / _RECORD, json.dumps(self._marks, indent=2, sort_keys=True) + "\n")
        return is_changed

    def _merged(self, key: str, yours: str, new: str) -> tuple[str, list[str]]:
        # Without marks, all that differs counts as an edit.
        marks = set(self._earlier[key].split()) if key in self._earlier else merge.marks(new)
        return merge.merge(marks, yours, new)

    def _lost(self, path: Path, lost: list[str]) -> Iterator[str]:
        if lost:
            deliver(copy := path.with_name(f"{path.name}.orig"), path.read_bytes())
            heading = f"could not keep these edits of {path.name}. They are still in {copy.name}:"
            yield "\n".join([heading, *lost])

    def _action(self, known: Facts, source: str | None) -> Iterator[str]:
        # The pin is nobody's edit, so it stays out of the merge.
        path, new = self.top / ACTION, workflows.render("action.yml", known)
        verb, text, lost = "wrote", new, list[str]()
        if path.exists():
            verb = "upgraded"
            try:
                text, lost = self._merged("action", _PIN.sub('""', read_text(path)), new)
            except ValueError as error:
                raise UsageError(f"{path}: {error}. Delete it, and run init again.") from None
        yield from self._lost(path, lost)
        if self._save(path, "action", _PIN.sub(f'"{source or ""}"', text), new):
            yield f"{verb} {ACTION}"

    def _own(self, project: Project) -> dict[str, written.Written]:
        return {f.kind: f for f in self._ours if self.top / f.project == project.folder}

    def _facts(self, project: Project) -> Facts:
        own = self._own(project)
        is_alone = len(own) == len(self._ours)
        is_first = is_alone or any(file.path.stem == kind for kind, file in own.items())
        suffix = "" if is_first else re.sub(r"[^a-z\d]+", "-", f"-{facts.name(project).lower()}")
        python = next(filter(None, (file.python for file in own.values())), None)
        nightly = own["canary"].path.name if "canary" in own else f"canary{suffix}.yml"
        return replace(facts.gather(project, self.top, suffix, python), nightly_file=nightly)

    def _upgrade(self, project: Project) -> Iterator[str]:
        known = self._facts(project)
        for file in (file for file in self._ours if self.top / file.project == project.folder):
            key, new = f"{file.kind} {known.project}", workflows.render(f"{file.kind}.yml", known)
            try:
                if file.is_of_first_release:
                    text, lost = written.from_first_release(file, project, known)
                else:
                    text, lost = self._merged(key, file.text, new)
            except ValueError as error:
                yield f"could not upgrade {file.path.name}: {error}. Delete it, and run init again."
                continue
            yield from self._lost(file.path, lost)
            if self._save(file.path, key, text, new):
                yield f"upgraded .github/workflows/{file.path.name}"

    def _add(self, project: Project, known: Facts) -> Iterator[str]:
        own = self._own(project)
        steps = {name: _without_comments(text) for name, text in self._theirs.items()}
        publishing = next((name for name, text in steps.items() if _PUBLISHES.search(text)), None)
        for kind in (kind for kind in workflows.KINDS if kind not in own):
            path = self._folder / f"{kind}{known.suffix}.yml"
            if kind == "release" and publishing:
                if _USES not in steps[publishing]:
                    yield (
                        f"{publishing} publishes already, so no second workflow was added. In it, "
                        "make dist/ with these steps, in a job with no id-token and no secret:\n"
                        + workflows.render("gate", known)
                    )
            elif kind == "live" and not known.secrets:
                yield f"no {path.name}: name secrets in [tool.canary.live], and run init again"
            elif path.exists():
                own_file = f".github/workflows/{path.name}"
                yield f"left your own {own_file} alone. Rename it, and run init again."
            else:
                text = workflows.render(f"{kind}.yml", known)
                self._save(path, f"{kind} {known.project}", text, text)
                yield f"wrote .github/workflows/{path.name}"
        name = own["release"].path.name if "release" in own else publishing
        yield self._publisher(project, name or f"release{known.suffix}.yml")

    def _publisher(self, project: Project, workflow: str) -> str:
        remote = git.ask(self.top, "remote", "get-url", "origin") or ""
        place = re.search(r"github[\w.-]*[:/]([\w.-]+)/([\w.-]+?)(?:\.git)?/?$", remote)
        owner, repository = place.groups() if place else ("(your GitHub account)", self.top.name)
        text = read_text(self._folder / workflow)
        environment = re.search(r"(?m)^\s+environment:\s*\{?\s*(?:name:\s*)?[\"']?([\w.-]+)", text)
        return (
            f"for PyPI's trusted publisher form, under the project {facts.name(project)}:\n"
            f"Owner: {owner}\nRepository name: {repository}\nWorkflow name: {workflow}\n"
            f"Environment name: {environment[1] if environment else '(none)'}"
        )

    def set_up(self, project: Project, source: str, *, upgrade: bool) -> Iterator[str]:
        """Add the project's missing workflows. With `upgrade`, renew those of every package."""
        if not upgrade and any(file.is_of_first_release for file in self._ours):
            yield "left the workflows alone. `canary init --source git+URL@COMMIT` upgrades them."
            return
        known, pin = self._facts(project), source if origin.is_fetchable(source) else None
        if upgrade or not self.pin:
            yield from self._action(known, pin)
        for folder in self.projects if upgrade else ():
            yield from self._upgrade(load(folder, {}))
        yield from self._add(project, known)
        for name, text in self._theirs.items():
            if "CANARY_SOURCE" in text:
                yield f"{name} pins compat-canary by itself. Let it use {_USES}."
        if not pin:
            yield (
                "GitHub cannot install compat-canary from where this machine got it, so the "
                "workflows fail until you run `canary init --source git+https://URL@COMMIT`."
            )
