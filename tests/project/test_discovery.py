"""Without settings, the tool finds what the tests need and says what it chose."""

import pytest
from support import packages
from support.index import Index
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER, stored_text

from canary._util.errors import UsageError
from canary.lanes.lane import named
from canary.lanes.planning import set_up
from canary.packages.catalog import open_catalog
from canary.project import poetry
from canary.project.project import load

BOM = b"\xef\xbb\xbf"
WORKFLOW = """
    jobs:
      lint:
        runs-on: ubuntu-latest
        steps:
          - run: pip install linter
      test:
        runs-on: ubuntu-latest
        steps:
          - run: pip install -U "helper>=1" pytest ${{ matrix.more }} dist/*.whl
          - run: pip install --upgrade-strategy eager pytest > log  # pip install more
          - run: pytest tests
"""


def toml(text):
    return {"pyproject.toml": f"{packages.BUILD_SYSTEM}{text}"}


def found(app):
    """The test requirements besides pytest, and where they came from."""
    with open_catalog(project := load(app.folder, {})) as catalog:
        setup = set_up(project, catalog, named("fresh"), None)
    return sorted(set(setup.test_requirements) - {"pytest"}), ", ".join(setup.suite.sources)


PLACES = {
    "the dependency group Test": toml(
        '[dependency-groups]\ndev = ["linter"]\nbase = ["helper>=1"]\n'
        'Test = [{ include-group = "base" }]'
    ),
    "the dependency group ci": toml('[dependency-groups]\nci = ["pytest", "helper>=1"]\nx = [1]'),
    "Poetry's group test": toml('[tool.poetry.group.test.dependencies]\nhelper = ">= 1"'),
    "Poetry's dev-dependencies": toml('[tool.poetry.dev-dependencies]\nhelper = ">=1"'),
    "PDM's group test": toml('[tool.pdm.dev-dependencies]\ntest = ["helper>=1"]'),
    "tool.uv.dev-dependencies": toml('[tool.uv]\ndev-dependencies = ["helper>=1"]'),
    "Hatch's environment test": toml('[tool.hatch.envs.test]\ndependencies = ["helper>=1"]'),
    "tox's env_run_base": toml('[tool.tox.env_run_base]\ndeps = ["helper>=1"]'),
    "Requirements-Test.TXT": {
        "Requirements-Test.TXT": BOM + b"# for tests\r\n\r\n-r more/Base.txt  # shared\r\n",
        "more/base.txt": b"helper >= 1 \\\r\n  --hash=md5:0\r\n",
    },
    "tests/requirements.txt": {"tests/requirements.txt": "helper>=1\nold; python_version < '3'"},
    "requirements-dev.txt": {"requirements-dev.txt": "helper>=1", "tox.ini": "not ini"},
    "[testenv] in tox.ini": {
        "requirements-dev.txt": "linter",
        "tox.ini": "[base]\ndeps = helper>=1\n[testenv]\ndeps =\n  pytest\n  {[base]deps}\n"
        "  old: dep<1\n  -r{toxinidir}/not-shipped.txt",
    },
    "the nox session tests": {
        "noxfile.py": "def tests(session):\n    session.install('-c', 'c.txt', 'helper>=1')"
    },
    "tests_require in setup.cfg": {"setup.cfg": "[options]\ntests_require =\n  helper>=1"},
    "tests_require in setup.py": {"setup.py": "NEED = ['helper>=1']\nsetup(tests_require=NEED)"},
    ".github/workflows/ci.yml": {".github/workflows/ci.yml": WORKFLOW},
}


@pytest.mark.parametrize("place", PLACES)
def test_test_requirements_are_found_wherever_projects_keep_them(app, place):
    app.write(PLACES[place])

    assert found(app) == (["helper>=1"], place)


def test_plugins_among_the_developers_tools_join_a_test_group_that_lacks_pytest(app):
    app.write(toml('[dependency-groups]\ntest = ["helper"]\ndev = ["linter", "pytest-mock"]'))

    assert found(app)[0] == ["helper", "pytest-mock"]


def test_what_the_tests_import_is_taken_from_wherever_it_is_declared(app):
    extras = {"all": ["pyyaml", "redis", "big"], "yaml": ["pyyaml"], "db": ["redis"], "x": ["big"]}
    app.declare(extras=extras)
    app.write(toml('[dependency-groups]\ntest = ["pytest"]\nmisc = ["helper<3", "stray", "other"]'))
    app.write({"app/redis.py": "import redis, stray"})
    app.tests("import helper, yaml\nfrom app import redis\npytest.importorskip('big')\nimport big")

    assert found(app)[0] == ["app[db,yaml]", "helper<3"]


