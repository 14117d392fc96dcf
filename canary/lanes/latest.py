"""The newest upstreams, past the subject's own bounds."""

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from canary.lanes.lane import Basis, Choice, Lane, Plan
from canary.lanes.listings import listings, matching_releases
from canary.model.cell import Setup
from canary.model.findings import Code, Finding
from canary.model.pins import Request, name_of
from canary.model.requests import admitting
from canary.packages.catalog import Catalog
from canary.project.project import Project


def _plan(project: Project, catalog: Catalog, setup: Setup) -> Plan:
    settings, plan = setup.settings, Plan()
    from_url = {name_of(text): text for text in settings.upstream if Requirement(text).url}
    lifted = [line for name in from_url for line in setup.unbounded(name)]
    wanted = {}
    from_index = [name for name in setup.upstreams if name not in from_url]
    for name, releases in listings(catalog, setup, from_index).items():
        releases = matching_releases(releases, SpecifierSet(), settings.pre)
        releases = [release for release in releases if not release.yanked]
        usable = [release for release in releases if not release.refuses(setup.python)]
        if not usable:
            continue
        if usable[-1] is not releases[-1]:
            message = (
                f"Python {setup.python.minor} holds {name} back at {usable[-1].version}: "
                f"{releases[-1].version} {releases[-1].refuses(setup.python)}"
            )
            if settings.upstream:
                plan.findings.append(Finding(Code.VERSION_NOT_TESTED, message, name))
            else:
                plan.notes.append(message)
        wanted[name] = str(usable[-1].version)
    direct = tuple(
        str(catalog.subjects.built(Requirement(text), setup.python, setup.subject))
        for text in from_url.values()
    )
    request = Request(lifted=tuple(lifted), direct=direct, as_of=settings.as_of)
    request = admitting(setup, request, wanted.items())
    plan.choices.append(Choice(LANE, setup, request, tuple(wanted.items()), as_users=True))
    return plan


LANE = Lane("latest", _plan, (Basis.FRESH,), is_default=True, needs_upstreams=True)
