"""A name that belongs to a private index is never taken from the public one."""

import contextlib
import subprocess

import pytest
import uv
from support import packages
from support.index import Index
from support.library import BROKEN, GOOD, QUICKLY, stored_text

PROJECT = '[project]\nname = "app"\nversion = "1.0"\ndependencies = ["dep>=1"]\n'
UV = '[[tool.uv.index]]\nname = "own"\nurl = "URL"\nexplicit = true\n[tool.uv.sources]\n'
POETRY = '[[tool.poetry.source]]\nname = "own"\nurl = "URL"\n'
EXPLICIT = f'{POETRY}priority = "explicit"\n'
PDM = '[[tool.pdm.source]]\nname = "own"\nurl = "URL"\n'
PDM_PUBLIC = (
    "[tool.pdm.resolution]\nrespect-source-order = true\n"
    '[[tool.pdm.source]]\nname = "pypi"\nurl = "PUBLIC"\n'
)
FROM_OWN = 'dep = { version = "*", source = "own" }'
LOCKED = 'name = "dep"\nversion = "1.0"\n'
BINDINGS = {
    "uv": {"": UV + 'Dep = { index = "own" }'},
    "uv-markers": {"": UV + 'dep = [{ index = "own", marker = "sys_platform != \'nowhere\'" }]'},
    "poetry": {"": f"{EXPLICIT}[tool.poetry.dependencies]\n{FROM_OWN}"},
    "poetry-group": {"": f"{EXPLICIT}[tool.poetry.group.more.dependencies]\n{FROM_OWN}"},
    "poetry-primary": {"": POETRY},
    "poetry-lock": {
        "poetry.lock": f'[[package]]\n{LOCKED}[package.source]\ntype = "legacy"\nurl = "URL"'
    },
    "pylock": {"pylock.toml": f'[[packages]]\n{LOCKED}index = "URL"'},
    "pdm-include": {"": f'{PDM_PUBLIC}{PDM}include_packages = ["de*"]'},
    "pdm-exclude": {"": f'{PDM_PUBLIC}exclude_packages = ["dep"]\n{PDM}'},
    "index-url": {"requirements.txt": "-r in/more.txt\ndep>=1", "in/more.txt": "-i URL"},
}


@pytest.fixture
def own(index):
    """It has dep 1.0 and 1.1, which work. The public index has a stranger's 1.0 and 9.0."""
    private = Index()
    for version in ("1.0", "1.1"):
        private.add("dep", version, GOOD)
    index.listings["dep"].clear()
    for version in ("1.0", "9.0"):
        index.add("dep", version, BROKEN)
    yield private
    private.close()


@pytest.fixture
def bind(app, index, own):
    def bind(files):
        for name, template in files.items():
            text = template.replace("URL", own.url).replace("PUBLIC", index.url)
            app.write({name: text}) if name else app.configure(more=text)

    return bind


def public_requests(index):
    return [path for path in index.asked if "/dep" in path]


@pytest.mark.parametrize("files", BINDINGS.values(), ids=BINDINGS)
def test_a_binding_holds_even_where_its_index_lacks_the_name(app, index, own, bind, files):
    bind(files)

    served = app.run("fresh", "matrix", *QUICKLY)
    del own.listings["dep"]
    lacking = app.run("fresh", *QUICKLY)

    assert (served.code, served.versions()) == (0, ["1.1", "1.0", "1.1"])
    assert lacking.code != 0
    assert public_requests(index) == []


@pytest.mark.parametrize("kind", ["poetry-lock", "pylock"])
def test_pinned_follows_a_lock_to_its_index(app, bind, kind):
    bind(BINDINGS[kind])

    result = app.run("pinned", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0"])


def test_a_uv_lock_binds_every_lane(app, own):
    app.configure(more=PROJECT)
    lock = [uv.find_uv_bin(), "lock", "--default-index", own.url]
    subprocess.run(lock, cwd=app.folder, check=True, capture_output=True)

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.1"])


def test_a_binding_holds_for_indirect_dependencies_and_for_builds(app, index, bind):
    needs_dep = packages.source_tree(
        "middle", "1.0", packages.metadata(["dep"]), before="import dep"
    )
    needs_dep["pyproject.toml"] = needs_dep["pyproject.toml"].replace("[]", '["dep"]')
    index.add_file("middle", *packages.sdist("middle", "1.0", needs_dep))
    app.declare("middle")
    bind(BINDINGS["uv"])

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.versions(), public_requests(index)) == (0, ["1.1"], [])


@pytest.mark.parametrize("fault", [401, 404, 503, ("text/html", b"Sign in")])
def test_a_bound_index_in_trouble_is_inconclusive_and_named(app, index, own, bind, fault):
    bind(BINDINGS["poetry"])
    own.faults["/simple/dep"] = fault

    result = app.run("fresh", *QUICKLY)

    assert (result.code, public_requests(index)) == (3, [])
    assert own.url in result.output


def test_a_binding_holds_with_a_login_and_the_best_match_of_all_indexes(
    app, index, own, bind, cache, monkeypatch
):
    own.login = "me:s3cret-password"
    monkeypatch.setenv("POETRY_HTTP_BASIC_OWN_USERNAME", "me")
    monkeypatch.setenv("POETRY_HTTP_BASIC_OWN_PASSWORD", "s3cret-password")
    monkeypatch.setenv("UV_INDEX_STRATEGY", "unsafe-best-match")
    bind(BINDINGS["poetry"])

    result = app.run("latest")

    assert (result.code, result.versions(), public_requests(index)) == (0, ["1.1"], [])
    assert "s3cret-password" not in result.output + stored_text(cache)


