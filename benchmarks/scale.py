"""Time and the tool's own memory, at the usual size and at ten times that, on a loopback index.

Usage: scale.py [SCENARIO ...]
"""

import sys
import tempfile
from pathlib import Path

from subjects import ROOT
from timing import JOBS, timed

sys.path.append(str(ROOT / "tests"))
from support.index import Index
from support.library import BROKEN, GOOD, QUICKLY, Library

MEASURED = """
import resource, sys
from canary.cli import main
status = main(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
sys.exit(status)
"""
# What to call it, the tool's arguments, and the status that they must give.
Work = tuple[str, list[str], int]


def _many_tests(app: Library, count: int) -> None:
    cases = f"@pytest.mark.parametrize('n', range({count}))"
    app.tests(f"import app, pytest\n{cases}\ndef test_answer(n): assert app.answer() == 42")


def _history(index: Index, count: int, broken: range) -> None:
    for number in range(1, count):
        index.add("dep", f"1.{number}", BROKEN if number in broken else GOOD)


def cells(app: Library, index: Index, size: int) -> Work:
    _history(index, 20 * size, range(0))
    return f"{20 * size} cells", ["run", "matrix", "--versions", ">=1", *QUICKLY], 0


def tests(app: Library, index: Index, size: int) -> Work:
    _many_tests(app, 2000 * size)
    return f"{2000 * size} tests", ["run", "fresh"], 0


def failures(app: Library, index: Index, size: int) -> Work:
    _many_tests(app, 2000 * size)
    _history(index, 4, range(2, 4))
    app.lock("dep==1.0")
    app.configure('pytest-args = ["--tb=no"]')
    views = ["--html", "report.html", "--junit", "report.xml"]
    return f"{2000 * size} failures, with blame and views", ["run", "fresh", *views], 1


def moved(app: Library, index: Index, size: int) -> Work:
    names = [f"part{number}" for number in range(30 * size)]
    for name in names:
        index.add(name, "1.0")
        index.add(name, "2.0", "breaks = True" if name == names[len(names) // 3] else "")
    app.declare(*names)
    app.lock(*(f"{name}==1.0" for name in names))
    check = f"import app, sys; sys.exit(any(hasattr(__import__(n), 'breaks') for n in {names}))"
    app.write({"app/__init__.py": ""})
    return f"blame, {len(names)} packages moved", ["blame", "--", "python", "-c", check], 1


def releases(app: Library, index: Index, size: int) -> Work:
    _history(index, 200 * size, range(137 * size, 200 * size))
    app.lock("dep==1.0")
    return f"blame, {200 * size} releases", ["blame", *QUICKLY], 1


def bounds(app: Library, index: Index, size: int) -> Work:
    _history(index, 200 * size, range(137 * size, 200 * size))
    return f"bounds, {200 * size} releases", ["bounds", *QUICKLY], 1


def flood(app: Library, index: Index, size: int) -> Work:
    app.tests(f"import app\ndef test_flood():\n for _ in range({size}00_000): print('x' * 999)")
    app.configure('pytest-args = ["-s"]')
    return f"a test that prints {size}00 MB", ["run", "fresh"], 0


SCENARIOS = {s.__name__: s for s in (cells, tests, failures, moved, releases, bounds, flood)}


def measure(name: str, size: int, folder: Path) -> str:
    index, app = Index(), Library(folder / f"{name}-{size}")
    index.add_installed("pytest")
    index.add("dep", "1.0", GOOD)
    work, (verb, *arguments), status = SCENARIOS[name](app, index, size)
    variables = {
        "UV_DEFAULT_INDEX": index.url,
        "UV_CACHE_DIR": str(folder / "uv"),
        "CANARY_CACHE_DIR": str(folder / "cache"),
    }
    command = [sys.executable, "-P", "-c", MEASURED, verb, "--jobs", JOBS, *arguments]
    seconds, printed = timed(command, app.folder, variables, status)
    index.close()
    return f"{work} | {seconds:.1f} s | {printed.split()[-1]} MB"


def main() -> None:
    print("| Usual size | Time | Memory | Ten times that | Time | Memory |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or SCENARIOS:
            print("|", *(f"{measure(name, size, Path(folder))} |" for size in (1, 10)), flush=True)


if __name__ == "__main__":
    main()
