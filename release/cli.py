"""The `canary-release` command. It imports little until the arguments are known to be sound."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from canary import __version__
from canary.cli import INTERRUPTED, stopping_cleanly
from canary.errors import Obstacle, UsageError
from canary.words import inert
from release.errors import Refused
from release.gates import GATES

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


def _run(flags: dict[str, Any]) -> int:
    from canary.files import deliver, withdraw
    from canary.project import project
    from release import manifest, options, view

    verb, report_file = flags.pop("verb"), flags.pop("json", None)
    tag, dry_run = flags.pop("tag", "").removeprefix("refs/tags/"), flags.pop("dry-run", False)
    waived, reason = flags.pop("waive", []), flags.pop("reason", None)
    loaded = project.load(Path(flags.pop("project", ".")), {})
    chosen = options.load(loaded, flags)
    if report_file:
        if Path(report_file).resolve() == chosen.out / manifest.FILENAME:
            raise UsageError("--json: that is the manifest's own place. Name another file.")
        withdraw(Path(report_file))
    report: Any
    if verb == "check":
        from release.check import check, waivers

        report = check(loaded, chosen, tag or None, waivers(waived, reason), view.gate)
        view.verdict(report, chosen.out)
    elif verb == "publish":
        from release.publish import publish

        report = publish(loaded, chosen, view.say, dry_run=dry_run)
        done = f"the index serves {report.name} {report.version}, with the checked hashes"
        view.conclude(report.status, "dry run: nothing was minted or sent" if dry_run else done)
    else:
        from release.status import status

        report = status(loaded, chosen)
        view.conclude(report.status, report.message)
    if report_file:
        deliver(Path(report_file), manifest.to_json(report))
    return int(report.status.exit_code)


def _complain(message: str, status: int) -> int:
    print(*map(inert, f"canary-release: {message}".split("\n")), sep="\n", file=sys.stderr)
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parsed = vars(_parser().parse_args(arguments))
    try:
        with stopping_cleanly():
            return _run({name.replace("_", "-"): value for name, value in parsed.items()})
    except Refused as error:
        return _complain(str(error), 1)
    except UsageError as error:
        return _complain(str(error), 2)
    except (Obstacle, OSError) as error:
        return _complain(f"inconclusive: {error}", 3)
    except KeyboardInterrupt:
        return _complain("interrupted", INTERRUPTED)
