"""The `canary-release` command. It imports little until the arguments are known to be sound."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from canary import __version__
from canary._util.errors import Obstacle, UsageError
from canary._util.words import inert
from canary.cli import INTERRUPTED, own_fault, stopping_cleanly
from release.errors import Refused
from release.gates import GATES

if TYPE_CHECKING:
    from release.manifest import Manifest
    from release.publish.publish import Receipt
    from release.status import Standing

_EPILOG = """\
Lasting settings go under [tool.canary.release] in pyproject.toml.
Exit status: 0 green, 1 red, 2 wrong call or configuration, 3 inconclusive.
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="canary-release",
        description="Publish only a wheel that has been installed and exercised.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"compat-canary {__version__}")
    commands = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        verb = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=_EPILOG,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        option = verb.add_argument
        option("--project", metavar="DIR", help="the folder to release (default: this one)")
        option("--repository-url", metavar="URL", help="where uploads go (default: PyPI)")
        option("--repository", metavar="NAME", help="the same, as testpypi or a section of .pypirc")
        option("--index-url", metavar="URL", help="the simple index that lists those uploads")
        option("--json", metavar="FILE", help="write the report there")
        return verb

    option = command("check", "build the release and run every gate").add_argument
    option("--tag", help="the tag to release (default: GITHUB_REF, else the one at HEAD)")
    option("--tag-prefix", metavar="TEXT", help="what stands before the version in a tag")
    option("--smoke", metavar="FILE", help="a script that exercises the installed wheel")
    option("--with", action="append", metavar="REQ", help="a requirement of that script only")
    option("--wheels", metavar="DIR", help="wheels that were built elsewhere")
    option("--out", metavar="DIR", help="where the files and the manifest go (default: dist)")
    option(
        "--python",
        action="append",
        metavar="VERSION|PATH",
        help="an interpreter; repeats (default: the oldest and newest supported one at hand)",
    )
    option("--as-of", metavar="WHEN", help="install the dependencies of a date or time (UTC)")
    option("--timeout", metavar="SECONDS", help="for the imports, and the script (default: 600)")
    option("--waive", action="append", metavar="GATE", help=f"gates: {', '.join(GATES)}")
    option("--reason", metavar="TEXT", help="why; it is recorded with the waiver")

    option = command("publish", "upload the files that a check left").add_argument
    option("--out", metavar="DIR", help="where the check left them (default: dist)")
    option("--dry-run", action="store_true", help="do everything but mint a token and upload")
    option(
        "--wait", "--timeout", metavar="SECONDS", help="for the index to list them (default: 900)"
    )

    option = command("status", "say whether users have what main has").add_argument
    option("--branch", metavar="NAME", help="the branch to compare (default: the main one)")
    option("--tag-prefix", metavar="TEXT", help="what stands before the version in a tag")
    return parser


def _perform(flags: dict[str, Any]) -> "Manifest | Receipt | Standing":
    from canary.project import project
    from release import options, view

    verb, dry_run = flags.pop("verb"), flags.pop("dry-run", False)
    tag = flags.pop("tag", "").removeprefix("refs/tags/") or None
    waived, reason = flags.pop("waive", []), flags.pop("reason", None)
    loaded = project.load(Path(flags.pop("project", ".")), {})
    chosen = options.load(loaded, flags)
    if verb == "check":
        from release.check import check, waivers

        manifest = check(loaded, chosen, tag, waivers(waived, reason), view.gate)
        view.verdict(manifest, chosen.out)
        return manifest
    if verb == "publish":
        from release.publish.publish import publish

        receipt = publish(loaded, chosen, view.say, dry_run=dry_run)
        done = f"the index serves {receipt.name} {receipt.version}, with the checked hashes"
        view.conclude(receipt.status, "dry run: nothing was minted or sent" if dry_run else done)
        return receipt
    from release.status import status

    standing = status(loaded, chosen)
    view.conclude(standing.status, standing.message)
    return standing


def _run(flags: dict[str, Any]) -> int:
    from canary._util.files import deliver, withdraw
    from canary.model.findings import Light
    from canary.model.report import as_json
    from release import manifest

    report_file = Path(flags.pop("json")) if "json" in flags else None
    if report_file:
        if report_file.name == manifest.FILENAME:
            raise UsageError("--json: that is the manifest's own name. Choose another.")
        withdraw(report_file)
    report: object
    try:
        report = result = _perform(flags)
        light = result.status
    except (Refused, Obstacle, OSError) as error:
        light = Light.RED if isinstance(error, Refused) else Light.INCONCLUSIVE
        report = {"format": manifest.FORMAT, "status": light, "message": str(error)}
        _complain(f"{light}: {error}")
    if report_file:
        deliver(report_file, as_json(report))
    return light.exit_code


def _complain(message: str) -> None:
    print(*map(inert, f"canary-release: {message}".split("\n")), sep="\n", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parsed = vars(_parser().parse_args(arguments))
    try:
        with stopping_cleanly():
            return _run({name.replace("_", "-"): value for name, value in parsed.items()})
    except UsageError as error:
        _complain(str(error))
        return 2
    except KeyboardInterrupt:
        _complain("interrupted")
        return INTERRUPTED
    except Exception:
        return own_fault("canary-release")
