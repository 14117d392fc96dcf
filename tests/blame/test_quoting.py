"""Of a changelog, the lines that bear on the error are quoted, and in doubt none."""

import textwrap

import pytest
from packaging.version import Version

from canary.blame.papers import Papers
from canary.blame.quoting import bearing_on

pytestmark = pytest.mark.pure

IMPORT = "ImportError: cannot import name '{}' from 'dep.text' (dep/text.py)".format
ATTRIBUTE = "AttributeError: 'Font' object has no attribute '{}'".format
KEYWORD = "TypeError: Client.__init__() got an unexpected keyword argument '{}'".format
REQUIRED = "TypeError: load() missing 1 required positional argument: 'reader'"


@pytest.mark.parametrize(
    ("error", "entry"),
    [
        (IMPORT("to_ascii"), "Removed to_ascii."),
        (IMPORT("escape"), "`escape` should be imported from another package."),
        (IMPORT("escape"), "`dep.text.escape()` is gone."),
        (IMPORT("to_ascii"), "Rename `to_ascii` to `as_ascii`."),
        (ATTRIBUTE("size"), "Drop `Font.size`."),
        (ATTRIBUTE("size"), "`Font` no longer has a `size`."),
        (KEYWORD("app"), "The deprecated `app` argument has been removed."),
        (REQUIRED, "`load()` now requires the `reader` argument."),
        ("ModuleNotFoundError: No module named 'dep.old'", "Remove the dep.old module."),
        ("DeprecationWarning: 'dep.text.quote' is deprecated", "Deprecate `text.quote`."),
        ("RuntimeError: `dep.float_` is gone. Use `dep.big_float`.", "Removed `dep.float_`."),
    ],
)
def test_the_entry_that_tells_of_the_change_is_quoted(error, entry):
    log = f"- Removed `other_name`.\n- {entry}\n- Removed `dep.big_float` from the docs.\n"

    assert bearing_on(error, [log]) == (entry,)


@pytest.mark.parametrize(
    ("error", "entry"),
    [
        (IMPORT("escape"), "Removed a needless escape from the docs."),
        (IMPORT("escape"), "Removed the `escape` argument."),
        (IMPORT("escape"), "Removed `dep.html.escape`."),
        (IMPORT("json"), "Removed the use of `json.loads`."),
        (IMPORT("to_ascii"), "Removed `to_ascii_fast`."),
        (IMPORT("to_ascii"), "Fixed a typo in `to_ascii`."),
        (IMPORT("to_ascii"), "`to_ascii` will be removed in 3.0."),
        (IMPORT("to_ascii"), "Removed `old_name`, use `to_ascii` instead."),
        (IMPORT("to_ascii"), "`old_name` is renamed to `to_ascii`."),
        (IMPORT("to_ascii"), "Removed `old_name`. `to_ascii` is faster."),
        (IMPORT("to_ascii"), "A guide helps you remove `to_ascii` from loops."),
        (ATTRIBUTE("size"), "Removed `Image.size`."),
        (ATTRIBUTE("size"), "Removed `size` from `Image`."),
        (KEYWORD("app"), "Removed the `app` argument of `Server`."),
        (KEYWORD("app"), "Removed the `app` module."),
        ("AttributeError: 'NoneType' object has no attribute 'to_ascii'", "Removed `to_ascii`."),
        ("AssertionError: assert 'to_ascii' == 'x'", "Removed `to_ascii`."),
        ("ValueError: the 'value' is not supported", "The `value` is no longer supported."),
        ("timed out after 12 s", "Removed a lock that timed out."),
    ],
)
def test_an_entry_that_only_shares_a_word_is_not(error, entry):
    assert bearing_on(error, [f"- {entry}\n"]) == ()


@pytest.mark.parametrize(
    ("log", "quote"),
    [
        ("### Removed\n\n* `Font.size` ([#1](https://dep.invalid/1))", "Removed: `Font.size` (#1)"),
        (
            "-   Remove old code. :pr:`1`\n\n  - :meth:`~dep.Font.size`, which\n    was slow",
            "Remove old code: `dep.Font.size`, which was slow",
        ),
        ("These are gone:\n\n- `Font.size`\n", "These are gone: `Font.size`"),
        (
            "=====  ===\nRemoved  Use\n=====  ===\n``Font.size``  ``box``\n``x``  ``Font.size``\n",
            "Removed | Use: `Font.size` | `box`",
        ),
        (
            "| Removed | Use |\n|--|--|\n| `Font.size` | `box` |",
            "Removed | Use: `Font.size` | `box`",
        ),
    ],
)
def test_an_entry_comes_with_what_introduces_it_and_without_markup(log, quote):
    assert bearing_on(ATTRIBUTE("size"), [log]) == (quote,)


def test_a_release_that_is_too_old_gets_the_line_that_added_the_name():
    log = "- Add `to_ascii`.\n- `to_ascii` has a test.\n"

    assert bearing_on(IMPORT("to_ascii"), [log], is_too_old=True) == ("Add `to_ascii`.",)


def log(heading):
    versions = ("2.1", "2.0", "2.0rc1", "1.9")
    return "".join(f"{heading.format(v)}\n\n- Removed `to_ascii` in {v}\n\n" for v in versions)


@pytest.mark.parametrize(
    "papers",
    [
        Papers({}, {"CHANGELOG.md": log("## [{}] - 2020-01-01")}),
        Papers({}, {"doc/en/changelog.rst": log("dep {}\n==========")}),
        Papers({}, {"NEWS": log("{} (2020-01-01)")}),
        Papers({}, {"CHANGES.txt": log("Version {}:")}),
        Papers({}, {"docs/versionhistory.rst": log("**{}**")}),
        Papers(
            {"description": f"# dep 2.0\n\n- Removed `to_ascii`\n\n## History\n{log('### {}')}"}, {}
        ),
        Papers(
            {},
            {
                f"docs/releasenotes/{version}.rst": f"Removed `to_ascii` in {version}"
                for version in ("2.1", "2.0", "2.0rc1", "1.9")
            },
        ),
    ],
)
def test_only_the_releases_after_the_last_good_one_up_to_the_first_bad_count(papers):
    quotes = bearing_on(IMPORT("to_ascii"), papers.changes(Version("1.9"), Version("2.0")))

    assert quotes == ("Removed `to_ascii` in 2.0", "Removed `to_ascii` in 2.0rc1")


def test_a_quote_is_short_and_code_is_never_quoted():
    log = textwrap.dedent(f"""
        ```
        Removed to_ascii in code
        ```
        - Removed `to_ascii` {"and more " * 9999}
    """)

    [quote] = bearing_on(IMPORT("to_ascii"), [log])

    assert quote.startswith("Removed `to_ascii` and more")
    assert len(quote) <= 300
