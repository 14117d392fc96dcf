"""Blame as a maintainer would script it: bisect the packages, then the culprit's releases.

Usage: bisect_releases.py PYTHON GOOD_DATE BAD_DATE TIMEOUT REQUIREMENT... -- COMMAND...

Each step is a fresh uv environment and the whole suite. It confirms nothing and tries no remedy.
"""

import functools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable

from packaging.version import Version
from pypi_simple import PyPISimple

PYTHON, GOOD, BAD, TIMEOUT, *REQUIREMENTS = sys.argv[1 : sys.argv.index("--")]
COMMAND = sys.argv[sys.argv.index("--") + 1 :]
SUBJECT = re.split(r"[\[=]", REQUIREMENTS[0])[0]
Pins = dict[str, str]


def pins_as_of(date: str) -> Pins:
    options = f"--python {PYTHON} --exclude-newer {date} --exclude-newer-package {SUBJECT}=false"
    # One release of av has no wheel and does not build.
    command = f"uv pip compile - --quiet --only-binary av {options}".split()
    listing = subprocess.check_output(command, input="\n".join(REQUIREMENTS), text=True)
    return {n: v for n, v in re.findall(r"(?m)^(\S+)==(\S+)", listing) if n != SUBJECT}


@functools.cache
def _passing(overrides: str) -> frozenset[str]:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)  # noqa: PTH101
        subprocess.run(["uv", "venv", "--quiet", "--python", PYTHON, folder], check=True)
        install = [
            "uv",
            "pip",
            "install",
            "--quiet",
            "--python",
            folder,
            "--overrides",
            "/dev/stdin",
        ]
        subprocess.run([*install, *REQUIREMENTS], input=overrides, text=True)
        command = ["timeout", TIMEOUT, f"{folder}/bin/{COMMAND[0]}", *COMMAND[1:]]
        done = subprocess.run(command, capture_output=True, text=True)
    passed = re.findall(r"(?m)^PASSED (\S+)", done.stdout)
    return frozenset(passed or ["the command"] * (done.returncode == 0))


def passing(pins: Pins) -> frozenset[str]:
    return _passing("\n".join(f"{name}=={version}" for name, version in sorted(pins.items())))


def last_good(test: str, size: int, pins_at: Callable[[int], Pins]) -> int:
    good, bad = 0, size
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if test in passing(pins_at(middle)) else (good, middle)
    return good


def culprit(test: str, good: Pins, bad: Pins) -> tuple[str, str, str]:
    moved = [name for name in bad if good.get(name, bad[name]) != bad[name]]

    def with_first(count: int) -> Pins:
        return {**bad, **good, **{name: bad[name] for name in moved[:count]}}

    place = last_good(test, len(moved), with_first)
    name, base = moved[place], with_first(place)
    listed = {Version(f.version) for f in PyPISimple().get_project_page(name).packages if f.version}
    low, high = Version(good[name]), Version(bad[name])
    versions = [str(v) for v in sorted(listed) if low <= v <= high and not v.is_prerelease]
    place = last_good(test, len(versions) - 1, lambda at: {**base, name: versions[at]})
    return name, versions[place], versions[place + 1]


def main() -> None:
    good, bad = pins_as_of(GOOD), pins_as_of(BAD)
    # Hold each culprit back in turn, until all that passed passes again.
    while broken := passing(good) - passing(bad):
        name, works, fails = culprit(max(broken), good, bad)
        print("cause:", name, works, fails, flush=True)
        if bad[name] == works:
            break
        bad[name] = works
    print("runs:", _passing.cache_info().currsize)


if __name__ == "__main__":
    main()
