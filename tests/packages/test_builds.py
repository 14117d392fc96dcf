"""Dependencies that have no wheel."""

import datetime as dt
import socket
import subprocess

import pytest
import uv
from support import packages
from support.library import GOOD, QUICKLY, Library

BREAKS = "raise SystemExit('the tool has changed')"
# With this, uv resolves without building.
PKG_INFO = "Metadata-Version: 2.2\nName: {}\nVersion: 2.0\n"


def source(name="dep", before="import tool", *, static=True, **recipe):
    files = {f"{name}/__init__.py": GOOD, **({"PKG-INFO": PKG_INFO.format(name)} if static else {})}
    return {**files, **packages.source_tree(name, "2.0", before=before, **recipe)}


def publish(index, files, name="dep", **listing):
    index.add_file(name, *packages.sdist(name, "2.0", files), **listing)


@pytest.fixture(autouse=True)
def tool(index, tmp_path, monkeypatch):
    """A build requirement that works, and an index that lets uv keep whatever it can."""
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    index.headers["Cache-Control"] = "max-age=600"
    index.add("tool", "1.0")


def declared(index, app):
    publish(index, source(built_with=["tool"]))


def asked_for_by_the_backend(index, app):
    publish(index, source(asks_for=["tool"], static=False))


def by_default(index, app):
    legacy = "import sys; sys.path.insert(0, '.'); import backend as __legacy__"
    index.add("setuptools", "70", requires=["tool"], files={"setuptools/build_meta.py": legacy})
    publish(index, {name: text for name, text in source().items() if name != "pyproject.toml"})


def by_a_build_requirement_without_a_wheel(index, app):
    publish(index, source("inner", built_with=["tool"]), "inner")
    publish(index, source(before="import inner", built_with=["inner"]))


def by_an_archive(index, app):
    publish(index, source(built_with=["tool"]))
    app.declare(f"dep @ {index.url.removesuffix('/simple')}{index.listings['dep'][-1]['url']}")


def by_a_commit(index, app):
    repository = Library(app.folder.with_name("repository"))
    repository.write({f"inner/{name}": text for name, text in source(built_with=["tool"]).items()})
    repository.commit()
    app.declare(f"dep @ git+{repository.folder.as_uri()}#subdirectory=inner")


@pytest.mark.parametrize(
    "needed",
    [
        declared,
        asked_for_by_the_backend,
        by_default,
        by_a_build_requirement_without_a_wheel,
        by_an_archive,
        by_a_commit,
    ],
)
def test_a_build_requirement_that_breaks_a_build_is_red_after_a_green_night(app, index, needed):
    needed(index, app)

    before = app.run("fresh", *QUICKLY)
    index.add("tool", "2.0", BREAKS)
    after = app.run("fresh", *QUICKLY)

    assert (before.code, after.code, after.verdicts) == (0, 1, ["uninstallable"])
    assert "the tool has changed" in after.output


def test_no_stored_pass_or_environment_hides_what_a_new_build_requirement_builds(app, index):
    rewrite = "import tool; Path('dep/__init__.py').write_text(f'answer = lambda: {tool.N}')"
    index.add("tool", "1.1", "N = 42")
    publish(index, source(before=rewrite, built_with=["tool"]))

    before = app.run("fresh", *QUICKLY)
    index.add("tool", "2.0", "N = 0")

    assert (before.code, app.run("fresh", *QUICKLY).code) == (0, 1)


def test_a_published_subject_is_built_with_todays_build_requirements(app, index):
    publish(index, source("app", built_with=["tool"]), "app")
    arguments = ("fresh", "--subject", "app==2.0", *QUICKLY)

    before = app.run(*arguments)
    index.add("tool", "2.0", BREAKS)

    assert (before.code, app.run(*arguments).code) == (0, 1)


def test_a_source_is_built_once_unless_no_cache_asks_again(app, index, tmp_path):
    tally = tmp_path / "tally"
    publish(index, source(before=f"open({str(tally)!r}, 'a').write('x')", built_with=["tool"]))

    codes = [app.run("fresh", *QUICKLY).code]
    app.write({"app/more.py": ""})
    codes.append(app.run("fresh", *QUICKLY).code)
    once = tally.read_text()
    codes.append(app.run("fresh", "--no-cache", *QUICKLY).code)

    assert (codes, once, tally.read_text()) == ([0, 0, 0], "x", "xx")


