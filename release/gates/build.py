"""Check that the sdist builds from the committed files, and the wheel from the sdist."""

from canary._util.errors import Uninstallable
from canary._util.words import listed
from release.errors import Refused
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Problem, Summary


def examine(candidate: Candidate) -> Findings:
    try:
        built = candidate.build()
    except Uninstallable as error:
        fix = "Every file that the build reads must be committed, and included in the sdist."
        if error.in_build_requirements:
            fix = "Correct `requires` in [build-system]."
        yield Problem(str(error), f"{fix} Log: {candidate.log(error.details)}")
    except Refused as error:
        yield Problem(str(error), "Build it again, with a current backend.")
    else:
        yield Summary(listed([str(file) for file in built.files], 3))
