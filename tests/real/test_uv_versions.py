"""Each message that we read is provoked from the oldest and the newest uv that we allow."""

import datetime as dt
import importlib.metadata
import subprocess
import sys

import pytest
import uv
from packaging.requirements import Requirement
from support import packages

from canary._util.errors import BuildFailed, Cap, Conflict, Obstacle, Trouble, Uninstallable
from canary.model.pins import Request
from canary.resolve import indexes, pythons, uv_output
from canary.resolve.resolver import Resolver
from canary.resolve.uv import Uv

pytestmark = pytest.mark.real_index


@pytest.fixture(scope="module", params=["lowest-direct", "highest"])
def program(request, tmp_path_factory):
    declared = map(Requirement, importlib.metadata.requires("compat-canary"))
    allowed = next(f"uv{r.specifier}" for r in declared if r.name == "uv")
    target = tmp_path_factory.mktemp("uv")
    options = ["--resolution", request.param, "--python", sys.executable, "--target", target]
    subprocess.run([uv.find_uv_bin(), "pip", "install", "--refresh", *options, allowed], check=True)
    return next(path for path in target.glob("*/uv*") if path.stem == "uv" and path.is_file())


@pytest.fixture
def call(program, index, tmp_path, monkeypatch):
    monkeypatch.setattr(uv, "find_uv_bin", lambda: str(program))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv-cache"))
    return Uv(indexes.discover(tmp_path), tmp_path)


def solve(call, *requirements, **request):
    python = pythons.describe(sys.executable)
    return Resolver(call, 1).solve(python, requirements, Request(**request))


def failure(kind, work, *arguments, **options):
    """Return the error, which is of exactly this type: Unrecognised does not pass for Trouble."""
    with pytest.raises(Obstacle) as caught:
        work(*arguments, **options)
    assert type(caught.value) is kind, caught.value.details
    return caught.value


def test_a_conflict_names_the_cap(call, index):
    index.add("dep", "2.0")
    index.add("holder", "1.0", requires=["dep<2"])

    error = failure(Conflict, solve, call, "holder", "dep==2.0")

    assert Cap("holder", "dep", "<2") in error.caps
    assert not error.is_dated


def test_a_date_that_rules_everything_out(call):
    early = dt.datetime(2010, 1, 1, tzinfo=dt.UTC)

    assert failure(Conflict, solve, call, "dep", as_of=early).is_dated


def test_another_python(call, index):
    index.add("future", "1.0", python=">=3.99")

    assert failure(Conflict, solve, call, "future").requires_python == ">=3.99"


def test_a_build_that_fails(call, index):
    index.add("native", "1.0", build="raise SystemExit('no compiler')")
    install = ("pip", "install", "--python", sys.executable, "--target", call.new_folder())

    error = failure(BuildFailed, call, *install, "native")

    assert (error.package, error.cause) == ("native", "no compiler")


@pytest.mark.parametrize(
    ("recipe", "kind"),
    [
        ({"built_with": ["absent"]}, BuildFailed),
        ({"before": "raise SystemExit('Could not resolve host: x')"}, Trouble),
    ],
)
def test_a_build_that_lacks_something(call, recipe, kind):
    folder = call.new_folder()
    for name, text in packages.source_tree("app", "1.0", **recipe).items():
        (folder / name).write_text(text)

    error = failure(kind, call, "build", "--wheel", "--python", sys.executable, folder)

    assert kind is Trouble or error.in_build_requirements


def test_a_wheel_for_another_platform(call):
    name, content = packages.wheel("odd", "1.0", {"odd.py": ""}, tag="py3-none-other")
    (wheel := call.new_folder() / name).write_bytes(content)
    install = ("pip", "install", "--python", sys.executable, "--target", call.new_folder())

    with pytest.raises(Uninstallable):
        call(*install, wheel)


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("/simple/dep", 500),
        ("/simple/dep", 401),
        ("/simple/dep", 403),
        ("/simple/dep", b"nonsense"),
        ("/simple/dep", ("text/html", b"<html><form>Sign in</form></html>")),
        ("dep-1.0", 404),
        ("dep-1.0", b"no zip"),
    ],
)
def test_a_faulty_index(call, index, path, fault):
    index.faults[path] = fault

    failure(Trouble, solve, call, "dep")


def test_an_unreadable_release_is_not_passed_over(call, index):
    index.add_file("dep", "dep-2.0-py3-none-any.whl", b"no zip")

    assert "dep-2.0" in str(failure(Trouble, solve, call, "dep"))


def test_a_damaged_sdist(call, index):
    index.add_file("dep", "dep-2.0.tar.gz", b"no archive")

    failure(Trouble, solve, call, "dep")


def test_a_file_with_another_hash(call, index):
    lock = solve(call, "dep").file
    path = index.listings["dep"][0]["url"]
    index.files[path] = packages.wheel("dep", "1.0", {"dep.py": "changed = True"})[1]
    sync = ("pip", "sync", "--no-cache", "--python", sys.executable, "--target", call.new_folder())

    failure(Trouble, call, *sync, lock)


def test_the_log_shows_pages_and_requests(call):
    (source := call.new_folder() / "requirements.in").write_text("dep")
    online, offline = [], []

    call("pip", "compile", "--python", sys.executable, source, log=online)
    call("pip", "compile", "--python", sys.executable, source, "--offline", log=offline)

    assert uv_output.pages(online) == uv_output.pages(offline) == {"dep"}
    assert uv_output.needed_network(online)
    assert not uv_output.needed_network(offline)


def test_interpreters_are_listed(call):
    assert pythons.installed(call)
    failure(Trouble, call, "python", "find", "--system", "cpython3.99")
