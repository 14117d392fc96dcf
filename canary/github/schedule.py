"""`canary notify --check-schedule`: a canary that has stopped cannot say so itself."""

import datetime as dt

from canary._util.errors import Trouble
from canary._util.words import inert
from canary.github.actions import annotate
from canary.github.client import Refusal
from canary.github.repository import Workflow, WorkflowRun, connected
from canary.model.findings import Light
from canary.views.github import Annotation

# Long enough for a weekly schedule that runs late.
_LONGEST_PAUSE = dt.timedelta(days=8)


def stoppage(
    file: str, workflow: Workflow, runs: list[WorkflowRun], now: dt.datetime
) -> str | None:
    if workflow.state != "active":
        why = " after 60 idle days" if workflow.state == "disabled_inactivity" else ""
        return f"{file} was disabled{why}. `gh workflow enable {file}` starts it again."
    last = max((run.created_at for run in runs), default=workflow.created_at)
    if now - last > _LONGEST_PAUSE:
        return f"{file} has not run on its schedule since {last:%Y-%m-%d}."
    return None


def check(workflow: str) -> int:
    """Warn if the workflow has stopped, and never fail: that is no fault of the pull request."""
    with connected(to_write=False) as repository:
        try:
            found, runs = repository.workflow(workflow), repository.runs(workflow, event="schedule")
            warning = stoppage(workflow, found, runs, dt.datetime.now(dt.UTC))
        except Trouble as error:
            is_absent = isinstance(error, Refusal) and error.status == 404
            why = "GitHub has no such workflow on the default branch" if is_absent else error
            warning = f"Cannot tell whether {workflow} runs: {why}"
    if warning:
        annotate(Annotation(Light.INCONCLUSIVE, "The canary may not be running", (warning,)))
    else:
        print(inert(f"{workflow} is enabled, and has not stopped running"))
    return 0
