"""From a tag to `pip install`, through pypiserver and the Trusted Publishing exchange."""

import json
import subprocess
import sys

import pytest
from support import packages

from releasing.project import MANIFEST, SDIST, WHEEL


@pytest.fixture
def publish(checked, warehouse):
    return lambda *more: checked.command(
        "publish", "--repository-url", f"{warehouse.url}/legacy/", *more
    )


@pytest.fixture
def job(checked, warehouse, monkeypatch, tmp_path):
    """A job of GitHub Actions. The result is the file of its outputs."""
    for name, value in {**warehouse.job_variables, "GITHUB_OUTPUT": tmp_path / "outputs"}.items():
        monkeypatch.setenv(name, str(value))
    return tmp_path / "outputs"


def originals(app):
    return {name: (app.dist / name).read_bytes() for name in (WHEEL, SDIST)}


def edit_manifest(app, edit):
    manifest = json.loads((app.dist / MANIFEST).read_text())
    edit(manifest)
    (app.dist / MANIFEST).write_text(json.dumps(manifest))


def test_a_tag_reaches_pip_though_the_connection_is_cut_between_two_files(
    checked, publish, job, warehouse, index, tmp_path
):
    warehouse.faults[".tar.gz"] = "cut"

    cut = publish()
    assert (cut.code, list(warehouse.files)) == (3, [WHEEL])
    assert "again" in cut.output

    finished = publish()
    assert finished.code == 0
    assert (finished.report["already_there"], finished.report["uploaded"]) == ([WHEEL], [SDIST])
    assert warehouse.files == originals(checked)
    assert job.read_text() == "latest=true\nprerelease=false\n"

    site = tmp_path / "site"
    indexes = ["--index-url", f"{warehouse.url}/simple", "--extra-index-url", index.url]
    pip = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-cache-dir", *indexes, "-t", site, "app"], check=True)
    use = [sys.executable, "-c", "import app; print(app.answer())"]
    assert subprocess.check_output(use, cwd=site, text=True) == "42\n"

    assert publish().report["uploaded"] == []
    assert len(warehouse.tokens) == 2


def test_a_rebuild_gives_the_same_bytes_and_can_finish_the_upload(checked, publish, job, warehouse):
    warehouse.faults[".tar.gz"] = "400 Not now"
    assert publish().code == 1
    again = checked.folder / "elsewhere"

    rebuilt = checked.check("--out", again, "--repository-url", f"{warehouse.url}/legacy/")

    assert f"already holds {WHEEL}, with the same bytes" in rebuilt.notes("version")
    assert publish("--out", again).code == 0
    assert warehouse.files == originals(checked)


def test_a_failing_check_leaves_a_half_done_upload_able_to_finish(
    checked, publish, job, warehouse, index
):
    warehouse.faults[".tar.gz"] = "cut"
    publish()
    index.add("dep", "2.0", "def answer(): return 0")

    assert checked.check("--index-url", f"{warehouse.url}/simple").failed == {"smoke"}
    assert publish().code == 0


def test_the_token_appears_only_in_the_command_that_masks_it(publish, job, warehouse, tmp_path):
    warehouse.faults[".tar.gz"] = "400 Bad"

    result = publish()

    [token] = warehouse.tokens
    lines = result.output.splitlines()
    assert [line for line in lines if token[5:13] in line] == [f"::add-mask::{token}"]
    assert "you sent __token__:***" in result.output
    assert sum(line.lstrip().startswith("::") or "##[" in line for line in lines) == 1
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not any(token.encode() in path.read_bytes() for path in files)


def test_a_token_near_its_end_is_replaced(publish, job, warehouse):
    warehouse.lifetime = 200

    assert publish().code == 0
    assert len(warehouse.tokens) == 2


def test_a_dry_run_neither_mints_nor_uploads(publish, job, warehouse):
    result = publish("--dry-run")

    assert (result.code, warehouse.tokens, warehouse.files) == (0, {}, {})
    assert f"would upload {SDIST}" in result.output
    assert "Workflow name: release.yml" in result.output


def test_invalid_publisher_gives_the_four_values_and_spots_a_reusable_workflow(
    publish, job, warehouse
):
    warehouse.claims["job_workflow_ref"] = "octo/shared/.github/workflows/publish.yml@main"

    result = publish()

    assert (result.code, warehouse.files) == (1, {})
    for expected in (
        *("invalid-publisher", "Owner: octo", "Repository name: app"),
        *("Workflow name: release.yml", "Environment name: PyPI", "reusable workflow octo/shared"),
    ):
        assert expected in result.output


def test_a_job_without_the_permission_is_told_so(publish, job, monkeypatch):
    monkeypatch.delenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN")

    for result in (publish("--dry-run"), publish()):
        assert result.code == 2
        assert "id-token: write" in result.output


def test_without_a_login_only_a_dry_run_works(publish, warehouse):
    assert publish("--dry-run").code == 0
    result = publish()
    assert (result.code, warehouse.files) == (2, {})
    assert "TWINE_PASSWORD" in result.output


def test_an_empty_password_does_not_switch_trusted_publishing_off(publish, job, monkeypatch):
    monkeypatch.setenv("TWINE_PASSWORD", "")

    assert publish().code == 0


def test_attestations_go_with_their_file(checked, publish, job, warehouse):
    (checked.dist / f"{WHEEL}.publish.attestation").write_text('{"version": 1}')

    assert publish().code == 0
    assert [form.get("attestations") for form in warehouse.uploads] == ['[{"version": 1}]', None]


