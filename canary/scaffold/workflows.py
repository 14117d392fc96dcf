"""The GitHub workflows, for any project and for this one."""

import json
from dataclasses import dataclass
from functools import partial

import jinja2

KINDS = ("pinned", "canary", "live", "release")
# Every job installs the tool with this action, which holds the pin.
ACTION = ".github/actions/canary/action.yml"


@dataclass(frozen=True, kw_only=True)
class Facts:
    # git+URL@COMMIT, "." for the checkout itself, or None while there is none for a runner.
    source: str | None
    # The folders, from the top of the repository, of the tests and of the package.
    project: str
    package: str
    python: str
    # The oldest and the newest that the package supports.
    release_pythons: tuple[str, ...]
    pull_request_lane: str
    nightly_lanes: tuple[str, ...]
    secrets: tuple[str, ...]
    tags: tuple[str, ...]
    has_lfs: bool = False
    has_submodules: bool = False
    # Sets the files, groups and caches of a repository's further packages apart.
    suffix: str = ""
    nightly_file: str = "canary.yml"


def render(name: str, facts: Facts, release: str = "") -> str:
    """Render a template of today, or one of an earlier `release`."""
    # GitHub's own expressions use braces.
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, f"templates/{release}"),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<=",
        variable_end_string="=>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["quoted"] = partial(json.dumps, ensure_ascii=False)
    return templates.get_template(f"{name}.jinja").render(facts=facts)