@pytest.mark.parametrize("static", [True, False])
def test_a_date_reaches_the_build_of_a_dependency_and_not_the_subjects(app, index, static):
    publish(index, source(built_with=["tool"], static=static))
    index.add("tool", "2.0", BREAKS, date="2022-01-01")
    index.add("modern", "1.0", date="2022-01-01")
    app.write(packages.source_tree("app", "1.0", packages.metadata(["dep"]), ["modern"]))

    codes = [app.run("fresh", "--as-of", f"{year}-06-01", *QUICKLY).code for year in (2021, 2022)]

    assert codes == [0, 1]


def test_a_build_requirement_of_today_builds_nothing_that_meets_a_key(app, index, monkeypatch):
    monkeypatch.setenv("API_KEY", "a-key-for-this-test")
    publish(index, source(built_with=["tool"]))
    index.add("tool", "2.0", BREAKS, date=dt.date.today() - dt.timedelta(days=2))
    app.configure(more='[tool.canary.live]\nsecrets = ["API_KEY"]')
    app.lock("dep==2.0")

    assert [app.run(lane, *QUICKLY).code for lane in ("live", "pinned")] == [0, 1]


def test_run_and_blame_agree_on_a_release_that_does_not_build(app, index):
    index.add("dep", "2.0", GOOD, build=BREAKS)

    run = app.run("fresh", "--as-of", "2021-01-01", *QUICKLY)
    blame = app.run("--bad", "2021-01-01", *QUICKLY, verb="blame")

    assert (run.code, run.verdicts) == (blame.code, blame.verdicts) == (1, ["uninstallable"])


@pytest.fixture
def download():
    """Code that fetches from a port on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        opener = "urllib.request.build_opener(urllib.request.ProxyHandler({}))"
        yield f"import urllib.request; {opener}.open({address!r})"


@pytest.mark.parametrize("static", [True, False])
def test_a_build_that_cannot_reach_the_network_is_inconclusive(app, index, download, static):
    publish(index, source(before=download, static=static))

    result = app.run("fresh", *QUICKLY)

    assert result.report["status"] == "inconclusive"
    assert "Connection refused" in result.output


def test_so_is_the_subjects_own(app, download):
    app.declare(before=download)

    assert app.run("fresh", *QUICKLY).report["status"] == "inconclusive"


def test_a_build_that_gets_over_a_failed_download_and_then_breaks_is_red(app, index, download):
    code = f"try: {download}\nexcept OSError as e: print(e, flush=True)\nraise TypeError('broken')"
    publish(index, source(before=code))

    assert app.run("fresh", *QUICKLY).code == 1


@pytest.mark.parametrize("path", ["/simple/tool", "tool-1.0", "dep-2.0"])
def test_a_build_that_the_index_fails_to_supply_is_inconclusive(app, index, path):
    publish(index, source(built_with=["tool"]))
    index.faults[path] = 503

    assert app.run("fresh", *QUICKLY).report["status"] == "inconclusive"


def test_an_sdist_is_fetched_with_the_login_of_its_index(app, index, monkeypatch):
    publish(index, source(built_with=["tool"]))
    index.login = "someone:a-long-password"
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("://", f"://{index.login}@"))

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["2.0"])


def test_or_with_a_login_that_only_uv_knows(app, index, monkeypatch, tmp_path):
    publish(index, source(built_with=["tool"]))
    app.lock("dep==2.0")
    index.login = "someone:a-long-password"
    monkeypatch.setenv("UV_CREDENTIALS_DIR", str(tmp_path / "logins"))
    login = ["--username", "someone", "--password", "a-long-password"]
    subprocess.run([uv.find_uv_bin(), "auth", "login", index.url, *login], check=True)

    before = app.run("pinned", *QUICKLY)
    index.add("tool", "2.0", BREAKS)

    assert (before.code, app.run("pinned", *QUICKLY).code) == (0, 1)