def test_a_binding_for_another_platform_does_not_hold(app, bind):
    bind({"": UV + 'dep = [{ index = "own", marker = "sys_platform == \'nowhere\'" }]'})

    assert app.run("fresh", *QUICKLY).versions() == ["9.0"]


def test_a_source_that_is_not_declared_is_a_mistake(app, bind):
    bind({"": f"[tool.poetry.dependencies]\n{FROM_OWN}"})

    result = app.run("fresh", *QUICKLY)

    assert result.code == 2
    assert "dep is to come from 'own'" in result.output


@pytest.mark.parametrize("files", [{"": PDM}, {"requirements.txt": "--extra-index-url=URL\ndep"}])
def test_a_further_index_is_asked_before_the_public_one(app, bind, files):
    bind(files)

    assert app.run("fresh", *QUICKLY).versions() == ["1.1"]


def test_a_lock_without_an_index_takes_only_its_links(app, own):
    app.write({f"wheels/{path.rpartition('/')[2]}": file for path, file in own.files.items()})
    app.lock("--no-index --find-links wheels", "dep==1.0")

    result = app.run("pinned", "fresh", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0", "1.1"])


@pytest.mark.parametrize("place", ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "user", "chosen"])
def test_the_index_of_pip_is_asked_unless_uv_has_one(app, index, own, tmp_path, monkeypatch, place):
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    if place.startswith("PIP_"):
        monkeypatch.setenv(place, own.url)
    else:
        file = tmp_path / ("config/pip/pip.conf" if place == "user" else "pip.ini")
        file.parent.mkdir(parents=True, exist_ok=True)
        # The empty folder stands in for whatever this machine's own file adds.
        others = f"extra-index-url = {own.url}\nfind-links = {tmp_path / 'none'}"
        file.write_text(
            f"[global]\nindex-url = {index.url}\n[install]\nindex_url={own.url}\n{others}"
        )
        monkeypatch.delenv("PIP_INDEX_URL")
        monkeypatch.setenv("PIP_CONFIG_FILE", "" if place == "user" else str(file))

    with_uv = app.run("fresh", *QUICKLY)
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    without = app.run("fresh", "latest", *QUICKLY)

    assert (with_uv.versions(), without.versions()) == (["9.0"], ["1.1", "1.1"])


def test_a_binding_holds_behind_a_proxy(app, index, own, bind, monkeypatch):
    for server in (index, own):
        server.url = server.url.replace("127.0.0.1", "localhost")
    proxy = Index()
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/simple"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "localhost")
    bind(BINDINGS["uv"])

    with contextlib.closing(proxy):
        result = app.run("fresh", *QUICKLY)

    assert (result.versions(), proxy.asked) == (["1.1"], [])


@pytest.mark.parametrize("fault", [403, ("text/html", b"Sign in")])
def test_a_further_index_in_trouble_does_not_give_way(app, index, own, bind, fault):
    bind({"": PDM})
    own.faults["/simple/dep"] = fault

    assert (app.run("fresh", *QUICKLY).code, public_requests(index)) == (3, [])


def test_a_member_has_the_bindings_of_its_workspace(app, own):
    root = f'[tool.uv.workspace]\nmembers = ["my*"]\n{UV}dep = {{ index = "own" }}'
    app.write({"../pyproject.toml": root.replace("URL", own.url)})
    app.configure(more=PROJECT)

    assert app.run("fresh", *QUICKLY).versions() == ["1.1"]


def test_a_new_public_release_is_seen_beside_a_binding(app, index, bind):
    index.headers["Cache-Control"] = "max-age=600"
    index.add("other", "1.0")
    app.declare("dep", "other")
    bind(BINDINGS["uv"])
    app.run("fresh", *QUICKLY)
    index.add("other", "2.0")

    assert app.run("fresh", *QUICKLY).versions("other") == ["2.0"]


PRIVATE = {
    "production": {"requirements/production.txt": "-i URL\ndep"},
    "another purpose": {"requirements-gpu.txt": "--extra-index-url URL\ndep"},
    "pdm.toml": {"pdm.toml": '[pypi]\nurl = "URL"'},
    "pdm.lock": {
        "pdm.lock": '[metadata]\nstrategy = ["static_urls"]\nlock_version = "4.5.0"\n'
        '[[package]]\nname = "dep"\nversion = "1.0"\nfiles = [{url = "FILE", hash = "sha256:HASH"}]'
    },
    "pylock without index": {
        "pylock.toml": 'lock-version = "1.0"\ncreated-by = "pip"\n[[packages]]\nname = "dep"\n'
        'version = "1.0"\nwheels = [{url = "FILE", hashes = {sha256 = "HASH"}}]'
    },
}


@pytest.mark.parametrize("files", PRIVATE.values(), ids=PRIVATE)
def test_a_private_name_is_not_asked_of_the_public_index(app, index, own, bind, files):
    file = own.listings["dep"][0]
    url, digest = own.url.removesuffix("/simple") + file["url"], file["hashes"]["sha256"]
    bind({name: text.replace("FILE", url).replace("HASH", digest) for name, text in files.items()})

    result = app.run("fresh", *QUICKLY)

    # This index does not list the folder of its files.
    assert result.code == (3 if "FILE" in str(files) else 0)
    assert public_requests(index) == []


def test_a_lock_whose_files_are_on_a_mirror_binds_nothing(app, index):
    mirrored = f"https://mirror.invalid/packages/ab/cd/{'e' * 60}/dep-1.0-py3-none-any.whl"
    app.write({"pdm.lock": PRIVATE["pdm.lock"]["pdm.lock"].replace("FILE", mirrored)})

    assert app.run("fresh", *QUICKLY).code == 0