def test_a_broken_attestation_stops_everything_before_the_first_upload(
    checked, publish, job, warehouse
):
    (checked.dist / f"{SDIST}.publish.attestation").write_text("{")

    assert (publish().code, warehouse.files) == (1, {})


@pytest.mark.parametrize("place", ["variables", "pypirc", "address"])
def test_a_private_index_takes_twines_logins(checked, warehouse, monkeypatch, tmp_path, place):
    warehouse.login, url = "me:s3cret/w@rd", f"{warehouse.url}/legacy/"
    if place == "variables":
        monkeypatch.setenv("TWINE_USERNAME", "me")
        monkeypatch.setenv("TWINE_PASSWORD", "s3cret/w@rd")
    elif place == "address":
        url = url.replace("//", "//me:s3cret%2Fw%40rd@")
    (tmp_path / "pypirc").write_text(
        f"[distutils]\nindex-servers=ours\n[ours]\nrepository={url}\n"
        "username=me\npassword=s3cret/w@rd"
    )
    target = ("--repository", "ours") if place == "pypirc" else ("--repository-url", url)

    result = checked.command("publish", *target)

    assert (result.code, warehouse.files) == (0, originals(checked))
    assert "s3cret" not in result.output


@pytest.mark.parametrize("lag", [0, 1])
def test_the_same_name_with_other_bytes_is_never_skipped(publish, job, warehouse, lag):
    (warehouse.folder / WHEEL).write_bytes(b"other")
    warehouse.lag = lag

    result = publish()

    assert (result.code, list(warehouse.files)) == (1, [WHEEL])
    assert "other bytes" in result.output


def test_a_lagging_index_fails_no_good_release(checked, publish, job, warehouse):
    (warehouse.folder / WHEEL).write_bytes(originals(checked)[WHEEL])
    warehouse.lag = 2

    assert publish().code == 0
    assert (warehouse.lag, warehouse.files) == (0, originals(checked))


def test_the_wait_has_a_bound_and_then_it_cannot_tell(publish, job, warehouse):
    warehouse.lag, warehouse.lag_after = 1000, 2

    result = publish("--wait", "0.1")

    assert result.code == 3
    assert "every file was uploaded" in result.output


def test_nothing_goes_out_while_the_index_cannot_be_read(publish, job, warehouse, index):
    index.faults["app"] = 503

    assert (publish("--index-url", index.url).code, warehouse.files) == (3, {})


def test_an_index_that_states_no_hashes_is_compared_by_its_bytes(checked, publish, index):
    index.add_file("app", WHEEL, originals(checked)[WHEEL])
    index.add_file("app", SDIST, originals(checked)[SDIST])
    for file in index.listings["app"]:
        file["hashes"] = {}

    assert publish("--index-url", index.url).report["already_there"] == [WHEEL, SDIST]
    index.files[file["url"]] = b"other"
    assert publish("--index-url", index.url).code == 1


def test_a_backport_does_not_become_latest(publish, job, warehouse):
    name, content = packages.wheel("app", "2.0", {})
    (warehouse.folder / name).write_bytes(content)

    assert publish().code == 0
    assert "latest=false" in job.read_text()


def test_only_the_manifests_files_go_out(checked, publish, job, warehouse):
    (checked.dist / "app-1.0-py2-none-any.whl").write_bytes(b"stray")

    assert (publish().code, warehouse.files) == (0, originals(checked))


def test_changed_and_missing_files_are_refused(checked, publish, job, warehouse):
    (checked.dist / SDIST).write_bytes(b"changed")
    (checked.dist / WHEEL).unlink()

    result = publish()

    assert (result.code, warehouse.tokens) == (1, {})
    assert f"{SDIST} has changed" in result.output
    assert f"{WHEEL} is missing" in result.output


@pytest.mark.parametrize(
    ("edit", "code", "words"),
    [
        (lambda m: m["gates"][-1].update(ok=False), 1, "smoke gate was neither passed nor waived"),
        (lambda m: m["gates"].pop(), 1, "smoke gate was neither"),
        (lambda m: [g.update(ok=False, waiver="now") for g in m["gates"]], 1, "version gate"),
        (lambda m: m["files"][0].update(name="../app-1.0.tar.gz"), 1, "is not the name of"),
        (lambda m: m.update(files=[]), 1, "names no files"),
        (lambda m: m.update(tag="v0.9"), 1, "this run is for the tag v1.0"),
        (lambda m: m.pop("gates"), 1, "is damaged"),
        (lambda m: m.update(format=2), 2, "has format 2"),
    ],
)
def test_a_manifest_that_does_not_vouch_is_refused(
    checked, publish, job, warehouse, edit, code, words
):
    edit_manifest(checked, edit)

    result = publish()

    assert (result.code, warehouse.tokens) == (code, {})
    assert words in result.output


def test_a_rehearsal_is_good_for_a_dry_run_only(checked, publish, job, warehouse, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/heads/main")
    edit_manifest(checked, lambda manifest: manifest.update(tag=None))

    assert (publish("--dry-run").code, publish().code, warehouse.files) == (0, 1, {})


def test_files_of_an_earlier_commit_are_refused(checked, publish, job):
    checked.git("commit", "--allow-empty", "--message=later")

    assert "not HEAD" in publish().output
