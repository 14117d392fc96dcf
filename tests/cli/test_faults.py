"""No fault gives a wrong verdict, a false blame, a traceback or a stray process."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, stored_files
from support.waiting import eventually


@pytest.fixture
def temporary(monkeypatch):
    """The tool's temporary folder. Under root it has to be one that others can reach."""
    folder = Path(tempfile.mkdtemp(prefix="tëmp dir "))
    folder.chmod(0o755)
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield folder
    shutil.rmtree(folder)


def start(app, *arguments, before=()):
    return subprocess.Popen(
        [*before, sys.executable, "-m", "canary", *app.arguments(*arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def processes_in(folder):
    places = {p: p.info["cwd"] or "" for p in psutil.process_iter(["cwd"])}
    return [process for process, place in places.items() if place.startswith(str(folder))]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("stage", ["build", "listing", "download", "blame"])
def test_a_run_stopped_at_any_stage_is_cleared_up_by_the_next(
    app, index, temporary, tmp_path, stage, stop
):
    gate, reached = tmp_path / "gate", tmp_path / "reached"
    gate.touch()
    hang = (
        f"import os, time\nif os.path.exists({str(gate)!r}):\n"
        f"    open({str(reached)!r}, 'w').close(); time.sleep(60)\n"
    )
    index.add("dep", "1.1", (hang if stage == "blame" else "") + GOOD)
    index.add("dep", "1.2", BROKEN)
    app.lock("dep==1.0")
    app.declare(before=hang if stage == "build" else "")
    index.faults = {"listing": {"/dep/": "stall"}, "download": {".whl": "stall"}}.get(stage, {})
    app.blames = True

    with start(app, "latest", *QUICKLY) as tool:
        eventually(lambda: reached.exists() or index.stalling.is_set())
        tool.send_signal(stop)
        output = tool.communicate(timeout=20)[0]
    if stop == signal.SIGINT:
        assert (tool.returncode, "Traceback" in output) == (130, False)
        assert not processes_in(temporary)
    gate.unlink()
    index.faults = {}
    result = app.run("latest", *QUICKLY)

    assert [cause["first_bad"] for cause in result.report["causes"]] == ["1.2"]
    assert not processes_in(temporary)
    assert not list(temporary.iterdir())


def test_runs_that_share_a_cache_each_get_their_own_answer(app, index, tmp_path):
    index.add("dep", "2.0", BROKEN)
    app.run("matrix", *QUICKLY)
    tools = []
    for number in range(3):
        app.report = tmp_path / f"{number}.json"
        tools.append(start(app, "matrix", "--no-cache", *QUICKLY))

    for number, tool in enumerate(tools):
        tool.communicate()
        cells = json.loads((tmp_path / f"{number}.json").read_text())["cells"]
        assert [cell["verdict"] for cell in cells] == ["passed", "failed"]


@pytest.mark.parametrize("size", ["4k", "64k", "4m"])
@pytest.mark.parametrize("variable", ["TMPDIR", "CANARY_CACHE_DIR"])
def test_a_full_disk_is_nobodys_failure(app, index, temporary, monkeypatch, variable, size):
    # A small disk that only this run sees.
    mount = f'mount -t tmpfs -o size={size} small "$0" && export {variable}="$0" && exec "$@"'
    small_disk = ("unshare", "--map-root-user", "--mount", "sh", "-c", mount, temporary)
    if not shutil.which("unshare") or subprocess.run([*small_disk, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    monkeypatch.delenv("TMPDIR")
    index.add("dep", "2.0", "import tempfile; tempfile.TemporaryFile().write(bytes(2**23))")
    app.lock("dep==1.0")
    app.blames = True

    with start(app, "fresh", "--", "python", "-c", "import app", before=small_disk) as tool:
        output = tool.communicate()[0]

    assert "Traceback" not in output
    assert tool.returncode in ((3,) if variable == "TMPDIR" else (0, 3)), output
    assert tool.returncode == 0 or "No space left" in output or "is full" in output


def test_truncated_files_in_the_cache_count_as_absent(app, index, cache):
    (cache / "bytecode").unlink()
    index.add("dep", "2.0", BROKEN)
    app.run("matrix", *QUICKLY)
    for path in stored_files(cache):
        os.truncate(path, path.stat().st_size // 2)

    assert app.run("matrix", *QUICKLY).verdicts == ["passed", "failed"]


@pytest.mark.parametrize(("lane", "fault"), [("fresh", "stall"), ("matrix", "trickle")])
def test_an_index_that_never_finishes_its_answer_is_inconclusive(
    app, index, monkeypatch, lane, fault
):
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "1")
    monkeypatch.setattr("canary.resolve.releases.PATIENCE", 1)
    index.faults["/dep/"] = fault

    result = app.run(lane, *QUICKLY)

    assert (result.code, result.verdicts) == (3, ["infrastructure"])


def test_output_that_is_not_text_reaches_every_view(app, tmp_path):
    app.tests("""
        import os, pytest
        @pytest.mark.parametrize("name", [b"\\xff", "\\udcff"])
        def test_bytes(name, capfd):
            with capfd.disabled():
                os.write(1, b"\\xff\\xfe\\x00")
            raise ValueError(os.fsdecode(b"\\xff\\x00"))
    """)
    app.configure("retries = 0")

    result = app.run("fresh", "--html", tmp_path / "r.html", "--junit", tmp_path / "r.xml")

    assert (result.code, result.cell["counts"]) == (1, {"failed": 2})


@pytest.mark.parametrize("kind", ["wheel", "sdist"])
def test_a_release_cannot_unpack_outside_its_folder(app, index, tmp_path, kind):
    outside = tmp_path / "escaped.py"
    files = {"dep/__init__.py": GOOD, "../" * 20 + str(outside)[1:]: "escaped"}
    if kind == "sdist":
        files.update(packages.source_tree("dep", "2.0"))
    index.add_file("dep", *getattr(packages, kind)("dep", "2.0", files))

    result = app.run("fresh", *QUICKLY)

    assert not outside.exists()
    assert "Traceback" not in result.output
    assert result.code != 0 or result.versions() == ["2.0"]