def test_a_bound_from_elsewhere_is_not_put_on_what_users_get(app, index):
    index.add("inner", "2.0")
    index.add("dep", "2.0", requires=["inner"])
    app.write({"requirements-docs.txt": "inner<2", "requirements-min.txt": "pytest==3\nhelper==1"})
    app.tests("import helper, inner")

    assert found(app) == ([], "")


def test_a_plugin_that_only_pytests_settings_mention_is_installed(app):
    app.write(toml('[tool.pytest.ini_options]\naddopts = [\n  "--cov=app",\n  # "-n=2",\n]'))

    assert found(app)[0] == ["pytest-cov"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("^1.2.3", "x<2,>=1.2.3"),
        ("^0.0.3", "x<0.0.4,>=0.0.3"),
        ("^0", "x<1,>=0"),
        ("~1.2.3", "x<1.3,>=1.2.3"),
        ("~=1.2", "x~=1.2"),
        ("1.2.*", "x==1.2.*"),
        (">= 1 < 2", "x<2,>=1"),
        ("^6 || ^7", "x<8,>=6"),
        ({"version": "*", "extras": ["a"], "python": "<3.9"}, 'x[a]; python_version < "3.9"'),
        ({"git": "git@example.com:x.git", "tag": "v1"}, "x @ git+ssh://git@example.com/x.git@v1"),
    ],
)
def test_poetrys_notation_is_translated(tmp_path, entry, expected):
    assert list(map(str, poetry.requirements({"x": entry}, tmp_path))) == [expected]


@pytest.mark.parametrize("verb", ["get ", ""])
def test_a_mistake_in_the_test_requirements_is_named_without_its_password(app, verb):
    app.write({"requirements-test.txt": f"{verb}https://me:s3cret@example.invalid/x.zip"})

    with pytest.raises(UsageError, match=r"https://\*\*\*@example.invalid/x.zip.* 'NAME @ URL'"):
        found(app)


def test_an_application_of_poetrys_is_a_wrong_call_and_no_failed_build(app):
    app.write(toml("[tool.poetry]\npackage-mode = false"))

    result = app.run()

    assert (result.code, "holds no package to build" in result.output) == (2, True)


def test_compiled_test_requirements_do_not_hold_back_what_users_get(app, index):
    index.add("inner", "1.0")
    index.add("inner", "2.0")
    index.add("helper", "1.0")
    index.add("helper", "2.0")
    index.add("dep", "2.0", BROKEN, requires=["inner>=2"])
    app.configure("retries = 0")
    app.write({"requirements-test.txt": "dep==1.0\ninner==1.0\nhelper==1.0"})

    result = app.run("fresh")

    assert (result.code, result.versions(), result.versions("helper")) == (1, ["2.0"], ["1.0"])


def test_files_saved_on_windows_work_and_the_choices_are_printed(app, index):
    index.add("dep", "2.0", BROKEN)
    settings = f'{packages.BUILD_SYSTEM}[dependency-groups]\ntest = ["pytest"]\n'
    app.declare(before="import tomllib; tomllib.loads(Path('pyproject.toml').read_text())")
    app.write({"pyproject.toml": BOM + settings.replace("\n", "\r\n").encode()})
    app.write({"Requirements.txt": BOM + b"Dep==1.0  # frozen\r\n"})

    result = app.run("pinned")

    assert (result.code, result.versions()) == (0, ["1.0"])
    assert "test requirements: the dependency group test; lock: Requirements.txt" in result.output
    assert "byte order mark of pyproject.toml" in result.output


def test_tests_in_a_file_that_pytest_overlooks_run(app):
    (app.folder / "tests/test_app.py").unlink()
    app.write({"tests.py": TESTS_ANSWER, "testing_notes.py": "raise SystemExit"})

    assert app.run("fresh").cell["counts"] == {"passed": 1}


