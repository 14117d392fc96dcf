"""`canary api diff` and its guide."""

import ast
import gc
from textwrap import dedent

import pytest
from markdown_it import MarkdownIt
from support import packages

from canary.api.reading import read_module

OLD = {
    "dep/__init__.py": """
        import os
        from typing import TYPE_CHECKING
        from dep._a import gone, relocated
        from dep.tools import Client, fetch, fading
        if TYPE_CHECKING:
            from dep._a import Hint
        raise SystemExit("imported")
    """,
    "dep/_a.py": "def gone(): ...\ndef relocated(x): ...\nclass Handler: ...\nclass Hint: ...",
    "dep/inner/_turns.py": "class Turn:\n    def run(self): ...",
    "dep/extra.py": "",
    "dep/tools.py": """
        LOW, HIGH = 1, 2
        def fetch(url, system=None, retries=1): ...
        def fading(): ...
        class Client:
            def close(self): ...
            def send(self, text): ...
            def _own(self): ...
    """,
}
NEW = {
    "dep/__init__.py": """
        from dep._b import relocated, Turn, run_turn
        from dep.tools import Client, fetch, fading
    """,
    "dep/_b.py": '''
        def relocated(x): ...
        def run_turn[T](turn: T):
            """Run <b>one</b> turn | @someone. And more."""
        class Turn:
            def run(self): ...
    ''',
    "dep/inner/_turns.py": "from dep._b import Turn",
    "dep/tools.py": """
        import warnings
        if warnings:
            LOW, HIGH = 1, 2
        def fetch(url, *, retries=1): ...
        def fading():
            warnings.warn("Use fetch.", DeprecationWarning)
        class Base:
            def close(self): ...
        class Client(Base):
            def send(self, text, urgent=False): ...
    """,
}
CHANGELOG = "# Changes\n\n## 2.0\n\nTimes are in seconds now.\n\n## 1.0\n\nThe first.\n"


def clean(files):
    return {name: dedent(text) for name, text in files.items()}


@pytest.fixture
def releases(index):
    del index.listings["dep"]
    index.add("dep", "1.0", files=clean(OLD), requires=["left>=1"], python=">=3.9")
    index.add("dep", "2.0", files=clean(NEW), requires=["joined"], python=">=3.12")
    index.add_file("dep", *packages.sdist("dep", "2.0", {"CHANGELOG.md": CHANGELOG}))
    return "dep==1.0", "dep==2.0"


def listed(result, *, public=True):
    changes = result.report["changes"]
    return {(c["kind"], c["path"], c["to"]) for c in changes if c["public"] is public}


def test_each_kind_of_change_is_found_and_nothing_else(api, releases):
    result = api("diff", *releases)

    assert result.code == 0
    assert listed(result) == {
        ("removed", "dep.gone", None),
        ("removed", "dep.extra", None),
        ("moved", "dep._a.relocated", "dep._b.relocated"),
        ("signature", "dep.fetch", None),
        ("signature", "dep.Client.send", None),
        ("deprecated", "dep.fading", None),
        ("added", "dep.Turn", None),
        ("added", "dep.run_turn", None),
        ("added", "dep.tools.Base", None),
    }
    assert listed(result, public=False) >= {
        ("removed", "dep._a.Handler", None),
        ("moved", "dep.inner._turns.Turn", "dep._b.Turn"),
    }
    changes = {change["path"]: change for change in result.report["changes"]}
    breaking = {path for path, c in changes.items() if c["breaking"] and c["public"]}
    assert breaking == {"dep.gone", "dep.extra", "dep.fetch"}
    assert [changes[p]["shim"] for p in ("dep.inner._turns.Turn", "dep._a.relocated")] == [1, 0]
    assert "`dep.relocated` still works" in result.output


def test_the_guide_starts_with_what_needs_action_and_keeps_package_text_as_text(
    api, releases, tmp_path
):
    api("diff", *releases, "--guide", tmp_path / "guide.md")

    guide = (tmp_path / "guide.md").read_text()
    order = ["`dep.gone`", "`system` is gone", "`>=3.12`", "Use fetch.", "run_turn", "in seconds"]
    assert sorted(order, key=guide.index) == order
    assert "The first" not in guide
    assert "<b>" not in MarkdownIt().render(guide)


def test_a_git_ref_is_compared_with_the_folder(api, app):
    app.configure()
    app.commit()
    app.git("tag", "v1.0")
    app.write({"app/__init__.py": "def reply(): ..."})

    result = api("diff", "v1.0", app.folder)

    assert listed(result) == {("removed", "app.answer", None), ("added", "app.reply", None)}


