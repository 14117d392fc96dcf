"""`canary api check`. A line that ends in `#! TEXT` must have a finding with that text."""

import re
from textwrap import dedent

import pytest

LIBRARY = {
    "dep/__init__.py": """
        import functools, sys, warnings
        from typing_extensions import deprecated
        from dep._core import Table
        from dep.udfs import udf
        if sys.platform == "win32":
            def native(handle): ...
        else:
            def native(path, mode): ...
        for LEVEL in (1, 2): pass
        FIRST, SECOND = 1, 2

        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper

        def with_session(function):
            return lambda *args: function(object(), *args)

        @udf
        def messages(prompt, *, model, model_kwargs=None): ...
        @logged
        def connect(url): ...
        @with_session
        def query(session, text): ...
        @deprecated("Use messages().")
        def vision(): ...
        def create(name) -> Table: ...
        def loose(**options): ...
        class Old:
            def __init__(self):
                warnings.warn("Use Old.make().", DeprecationWarning)
            @classmethod
            def make(cls): ...
    """,
    "dep/_core.py": "class Table:\n    def insert(self, rows):\n        self.count = 1",
    "dep/udfs.py": """
        class Function:
            def __call__(self, *args, **kwargs): ...
        def udf(function) -> Function: ...
    """,
    "dep/media/audio.py": "def split(duration): ...",
    "dep/lazy.py": "def __getattr__(name):\n    return load(name)",
    "dep/fast.abi3.so": "binary",
}


@pytest.fixture
def check(api, app, index):
    index.add("dep", "2.0", files={name: dedent(text) for name, text in LIBRARY.items()})
    app.write({"app/__init__.py": "def greet(name): ..."})

    def run(files, *arguments):
        app.write(files)
        result = api("check", *arguments)
        found = {(f["file"], f["line"]): f["message"] for f in result.report["findings"]}
        expected = {
            (name, number): line.partition("#! ")[2]
            for name, text in files.items()
            for number, line in enumerate(dedent(text).splitlines(), start=1)
            if "#! " in line
        }
        assert found.keys() == expected.keys()
        assert not [found[at] for at, text in expected.items() if text not in found[at]]
        assert result.code == bool(expected)
        return result

    return run


def test_each_kind_of_misuse_has_its_file_and_line(check):
    script = """
        import app, dep as d
        from dep import split  #! it has dep.media.audio.split
        import dep.audio  #! it has dep.media.audio
        from dep._core import Table  #! private module of dep 2.0; use dep.Table
        d.messages("hi", model="m", system="s")  #! takes no keyword `system`
        d.messages("hi")  #! needs `model`
        d.connect("a", "b")  #! takes 1 positional argument, not 2
        d.vision()  #! deprecated in dep 2.0: Use messages().
        table = d.create("t")
        table.insert(row=1)  #! (it has `rows`)
        table.inserts([])  #! the nearest name is insert
        app.greet()  #! needs `name` in app 1.0
        d.Old()  #! deprecated in dep 2.0: Use Old.make().
        def main(text):
            if not API_KEY or isinstance(text, str):
                return
            d.connect()  #! needs `url`
    """
    check({"examples/all.py": script, "examples/bad.py": "x = 1\nreturn x  #! does not compile"})


def test_nothing_is_said_where_the_code_may_be_right(check):
    script = """
        import dep, dep.fast, dep.lazy, sys
        dep.native(1), dep.native(1, 2), dep.LEVEL, dep.SECOND
        dep.query("text"), dep.loose(anything=1), dep.messages(*sys.argv, **{})
        dep.lazy.anything, dep.fast.anything(1), dep.create("t").count
        try:
            from dep import older
        except ImportError:
            from dep import newer
        if hasattr(dep, "perhaps"):
            dep.perhaps()
        def shadowed(dep):
            dep.unknown()
        def narrowed(table: dep.Table, old: dep.Old = dep.Old.make()):
            if isinstance(table, Mine):
                table.mine()
        dep.planted = 1
        dep.planted
        dep.gone()  # canary: ignore
        type Newer = int
    """
    beside = {"scripts/dep.py": "def own(): ...", "scripts/use.py": "import dep\ndep.own()"}
    check({"examples/fine.py": script, "tests/test_misuse.py": "import dep\ndep.gone", **beside})


