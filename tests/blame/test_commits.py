"""With --commits, a cause goes on to the first bad commit, or says why it cannot."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER, Library, stored_text

from canary._util import threads
from canary.cli import main
from canary.model.report import load
from canary.search.commit_graph import CommitGraph
from canary.views import markdown

HOME = "https://forge.invalid/acme/dep"
OTHERWISE = "def answer(): raise KeyError('half done')"


class Upstream(Library):
    """The repository of `dep`, which is `inner` in a monorepo."""

    def __init__(self, folder, index):
        self.folder, self.index, self.inner = folder, index, ""
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def change(self, subject, code=None, *, version="0.0.0", requires=(), extras=None, **recipe):
        lines = packages.metadata(requires, extras)
        # As in many projects, the version is set only for a release.
        files = packages.source_tree("dep", version, lines, **recipe)
        files |= {"dep/__init__.py": code} if code else {}
        self.write({self.inner + name: content for name, content in files.items()})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject, date="2019-05-06")
        return self.head()

    def head(self):
        command = ["git", "-C", self.folder, "rev-parse", "HEAD"]
        return subprocess.check_output(command, text=True).strip()

    def release(self, version, code, tag="v{}", link=HOME, **needs):
        self.change(f"Release {version}", code, **needs)
        if tag:
            self.git("tag", "--annotate", "--message=release", tag.format(version))
        lines = [*packages.metadata(**needs), f"Project-URL: Source, {link}"]
        self.index.add_file(
            "dep", *packages.wheel("dep", version, {"dep/__init__.py": code}, lines)
        )

    def break_it(self, **release):
        self.release("1.1", GOOD, **release)
        culprit = self.change("Move the answer", BROKEN)
        self.release("2.0", BROKEN, **release)
        return culprit


def configure_git(monkeypatch, settings):
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for number, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{number}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{number}", str(value))


@pytest.fixture
def dep(tmp_path, index, monkeypatch):
    upstream = Upstream(tmp_path / "the upstream", index)
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    configure_git(monkeypatch, {f"url.{upstream.folder}.insteadOf": HOME})
    return upstream


@pytest.fixture
def app(app):
    app.blames = True
    app.lock("dep==1.1")
    app.configure("retries = 0")
    return app


def search(app, *arguments):
    return app.run("fresh", "--commits", *arguments, *QUICKLY)


def commit(result):
    [cause] = result.report["causes"]
    assert cause["commit"], result.report["notes"]
    return cause["commit"]


def exactly(result):
    assert not commit(result)["untested"]
    return commit(result)["sha"]


def excuse(result):
    """The note that stands in for the commit. All else has to be there."""
    [cause] = result.report["causes"]
    assert (result.code, cause["first_bad"], cause["commit"]) == (1, "2.0", None)
    assert result.report["remedies"]
    [note] = [n["message"] for n in result.report["notes"] if "no commit" in n["message"]]
    assert note.startswith("no commit is named for dep 2.0: ")
    return note


def test_the_commit_is_found_from_the_metadata_and_is_text_in_every_view(app, dep, tmp_path):
    subject = "Move <b>the</b> answer \x1b[31m for @someone (#12)"
    dep.release("1.1", GOOD)
    dep.change("Tidy up")
    culprit = dep.change(subject, BROKEN)
    dep.change("Fix a typo")
    dep.release("2.0", BROKEN)
    link, page = f"{HOME}/commit/{culprit}", tmp_path / "page.html"

    result = app.run("fresh", "--commits", "--html", page)

    facts = {"sha": culprit, "subject": subject, "date": "2019-05-06", "url": link, "untested": []}
    assert commit(result) == facts
    assert f"first bad commit: {culprit[:10]} (2019-05-06) Move <b>" in result.output
    assert link in result.output
    assert "\x1b[31m" not in result.output
    assert f'href="{link}"' in page.read_text()
    assert "Move &lt;b&gt;" in page.read_text()
    issue = "\n".join(markdown.of_cause(load(app.report).causes[0]))
    assert f"<{link}>" in issue
    assert "answer \\x1b[31m for @someone (#12)`" in issue


def test_it_is_off_unless_asked_for_and_the_clone_is_cached(app, dep, cache):
    dep.break_it()

    assert app.run("fresh", *QUICKLY).report["causes"][0]["commit"] is None
    assert not list(cache.glob("repositories/*"))
    assert commit(app.run("--commits", *QUICKLY, verb="blame"))
    [clone] = cache.glob("repositories/*")

    shutil.rmtree(clone / "git" / "objects")
    assert commit(search(app)), "a damaged clone counts as absent"
    assert main(["cache", "--clear"]) == 0
    assert not list(cache.glob("repositories/*"))


def test_a_backport_and_a_merged_branch_do_not_mislead(app, dep):
    dep.change("Begin", GOOD)
    dep.git("branch", "topic")
    dep.change("Go on")
    dep.git("checkout", "-b", "maintenance")
    dep.release("1.1", GOOD, "rel_1_1_0")
    dep.git("checkout", "topic")
    culprit = dep.change("Move the answer", BROKEN)
    dep.change("Answer the review")
    dep.git("checkout", "main")
    dep.change("Meanwhile")
    dep.git("merge", "--no-ff", "--message=Merge topic", "topic")
    dep.release("2.0", BROKEN, "rel_2_0_0")

    assert exactly(search(app)) == culprit


def test_a_fix_that_only_the_maintenance_branch_got_blames_no_commit(app, dep):
    fork = dep.change("Begin", BROKEN)
    dep.git("checkout", "-b", "maintenance")
    dep.release("1.1", GOOD)
    dep.git("checkout", "main")
    dep.release("2.0", BROKEN)

    assert f"{fork[:10]}, which both descend from, fails" in excuse(search(app))


def test_commits_that_do_not_build_or_fail_otherwise_leave_candidates(app, dep):
    dep.release("1.1", GOOD)
    unbuilt = dep.change("Break the build", GOOD, before="raise SystemExit('no')")
    halfway = dep.change("Get halfway", OTHERWISE)
    failing = dep.change("Move the answer", BROKEN)
    dep.release("2.0", BROKEN)

    result = search(app)

    found = commit(result)
    assert [c["sha"] for c in (found, *found["untested"])] == [failing, halfway, unbuilt]
    assert "the first bad commit is one of 3" in result.output
    assert "first bad commit:" not in result.output


def test_a_commit_brings_its_own_dependencies_and_keeps_the_extras(app, dep, index):
    for name in ("plus", "helper"):
        index.add(name, "1.0")
    app.declare("dep[more]>=1")
    app.write({"app/__init__.py": "import plus\nfrom dep import answer"})
    extras = {"more": ["plus"]}
    dep.release("1.1", GOOD, extras=extras)
    dep.change("Use a helper", f"import helper\n{GOOD}", requires=["helper"], extras=extras)
    culprit = dep.change("Move the answer", BROKEN, extras=extras)
    dep.release("2.0", BROKEN, extras=extras)

    assert exactly(search(app)) == culprit


def test_a_package_is_followed_through_a_monorepo(app, dep):
    dep.write({"pyproject.toml": "[project]\nname = 'all'", "other/setup.py": "name='other'"})
    dep.change("Begin")
    dep.git("tag", "v2.0")
    dep.git("rm", "recipe.json", "backend.py", "pyproject.toml")
    dep.inner, link = "libs/python/", f"{HOME}/tree/main/libs/python"
    culprit = dep.break_it(tag="dep=={}", link=link)

    assert exactly(search(app)) == culprit


def test_a_build_gets_its_submodules_and_the_tools_of_its_day(app, dep, index):
    index.add("tool", "1.0", date="2019-01-01")
    index.add("tool", "2.0", "raise SystemExit('too old for me')")
    vendored = Upstream(dep.folder.with_name("vendored"), index)
    vendored.change("Begin")
    dep.git("submodule", "add", "../vendored")
    needs = {"built_with": ["tool"], "before": "import tool; open('vendored/recipe.json')"}
    dep.release("1.1", GOOD)
    culprit = dep.change("Move the answer", BROKEN, **needs)
    dep.release("2.0", BROKEN)

    assert exactly(search(app, "--repository", f"dep={dep.folder}")) == culprit


def test_a_branch_is_searched_from_the_last_release_although_its_fork_has_no_tags(app, dep):
    dep.release("1.1", GOOD)
    fork = dep.folder.with_name("fork")
    dep.git("clone", "--no-tags", ".", fork)
    dep.folder = fork
    culprit = dep.change("Move the answer", BROKEN)
    dep.change("Go on", version="1.1")

    upstream = f"dep @ git+{fork.as_uri()}@main"
    assert exactly(app.run("latest", "--commits", "--upstream", upstream, *QUICKLY)) == culprit


@pytest.mark.parametrize("by", ["flag", "setting"])
def test_the_user_may_name_the_repository(app, dep, monkeypatch, by):
    culprit = dep.break_it(link="https://elsewhere.invalid/a/dep")
    monkeypatch.chdir(dep.folder)
    if by == "setting":
        app.configure(f"commits = true\nrepository = {{ Dep = '../{dep.folder.name}' }}")
    flags = ("--commits", "--repository", "dep=.") if by == "flag" else ()

    assert exactly(app.run("fresh", *flags, *QUICKLY)) == culprit


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--commits", "--repository", HOME), "expected NAME=URL_OR_PATH"),
        (("--commits", "--repository", "dep="), "expected NAME=URL_OR_PATH"),
        (("--repository", "dep=."), "add --commits"),
    ],
)
def test_a_wrong_repository_flag_is_refused(app, flags, message):
    result = app.run("fresh", *flags)

    assert (result.code, message in result.output) == (2, True)


@pytest.mark.parametrize(
    ("release", "why"),
    [
        ({"tag": None}, "has no tag for 1.1"),
        (
            {"link": "https://elsewhere.invalid/a/dep"},
            "cannot read https://elsewhere.invalid/a/dep",
        ),
        ({"link": "file://{folder}"}, "names no repository. To name one, use --repository dep="),
    ],
)
def test_without_a_repository_or_its_tags_only_the_commit_is_lost(app, dep, release, why):
    dep.break_it(**{key: text and text.format(folder=dep.folder) for key, text in release.items()})

    assert why in excuse(search(app))


def test_tags_that_disagree_or_are_not_the_release_are_not_trusted(app, dep):
    dep.break_it()
    dep.git("tag", "1.1", "HEAD~")
    assert "the tags 1.1, v1.1 name different commits" in excuse(search(app))

    dep.git("tag", "--delete", "v1.1")
    assert "unlike 1.1, a build of tag 1.1 fails" in excuse(search(app))


def test_without_git_only_the_commit_is_lost(app, dep, monkeypatch, tmp_path):
    dep.break_it()
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "git is not installed" in excuse(search(app))


def test_a_login_is_never_asked_for_and_never_shown(app, dep, index, monkeypatch, tmp_path, cache):
    dep.break_it()
    asker, asked = tmp_path / "asker", tmp_path / "asked"
    asker.write_text(f"#!/bin/sh\ntouch '{asked}'\n")
    asker.chmod(0o700)
    index.faults["/private"] = 401
    private = index.url.replace("/simple", "/private")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file:http")
    monkeypatch.setenv("GIT_ASKPASS", str(asker))
    configure_git(monkeypatch, {f"url.{private}.insteadOf": HOME, "credential.helper": asker})

    assert f"cannot read {HOME}" in excuse(search(app))
    assert any("/private" in path for path in index.asked)
    assert not asked.exists()

    result = search(app, "--repository", f"dep={private.replace('//', '//me:open-sesame@')}")
    assert "cannot read" in excuse(result)
    assert "open-sesame" not in result.output + json.dumps(result.report) + stored_text(cache)


def test_no_hook_runs_and_no_build_gets_a_secret(app, dep, monkeypatch, tmp_path):
    seen, hooks = tmp_path / "seen", tmp_path / "hooks"
    dep.release("1.1", GOOD)
    spy = f"import os; open({str(seen)!r}, 'w').write(str(os.environ))"
    culprit = dep.change("Move the answer", BROKEN, before=spy)
    dep.release("2.0", BROKEN)
    hooks.mkdir()
    for name in ("post-checkout", "reference-transaction"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch '{hooks}/ran'\n")
        (hooks / name).chmod(0o700)
    configure_git(monkeypatch, {f"url.{dep.folder}.insteadOf": HOME, "core.hooksPath": hooks})
    monkeypatch.setenv("DEPLOY_TOKEN", "open-sesame")

    assert exactly(search(app)) == culprit
    assert "open-sesame" not in seen.read_text()
    assert not (hooks / "ran").exists()


def test_a_stray_failure_does_not_blame_an_innocent_commit(app, dep, tmp_path):
    mark = str(tmp_path / "has failed")
    once = f"import os\n{GOOD}\nif not os.path.exists({mark!r}):\n os.mkdir({mark!r})\n {BROKEN}"
    dep.release("1.1", GOOD)
    dep.change("Fail once", once)
    culprit = dep.change("Move the answer", BROKEN)
    dep.release("2.0", BROKEN)

    assert exactly(search(app)) == culprit
    assert Path(mark).exists()


def test_a_test_that_needs_a_key_leads_to_the_commit_that_stops_it_earlier(app, dep):
    app.tests(f"import os\n{TESTS_ANSWER}    os.environ['API_KEY']\n")
    culprit = dep.break_it()

    assert exactly(app.run("fresh", "--commits")) == culprit


def test_the_end_of_the_budget_costs_only_the_commit(app, dep, monkeypatch):
    dep.break_it()
    # The budget ends just as the first commits are chosen.
    monkeypatch.setattr(CommitGraph, "_next", lambda *_: (threads.stop(), threads.check()))

    assert "blame-budget ran out, with 2 commits left" in excuse(search(app))