def test_tox_tells_which_folders_hold_no_tests_and_where_the_settings_are(app):
    tox = "[testenv]\ncommands = pytest {posargs:tests}\nsetenv =\n  WEB_SETTINGS_MODULE = s\n  X=1"
    check = (
        "import os\ndef test_it(): assert os.environ['WEB_SETTINGS_MODULE'] and not os.getenv('X')"
    )
    app.write(
        {"tox.ini": tox, "examples/test_it.py": "import absent", "more_tests/test_x.py": check}
    )

    result = app.run("fresh")

    assert (result.code, result.cell["counts"]) == (0, {"passed": 2})
    assert "pytest gets --ignore=examples" in result.output


def test_a_failure_names_the_tracked_env_file_and_the_projects_own_runner(app):
    app.configure("retries = 0")
    app.write({"tests/.env": "A=1", "tox.ini": "[testenv]\ncommands = python runtests.py"})
    app.tests("def test_it(): open('tests/.env')")
    app.git("init")
    app.git("add", "--all")
    app.write({".env": "KEY=untracked"})

    result = app.run("fresh")

    assert result.code == 1
    assert 'may hold keys: tests/.env. If the tests need one, include = ["tests/.env"]' in (
        result.output
    )
    assert "the project has `python runtests.py` in [testenv] in tox.ini" in result.output


def test_many_skips_point_to_the_extras_that_are_absent(app):
    app.declare(extras={"fast": ["speedup"], "docs": ["sphinx"], "same": ["dep"]})
    app.write(
        {"tests/test_fast.py": "import pytest\ndef test_it(): pytest.importorskip('speedup')"}
    )

    assert "these extras were not installed: fast. " in app.run("fresh").output


def test_a_build_that_asks_git_for_its_version_does_without_git(app):
    app.declare(
        before="import os; recipe['version'] = os.environ['SETUPTOOLS_SCM_PRETEND_VERSION']"
    )

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.cell["subject"]) == (0, "app 9999+no.git")


@pytest.mark.parametrize("is_sdist", [True, False])
def test_only_an_sdist_is_built_with_its_list_of_files(app, is_sdist):
    app.declare(before=f"assert Path('app.egg-info/SOURCES.txt').exists() == {is_sdist}")
    app.write({"app.egg-info/SOURCES.txt": "", **({"PKG-INFO": ""} if is_sdist else {})})

    result = app.run(
        "fresh", "--", "python", "-c", "import app, os; exit(os.path.exists('app.egg-info'))"
    )

    assert result.code == 0


@pytest.mark.parametrize("pins", ["dep>=1", "sphinx==1.0", "dep==0.5"])
def test_a_requirements_file_that_is_no_lock_is_not_taken_for_one(app, pins):
    app.write({"requirements.txt": pins})

    result = app.run(*QUICKLY)

    assert (result.code, [cell["lane"] for cell in result.cells]) == (0, ["fresh", "latest"])


@pytest.mark.parametrize(
    ("source", "version"),
    [
        ('[[tool.poetry.source]]\nname = "my-own"\nurl = "{url}"', "3.0"),
        ('[[tool.poetry.source]]\nname = "my-own"\nurl = "{url}"\npriority = "explicit"', "1.0"),
        (
            '[[tool.pdm.source]]\nname = "own"\nurl = "{url}"\nusername = "me"\n'
            'password = "${{POETRY_HTTP_BASIC_MY_OWN_PASSWORD}}"',
            "3.0",
        ),
    ],
    ids=["poetry-primary", "poetry-explicit", "pdm"],
)
def test_a_private_source_of_poetry_or_pdm_is_asked_and_its_password_stays_out(
    app, cache, monkeypatch, request, source, version
):
    private = Index()
    request.addfinalizer(private.close)
    private.as_html, private.login = True, "me:s3cret/p@ss"
    private.add("inhouse", "1.0")
    private.add("dep", "3.0", GOOD)
    monkeypatch.setenv("POETRY_HTTP_BASIC_MY_OWN_USERNAME", "me")
    monkeypatch.setenv("POETRY_HTTP_BASIC_MY_OWN_PASSWORD", "s3cret/p@ss")
    app.declare("dep", "inhouse")
    app.write(toml(source.format(url=private.url)))

    working = app.run("latest", *QUICKLY)
    private.faults["/files/"] = private.faults["/simple/"] = 500
    failing = app.run("fresh", "matrix", *QUICKLY)

    assert (working.code, working.versions(), failing.code) == (0, [version], 3)
    assert "s3cret" not in stored_text(cache) + working.output + failing.output
