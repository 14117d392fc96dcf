import tomllib

import pytest
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER

PYPROJECT = """\
[project]
name = "app"
version = "1.0"
dependencies = [
    'Dep[x] >= 0.8 ; python_version > "3"',  # keep this
    "dep<0.1; python_version < '3'",
]
optional-dependencies.fast = ["speedup~=1.0"]
"""


def bounds(app, *arguments):
    result = app.run(*arguments, verb="bounds")
    return result, {found["package"]: found for found in result.report["bounds"]}


def test_false_floor_missing_cap_bad_release_and_needless_cap_are_found_and_written(app, index):
    for version in ("0.8", "0.9", "1.1", "2.0"):
        index.add("dep", version, BROKEN)
    index.add("dep", "1.2", GOOD)
    index.add("speedup", "1.0")
    index.add("speedup", "2.0")
    app.declare("dep>=0.8", extras={"fast": ["speedup~=1.0"]})
    app.configure("retries = 0", PYPROJECT)
    path = app.folder / "pyproject.toml"
    path.write_bytes(before := path.read_bytes().replace(b"\n", b"\r\n"))
    app.lock("dep==1.0")
    code = "import app; app.answer()\ntry: import speedup\nexcept ImportError: pass"

    result, found = bounds(app, "--write", "--", "python", "-c", code)

    assert result.code == 1
    assert (found["dep"]["oldest"], found["dep"]["newest"]) == ("1.0", "1.2")
    assert found["dep"]["findings"] == [
        "the floor is false: 0.9 fails, and 1.0 is the oldest that works",
        "a cap is missing: 2.0 fails, and 1.2 is the newest that works",
        "bad in between: 1.1",
    ]
    assert found["speedup"]["findings"] == ["the cap is needless: 2.0 works"]
    after = before.replace(b">= 0.8", b">= 1.0,!= 1.1,< 2.0").replace(b"~=1.0", b">=1.0")
    assert path.read_bytes() == after


def test_true_bounds_are_green_and_say_what_ran_and_what_was_inferred(app, index):
    for minor in range(1, 20):
        index.add("dep", f"1.{minor}", GOOD)
    index.add("dep", "2.0", BROKEN)
    app.declare("dep>=1,<2")
    app.configure("sample = 3")

    result, found = bounds(app, *QUICKLY)

    assert (result.code, found["dep"]["suggested"]) == (0, None)
    works = found["dep"]["stretches"][0]
    assert (works["ran"], len(works["inferred"])) == (["1.0", "1.9", "1.19"], 17)


def test_an_old_release_is_not_faulted_for_todays_dependencies(app, index):
    index.add("inner", "1.0", GOOD, date="2019-01-01")
    index.add("inner", "2.0", date="2022-01-01")
    index.add("dep", "0.9", "from inner import answer", requires=["inner"], date="2019-06-01")
    app.declare("dep>=0.9")

    assert bounds(app, *QUICKLY)[0].code == 0


@pytest.mark.parametrize("doubt", ["never import it", "gave no answer"])
def test_what_cannot_be_told_is_inconclusive(app, index, doubt):
    index.add("unused", "1.0")
    index.add("dep", "0.9", GOOD, requires=["absent"])
    app.declare("dep>=0.9", "unused")

    result, _ = bounds(app, "--upstream", "unused" if "import" in doubt else "dep", *QUICKLY)

    assert (result.code, doubt in result.output) == (3, True)


def declare(app, *requires, **extras):
    app.declare(*requires, extras=extras)
    lines = ['name = "app"', 'version = "1.0"', f"dependencies = {list(requires)}"]
    lines += [f"optional-dependencies.{extra} = {own}" for extra, own in extras.items()]
    app.configure("retries = 0", "\n".join(["[project]", *lines]))


def written(app):
    return tomllib.loads((app.folder / "pyproject.toml").read_text())["project"]


def test_a_release_that_passes_more_tests_sets_the_standard(app, index):
    index.add("dep", "0.8", BROKEN)
    index.add("dep", "1.1", GOOD + "\nother = 1")
    index.add("dep", "2.0", GOOD)
    app.tests(TESTS_ANSWER + "import dep\ndef test_other(): dep.other")
    declare(app, "dep>=0.8,<3")

    bounds(app, "--write")

    assert written(app)["dependencies"] == ["dep>=1.1,<2.0"]


@pytest.mark.parametrize("newest", [{"python": ">=3.99"}, {"requires": ["absent"]}])
def test_a_cap_is_not_raised_past_what_gave_an_answer(app, index, newest):
    index.add("dep", "2.0", GOOD)
    index.add("dep", "3.0", BROKEN, **newest)
    declare(app, "dep>=1,<2")

    bounds(app, "--write", *QUICKLY)

    assert written(app)["dependencies"] == ["dep>=1,<3.0"]


def test_caps_stay_on_releases_that_fail_only_together(app, index):
    for name, version in (("dep", "2.0"), ("second", "1.0"), ("second", "2.0")):
        index.add(name, version, GOOD)
    declare(app, "dep<2", "second<2")
    code = "import app, dep, second; assert '1.0' in (dep.__version__, second.__version__)"

    result, _ = bounds(app, "--write", "--", "python", "-c", code)

    assert "dep 2.0, second 2.0 fail together" in result.output
    assert written(app)["dependencies"] == ["dep<2", "second<2"]


def test_another_extras_bounds_are_left_alone(app, index):
    index.add("speedup", "1.0")
    index.add("speedup", "2.0")
    declare(app, "dep", fast=["speedup>=1,<2"], docs=["speedup==2"])

    bounds(app, "--write", "--upstream", "speedup", "--", "python", "-c", "import app, speedup")

    assert written(app)["optional-dependencies"] == {"fast": ["speedup>=1"], "docs": ["speedup==2"]}


@pytest.mark.parametrize(
    "odd",
    [{"code": BROKEN}, {"requires": ["absent"]}, {"python": ">=3.99"}, {"date": "2024-01-01"}],
    ids=["broken", "uninstallable", "for another Python", "after the date"],
)
def test_only_releases_that_were_seen_to_work_are_newly_admitted(app, index, odd):
    for minor in range(5):
        index.add("dep", f"2.{minor}", **{"code": GOOD, **(odd if minor == 2 else {})})
    declare(app, "dep>=1,<2")

    result, found = bounds(app, "--write", "--as-of", "2023-01-01", *QUICKLY)

    assert (result.code, found["dep"]["suggested"]) == (0, ">=1,!=2.2")
    assert written(app)["dependencies"] == ["dep>=1,!=2.2"]
    assert not any(stretch["inferred"] for stretch in found["dep"]["stretches"])


def test_a_look_at_the_past_does_not_admit_what_came_later(app, index):
    index.add("dep", "2.0", GOOD)
    index.add("dep", "3.0", BROKEN, date="2024-01-01")
    declare(app, "dep>=1,<2")

    _, found = bounds(app, "--as-of", "2023-01-01", *QUICKLY)

    assert found["dep"]["suggested"] == ">=1,<3.0"
