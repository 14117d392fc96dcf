"""The workflows that an earlier `canary init` wrote, found by their content under any name."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from canary.project.project import Project
from canary.project.text import read_text, table_at
from canary.scaffold import facts, merge, workflows
from canary.scaffold.workflows import Facts

_KIND = re.compile(r"`canary init` upgrades this (pinned|canary|live|release) workflow")
_PROJECT = re.compile(r"""(?m)^env:[^\n]*?(?:\n[ #].*)*?\s*\bPROJECT: ("[^"]*"|[^,}\s]+)""")
_PYTHON = re.compile(r"""(?:python: ["']|--no-config --python )(3\.\d+)""")
# Release 0.1.0 left no comment, so its workflows are told apart by what they run.
_FIRST_KINDS = {
    "release": "release publish --project",
    "live": "canary run live --project",
    "canary": "canary run --project",
    "pinned": " --list-pythons",
}
# Its jobs that have become steps of others.
_SUCCESSORS = {"examples": "report", "schedule": "test"}


@dataclass(frozen=True)
class Written:
    path: Path
    kind: str
    project: str
    text: str
    is_of_first_release: bool

    @property
    def python(self) -> str | None:
        return next(iter(_PYTHON.findall(self.text)), None)


def recognise(path: Path) -> Written | None:
    text = read_text(path)
    if not (project := _PROJECT.search(text)):
        return None
    folder = json.loads(project[1]) if project[1].startswith('"') else project[1].strip("'")
    if kind := _KIND.search(text):
        return Written(path, kind[1], folder, text, False)
    first = next((kind for kind, sign in _FIRST_KINDS.items() if sign in text), None)
    return Written(path, first, folder, text, True) if first and "CANARY_SOURCE" in text else None


def _first_facts(file: Written, project: Project, today: Facts) -> Facts:
    """Recover the facts with which release 0.1.0 wrote a file."""
    try:
        stated = SpecifierSet(table_at(project.pyproject, "project").get("requires-python", ""))
    except InvalidSpecifier:
        stated = SpecifierSet()
    supported = [v for v in facts.pythons_within(stated) if int(v[2:]) <= 14]
    source = re.search(r"""CANARY_SOURCE: ["']?(git\+[^\s"']+)""", file.text)
    lanes = re.search(r"canary plan ([a-z ]+) --project \S+ --json", file.text)
    lane = re.search(r"canary run (pinned|fresh) ", file.text)
    python = file.python or today.python
    return replace(
        today,
        source=source[1] if source else None,
        python=python,
        release_pythons=tuple(dict.fromkeys(supported[:1] + supported[-1:])) or (python,),
        pull_request_lane=lane[1] if lane else today.pull_request_lane,
        nightly_lanes=tuple(lanes[1].split()) if lanes else today.nightly_lanes,
        secrets=tuple(name for name in today.secrets if f"secrets.{name} " in file.text),
        tags=(f"{facts.tag_prefix(project) or 'v'}*",),
    )


def _with_todays_jobs(needs: re.Match[str]) -> str:
    names = re.findall(r"[\w-]+", needs[0])
    successors = list(dict.fromkeys(_SUCCESSORS.get(name, name) for name in names))
    return needs[0] if successors == names else f"[{', '.join(successors)}]"


def from_first_release(file: Written, project: Project, today: Facts) -> tuple[str, list[str]]:
    """Upgrade a file of release 0.1.0, which kept no marks. Its lanes stay as they are."""
    then, name = _first_facts(file, project, today), f"{file.kind}.yml"
    new = workflows.render(name, replace(today, nightly_lanes=then.nightly_lanes))
    if "api check" not in file.text:  # The user has deleted the job for the examples.
        new = re.sub(r"(?m)^.*canary api check.*\n| --audit \S+", "", new)
    yours = re.sub(r"(?m)(?<= needs: )[\w\[\], -]+$", _with_todays_jobs, file.text)
    return merge.merge(merge.marks(workflows.render(name, then, "0.1.0")), yours, new)