def test_a_name_that_may_be_made_at_run_time_is_no_sure_break(api, index):
    index.add("dep", "2.0", "def __getattr__(name): return load(name)")

    [change] = api("diff", "dep==1.0", "dep==2.0").report["changes"]

    assert (change["path"], change["breaking"]) == ("dep.answer", False)


@pytest.mark.parametrize(
    ("new", "code", "message"),
    [
        ("dep==9", 2, "no release matches dep==9. The newest are 3.0, 2.0"),
        ("v1.2", 2, "'v1.2' is no folder, wheel or git ref"),
        ("dep==2.0", 3, "no Python source or stub"),
        ("dep==3.0", 3, "does not have the hash that the index states"),
    ],
)
def test_what_cannot_be_compared_is_named(api, index, new, code, message):
    index.add_file("dep", *packages.wheel("dep", "2.0", {"dep.abi3.so": "binary"}))
    index.add("dep", "3.0")
    index.files[index.listings["dep"][-1]["url"]] += b"more"

    result = api("diff", "dep==1.0", new)

    assert (result.code, result.report) == (code, None)
    assert message in result.output


def test_a_thread_that_parses_meanwhile_does_not_break_the_reading():
    def parse_as_another_thread_would(*_):
        ast.literal_eval("[[1]]")

    gc.callbacks.append(parse_as_another_thread_would)
    try:
        assert read_module("dep", "x = [[[1, 2]]]\n" * 2000, is_package=False).members
    finally:
        gc.callbacks.remove(parse_as_another_thread_would)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("from dep.m import T", "if TYPE_CHECKING:\n from dep.m import T", True),
        ("class C:\n @classmethod\n def f(c): ...", "class C:\n def f(s): ...", True),
        ("class E(ValueError): ...", "class E(Exception): ...", True),
        ("class E(LookupError): ...", "class E(KeyError): ...", False),
        ("class M(p.BaseModel):\n a: int = 1", "class M(p.BaseModel):\n a: int", True),
        ("__all__ = ['f']\ndef f(): ...", "__all__ = ['f']", True),
        ("__all__ = ['f']", "__all__ = []", False),
        ("__all__ = ['f']\ndef __getattr__(n):\n if n == 'f': return 1", "__all__ = []", True),
        ("def f(__a): ...", "def f(a, /): ...", False),
        ("class C:\n def __contains__(s, a): ...", "class C:\n def __contains__(s, b): ...", False),
        ("if __name__ == '__main__':\n def demo(): ...", "", False),
    ],
)
def test_what_breaks_and_what_only_seems_to(api, index, old, new, breaks):
    for version, code in (("2.0", old), ("3.0", new)):
        index.add("dep", version, f"import pydantic as p\n{code}", files={"dep/m.py": "class T: 0"})

    changes = api("diff", "dep==2.0", "dep==3.0").report["changes"]

    assert any(change["breaking"] for change in changes) == breaks


def test_a_name_that_is_kept_only_to_warn_is_deprecated_and_not_new(api, index):
    shim = """
        def __getattr__(name):
            if name == "answer":
                warn(f"{name} is going.", DeprecationWarning)
                return len
            raise AttributeError(name)
    """
    index.add("dep", "2.0", shim)

    [change] = api("diff", "dep==1.0", "dep==2.0").report["changes"]

    assert (change["kind"], change["detail"]) == ("deprecated", "answer is going.")


@pytest.mark.parametrize(
    "code",
    [
        "",
        "from dep.m import *",
        "from dep.m import ghost",
        "from os import *",
        "def ghost(): ...\ndel ghost",
        "if TYPE_CHECKING:\n from dep.m import T as ghost",
        "def __getattr__(name): return load(name)",
    ],
)
def test_a_release_equals_itself_though_it_lists_what_it_does_not_define(api, index, code):
    listing = "__all__ = ['ghost']\n"
    index.add("dep", "2.0", listing + code, files={"dep/m.py": listing + "class T: 0"})

    assert api("diff", "dep==2.0", "dep==2.0").report["changes"] == []


@pytest.mark.parametrize("files", [{"CHANGELOG.md": ""}, {}])
def test_an_empty_changelog_says_nothing(api, index, tmp_path, files):
    index.add("dep", "2.0")
    index.add_file("dep", *packages.sdist("dep", "2.0", files))

    assert api("diff", "dep==1.0", "dep==2.0", "--guide", tmp_path / "guide.md").code == 0
    said = "has no section for this release" if files else "No changelog was found"
    assert said in (tmp_path / "guide.md").read_text()