PAGE = """
    ```python
    import dep
    ```
    - In a list:

      ```py
      dep.connect()  #! needs `url`
      ```
    ```pycon
    >>> dep.gone  #! has no dep.gone
    >>> dep.connect()
    Traceback (most recent call last):
    ```
    ```python
    dep.messages(..., model=<your model>)
    ```
    ```python
    x = dep.connect("a"  #! does not compile
    ```
    Before:
    ```python
    dep.gone()
    ```
    <!-- canary: ignore -->
    ```python
    dep.gone()
    ```
    ```sh
    dep.gone()
    ```
"""


def test_markdown_blocks_share_their_names_however_the_page_is_saved(check, api, app):
    clean = check({"README.md": PAGE}).report
    app.write({"README.md": dedent(PAGE).replace("\n", "\r\n").encode("utf-8-sig")})
    assert api("check").report == clean

    app.write({"README.md": dedent(PAGE).encode("utf-16")})
    result = api("check")
    assert result.code == 3
    assert "README.md is not UTF-8 text" in result.output


def test_only_pages_that_are_about_the_past_are_passed_over(check):
    old = "```py\nimport dep; dep.gone\n```"
    read = ("docs/chat_history.md", "docs/exchanges.md", "examples/news-agent/README.md")
    passed_over = ("CHANGES.md", "docs/migration-guide.md", "docs/v2_upgrading.md", "blog/a.md")

    check(
        dict.fromkeys(read, old.replace("gone", "gone #! gone")) | dict.fromkeys(passed_over, old)
    )


def test_the_release_can_be_chosen_and_the_source_left_out(check, api):
    check({"app/__init__.py": "import dep\ndep.answer()  #! dep 2.0 has no dep.answer"})

    assert api("check", "--against", "dep==1.0").code == 0
    assert [api("check", "--examples", *more).code for more in ([], ["--allow-empty"])] == [3, 0]


def test_an_upstream_that_cannot_be_had_is_inconclusive(api, index):
    index.faults["/files/"] = 404

    result = api("check")

    assert (result.code, result.report["findings"]) == (3, [])
    assert "not checked against dep" in result.output


def with_rules(app, rules):
    toml = (app.folder / "pyproject.toml").read_text()
    app.write({"pyproject.toml": toml + re.sub(r"(?m)^ *-$", "[[tool.canary.api.rules]]", rules)})


def test_rules_hold_for_their_releases_and_their_kind_of_file(check, app):
    rules = """
        -
        message = "Name it."
        pattern = "$A.similarity($B)"
        constraints.B.not.kind = "keyword_argument"
        -
        message = "Not yet."
        pattern = "$A.similarity($$$)"
        when = "dep>=3"
        -
        message = "Not in a script."
        rule = { kind = "decorator", regex = "udf" }
        only-scripts = true
    """
    with_rules(app, rules)
    script = """
        import dep, tools
        @dep.udf  #! Not in a script.
        def f(column):
            column.similarity("x")  #! Name it.
            column.similarity(string="x"), "column.similarity(1)"
        print(f)
    """
    check({"examples/run.py": script, "examples/tools.py": "import dep\n@dep.udf\ndef g(): ..."})


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('message = "m"', "needs a message, and a pattern or a rule"),
        ('message = "m"\npattern = "f(("', "is not Python"),
        ('message = "m"\nrule.kind = "nonsense"', "rule 1 in [tool.canary.api]"),
        ('message = "m"\npatern = "f()"', "patern"),
    ],
)
def test_a_rule_that_could_never_match_is_refused(api, app, rule, message):
    with_rules(app, f"-\n{rule}")

    result = api("check")

    assert result.code == 2
    assert message in result.output
