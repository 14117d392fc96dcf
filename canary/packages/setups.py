"""Put together all of a cell but its pins."""

import os
import sys
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from canary._util.masking import secrets_in
from canary._util.variables import CERTIFICATES, NETWORK, SYSTEM, inherited
from canary.config.settings import Settings
from canary.model.cell import Setup, Suite
from canary.model.pins import name_of
from canary.model.python import Python
from canary.model.subject import Subject
from canary.packages import siblings, suite
from canary.packages.catalog import Catalog


def _variables(settings: Settings, found: Suite, *, live: bool) -> dict[str, str]:
    """Return what the tests get from outside the cell, but for the secrets."""
    # A proxy on loopback would take a keyless cell anywhere.
    network = NETWORK if live else CERTIFICATES if settings.allow_hosts else ()
    named = ((n, os.environ.get(n) if v is None else v) for n, v in settings.env)
    # The tool's own environment has programs, such as pytest, that are not the cell's.
    tools = Path(sys.executable).parent if sys.prefix != sys.base_prefix else None
    return {
        # With the same hashes, a rerun meets sets and parameters in the same order.
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONFAULTHANDLER": "1",
        # Without it, AWS's SDKs ask the machine that they run on for its credentials.
        "AWS_EC2_METADATA_DISABLED": "true",
        **inherited((*SYSTEM, *network)),
        "PATH": os.pathsep.join(p for p in os.get_exec_path() if Path(p) != tools),
        **dict(found.variables),
        **{name: value for name, value in named if value is not None},
    }


def prepare(
    catalog: Catalog,
    subject: Subject,
    python: Python,
    settings: Settings,
    tests: Path,
    *,
    live: bool = False,
) -> Setup:
    """Find what it takes to run the tests in the folder `tests` against `subject`."""

    def is_published(wanted: Requirement) -> bool:
        releases = catalog.releases.of(canonicalize_name(wanted.name), settings.as_of)
        return any(wanted.specifier.filter(r.version for r in releases if not r.yanked))

    copy = catalog.folders.snapshot(tests, settings.include)
    found = suite.discover(tests, copy, subject, python, settings, catalog.resolver)
    needed = [catalog.subjects.built(r, python, subject) for r in found.requirements]
    # Test requirements may name the subject for its extras. They must not choose its version.
    own = [r for r in needed if canonicalize_name(r.name) == subject.name]
    test_extras = tuple(sorted({extra for r in own for extra in r.extras}))
    others = [str(r) for r in needed if r not in own]
    others += [f"{subject.name}[{','.join(test_extras)}]"] if test_extras else []
    nearby = siblings.choose(tests, subject, needed, python, catalog.subjects, is_published)
    local = set(map(name_of, nearby.built))
    direct = subject.dependencies(python)
    indexed = (name for name, r in direct.items() if not r.url and name not in local)
    upstreams = tuple(map(name_of, settings.upstream)) or tuple(sorted(indexed))
    secrets = {n: os.environ[n] for n in settings.secrets if live and os.environ.get(n, "").strip()}
    variables = _variables(settings, found, live=live) | secrets
    passed = [name for name, value in settings.env if value is None]
    return Setup(
        *(subject, python, copy, settings, tuple(others), upstreams, test_extras, live),
        siblings=nearby,
        suite=found,
        variables=tuple(sorted(variables.items())),
        hidden=(*secrets.values(), *secrets_in(variables, passed)),
    )
