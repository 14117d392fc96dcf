"""The GitHub workflows, for any project and for this one."""

from dataclasses import dataclass

import jinja2

NAMES = ("pinned.yml", "canary.yml", "live.yml", "release.yml")


@dataclass(frozen=True)
class Facts:
    # git+URL@COMMIT, "." for the checkout itself, or None to read it from a repository variable.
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
    tags: str


def render(name: str, facts: Facts) -> str:
    # GitHub's own expressions use braces.
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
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
    return templates.get_template(f"{name}.jinja").render(facts=facts)
