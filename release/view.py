"""Results on the terminal. Whatever came from a package or a server stays text."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from canary._util.words import inert, listed, without_credentials
from canary.model.findings import Light
from release.manifest import GateResult, Manifest

_STYLES = {Light.GREEN: "green", Light.RED: "red", Light.INCONCLUSIVE: "yellow"}
_WORDS = {Light.GREEN: "passed", Light.RED: "failed", Light.INCONCLUSIVE: "unknown"}


def _print(*parts: tuple[str, str]) -> None:
    line = Text.assemble(*((inert(without_credentials(text)), style) for text, style in parts))
    line.rstrip()
    Console(soft_wrap=True, highlight=False).print(line)


def say(text: str) -> None:
    for line in text.split("\n"):
        _print((line, ""))


def conclude(light: Light, text: str) -> None:
    _print((f"{light}  ", f"bold {_STYLES[light]}"), (text, ""))


def gate(result: GateResult) -> None:
    word = "waived" if result.waiver else result.qualifier or _WORDS[result.status]
    style = "yellow" if result.waiver or result.qualifier else _STYLES[result.status]
    _print(
        (f"{result.name:<10}", "bold"), (f"{word:<9}", style), (result.waiver or result.summary, "")
    )
    for problem in result.problems:
        _print((f"  - {problem}", ""))
    for note in result.notes:
        _print((f"  note: {note}", "dim"))


def verdict(report: Manifest, out: Path) -> None:
    release = f"{report.name} {report.version}".strip() or "the project"
    stopped = [gate.name for gate in report.gates if gate.status is report.status]
    waived = [gate.name for gate in report.gates if gate.waiver]
    stopped = [name for name in stopped if name not in waived]
    if report.status is Light.RED:
        text = f"{release} is refused by: {listed(stopped, 8)}"
    elif report.status is Light.INCONCLUSIVE:
        text = f"{release} could not be fully checked: {listed(stopped, 8)}"
    else:
        state = (
            "is ready to publish" if report.tag else "passed a rehearsal; publishing takes a tag"
        )
        waivers = f", with a waiver for {listed(waived)}" if waived else ""
        if any(gate.name == "smoke" and gate.qualifier for gate in report.gates):
            waivers += ", though it was not exercised"
        text = f"{release} {state}{waivers}. Files and manifest: {out}"
    say("")
    conclude(report.status, text)
