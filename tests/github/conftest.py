import os

import pytest
from support import reports
from support.github import GitHub

from canary.cli import main


@pytest.fixture
def github(monkeypatch):
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)
    github = GitHub()
    yield github
    github.close()


class Nights:
    """Scheduled runs, a day apart unless told otherwise, each ending in `canary notify`."""

    def __init__(self, github, path, monkeypatch):
        self._github, self.path, self._monkeypatch = github, path, monkeypatch
        self.days_ago = 100

    def notify(self, *arguments, conclusion="failure", code=0, **run):
        """Returns what reached people's inboxes."""
        github, heard = self._github, len(self._github.notifications)
        with self._monkeypatch.context() as patch:
            for name, value in github.start_run(**run).items():
                patch.setenv(name, value)
            assert main(["notify", str(self.path), *arguments]) == code
        github.end_run(conclusion)
        return github.notifications[heard:]

    def __call__(self, *parts, after=1, flags=(), about=(), **run):
        self.days_ago -= after
        report = reports.report(*parts, days_ago=self.days_ago, **dict(about))
        self.path.write_bytes(report.to_json())
        conclusion = "success" if report.status == "green" else "failure"
        # A run is created a little before its report starts.
        return self.notify(*flags, conclusion=conclusion, days_ago=self.days_ago + 0.01, **run)


@pytest.fixture
def night(github, tmp_path, monkeypatch):
    return Nights(github, tmp_path / "report.json", monkeypatch)
