"""A wrong call or configuration gets status 2, and a message with the cause and the fix."""

import pytest
from support.library import QUICKLY


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lastest", "'lastest' is unknown. Did you mean 'latest'?"),
        ("--pyton 3.12", "there is no option --pyton"),
        ("--python three", "--python: expected a version such as 3.12"),
        ("--python 3.7", "cells need Python 3.8 or newer"),
        ("--python /no/python", "/no/python is not a Python 3 interpreter"),
        ("--as-of 01/02/2024", "--as-of: expected a date such as 2025-06-30"),
        ("--jobs 0", "--jobs: expected a whole number of 1 or more"),
        ("--timeout nan", "--timeout: expected seconds"),
        ("--with dep=1.0", "'dep=1.0' is not a requirement. Write NAME, NAME==VERSION"),
        ("fresh --with dep==1.7", "no release matches 'dep==1.7'. dep has 1.0."),
        ("fresh --subject dep==7", "no release matches 'dep==7'. dep has 1.0."),
        ("fresh --subject dpe", "the index has no package 'dpe'"),
        ("--subject ./nowhere", "holds no package to build"),
        ("fresh --upstream depp", "does not depend on 'depp'. Did you mean 'dep'?"),
        ("--upstream dep==1.0", "Choose releases with `versions`"),
        ("matrix --versions =>1", "--versions: expected a specifier such as"),
        ("matrix --versions 9.9", "no release of dep matches '==9.9'. It has 1.0."),
        ("fresh --versions 1.0", "canary run matrix"),
        ("pinned --lock nothing.txt", "nothing.txt does not exist"),
        ("--subject ~nobody-at-all/x", "holds no package to build"),
        ("fresh --upstream dep@git+file:///x", "is for the latest lane"),
        ("--with git+https://me:password@localhost/x", "https://***@localhost/x"),
        ("-- -k fast", "Options for pytest go in pytest-args"),
    ],
)
def test_a_wrong_call(app, arguments, message):
    result = app.run(*arguments.split())

    assert result.code == 2
    assert message in result.output


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("upstreams = []", "[tool.canary] has no key 'upstreams'. Did you mean 'upstream'?"),
        ("pytest_args = []", "Did you mean 'pytest-args'?"),
        ("[tool.canary.matirx]", "Did you mean 'matrix'?"),
        ("[tool.canary.matrix]\njobs = 1", "It belongs under [tool.canary]."),
        ("[tool.canary.release]\nsmoke = 1", "smoke in [tool.canary.release]"),
        ("matrix = true", "tool.canary.matrix must be a table"),
        ("python = [3.10]", 'put the version in quotes, as in "3.10"'),
        ('pre = "yes"', "pre in [tool.canary]: expected true or false"),
        ('extras = ["fats"]', "app 1.0 has no extra 'fats'. Did you mean 'fast'?"),
        ('groups = ["qa"]', "no dependency group 'qa'"),
        ('include = ["../secrets"]', "must be a path inside the project"),
        ('env = ["KEY"]\nsecrets = ["KEY"]', "env would pass the secret KEY to the pinned lane"),
        ('include = ["data/**.json"]', "** must stand alone"),
        ('allow-hosts = ["http://localhost:80"]', "without scheme or port"),
        ('[tool.canary.latest]\nversions = "1"', "belongs under [tool.canary.matrix]"),
        ('known = [{ package = "dep" }]', "expected entries such as"),
        ("timeout = ", "is not valid TOML"),
    ],
)
def test_a_wrong_setting(app, settings, message):
    app.declare(extras={"fast": []})
    app.configure(settings)
    app.report.write_text('{"status": "green"}')

    result = app.run("fresh")

    assert (result.code, result.report) == (2, None)
    assert message in result.output


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"dep>=1", "does not pin 'dep>=1'"),
        (b"dep===abc", "does not pin"),
        (b"dep==1.0\nDep==2.0", "pins dep twice"),
        (b"dep 1.0", "'dep 1.0' is not a requirement"),
        (b"-r requirements.lock", "includes itself"),
        ("dep==1.0".encode("utf-16"), "is not UTF-8 text"),
    ],
)
def test_a_wrong_lock(app, content, message):
    app.write({"requirements.lock": content})

    result = app.run("pinned")

    assert result.code == 2
    assert message in result.output


def test_a_flag_beats_the_lanes_table_which_beats_the_main_one(app, index):
    for version, date in (("2.0", "2022-01-01"), ("3.0", "2023-01-01")):
        index.add("dep", version, "def answer(): return 42", date=date)
    app.configure("as-of = 2020-06-01", "[tool.canary.latest]\nas-of = 2022-06-01")
    pyproject = app.folder / "pyproject.toml"
    pyproject.write_bytes(pyproject.read_bytes().replace(b"\n", b"\r\n"))

    assert app.run("fresh", "latest", *QUICKLY).versions() == ["1.0", "2.0"]
    assert app.run("--as-of", "2024-01-01", "latest", *QUICKLY).versions() == ["3.0"]
