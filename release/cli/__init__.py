"""The `canary-release` program. Each command has a module of its name here."""

from functools import partial

from canary.cli.parser import EXIT_STATUS, Command, Program
from canary.cli.program import start
from release.gates import GATES

_OPTIONS: dict[str, tuple[str | None, str]] = {
    "project": ("DIR", "the folder to release (default: this one)"),
    "repository-url": ("URL", "where uploads go (default: PyPI)"),
    "repository": ("NAME", "the same, as testpypi or a section of .pypirc"),
    "index-url": ("URL", "the simple index that lists those uploads"),
    "json": ("FILE", "write the report there"),
    "tag": ("TAG", "the tag to release (default: GITHUB_REF, else the one at HEAD)"),
    "tag-prefix": ("TEXT", "what stands before the version in a tag"),
    "smoke": ("FILE", "a script that exercises the installed wheel"),
    "with": ("REQ", "a requirement of that script only"),
    "wheels": ("DIR", "wheels that were built elsewhere"),
    "out": ("DIR", "where a check leaves the files and the manifest (default: dist)"),
    "python": ("VERSION|PATH", "an interpreter; repeats (default: the oldest and newest at hand)"),
    "as-of": ("WHEN", "install the dependencies of a date or time (UTC)"),
    "timeout": ("SECONDS", "for the imports, and the script (default: 600)"),
    "waive": ("GATE", f"gates: {', '.join(GATES)}"),
    "reason": ("TEXT", "why; it is recorded with the waiver"),
    "dry-run": (None, "do everything but mint a token and upload"),
    "wait/timeout": ("SECONDS", "for the index to list them (default: 900)"),
    "branch": ("NAME", "the branch to compare (default: the main one)"),
}
_SHARED = "project repository-url repository index-url json"
_EPILOG = f"Lasting settings go under [tool.canary.release] in pyproject.toml.\n{EXIT_STATUS}"
_command = partial(Command, epilog=_EPILOG)
_COMMANDS = {
    "check": _command(
        "build the release and run every gate",
        f"{_SHARED} tag tag-prefix smoke with wheels out python as-of timeout waive reason",
    ),
    "publish": _command("upload what a check left", f"{_SHARED} out dry-run wait/timeout"),
    "status": _command("say whether users have what main has", f"{_SHARED} branch tag-prefix"),
}
_SUMMARY = "Publish only a wheel that has been installed and exercised."

RELEASE = Program(
    "canary-release", _SUMMARY, __name__, _COMMANDS, _OPTIONS, reserved="release-manifest.json"
)
main = partial(start, RELEASE)
