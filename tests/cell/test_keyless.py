"""A cell gets no key and no network. The live lane gets both, and shows neither key."""

import base64
import datetime as dt
import hashlib
import json
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, stored_text

from canary._util.masking import Mask, secrets_in

KEY = "sk-4f9QzT7w/Lm2+Xc8vB1nR5yH3jK6dS0aP"
# To the guard this is a host's name. To the system it is 127.0.0.1, where the test listens, so
# even a guard that fails sends nothing elsewhere.
OUTSIDE = "127.1"
MARKED = {
    "pytest.ini": '[pytest]\nmarkers = live: needs keys\naddopts = -m "not live"',
    "tests/test_app.py": """
        import app, os, pytest
        def test_keyless(): assert "API_KEY" not in os.environ
        @pytest.mark.live
        def test_live(): assert os.environ["API_KEY"]
    """,
}


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture
def live(app, monkeypatch):
    monkeypatch.setenv("API_KEY", KEY)
    monkeypatch.delenv("OTHER_KEY", raising=False)
    app.configure(more='[tool.canary.live]\nsecrets = ["API_KEY", "OTHER_KEY"]')
    app.lock("dep==1.0")
    return app


def connecting(listener, host=OUTSIDE):
    return f"import socket; socket.create_connection(({host!r}, {listener.getsockname()[1]}))"


def test_a_cell_and_the_builds_before_it_get_only_listed_variables(app, index, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", KEY)
    monkeypatch.setenv("WANTED", "yes")
    index.add("dep", "2.0", GOOD, build="import os; assert 'SOME_TOKEN' not in os.environ")
    app.configure('env = ["WANTED", "GIVEN=a=b"]')
    show = (
        "import json, os; print(json.dumps({**os.environ, 'home': os.listdir(os.environ['HOME'])}))"
    )

    result = app.run("fresh", "--", "python", "-c", show)

    seen = json.loads(Path(result.cell["log"]).read_text())
    assert (seen["WANTED"], seen["GIVEN"], seen["home"]) == ("yes", "a=b", [])
    assert not {"SOME_TOKEN", "UV_DEFAULT_INDEX"} & seen.keys()
    assert not Path(seen["HOME"]).exists()
    assert not Path(seen["TMPDIR"]).exists()


def test_every_way_out_is_blocked_and_named_even_if_the_error_is_swallowed(app, listener):
    address = f"({OUTSIDE!r}, {listener.getsockname()[1]})"
    app.write(
        {
            "attempts.py": f"""
                import app, asyncio, os, socket, subprocess, sys, urllib.request
                def child(*command, **options):
                    command += ("-c", {connecting(listener)!r})
                    raise OSError(subprocess.run(command, capture_output=True, **options).stderr)
                for attempt in (
                    lambda: socket.create_connection({address}),
                    lambda: socket.socket().connect({address}),
                    lambda: socket.socket().connect_ex({address}),
                    lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"", {address}),
                    lambda: __import__("_socket").socket().connect({address}),
                    lambda: asyncio.run(asyncio.open_connection(*{address})),
                    lambda: urllib.request.urlopen("http://%s:%d" % {address}),
                    lambda: child(sys.executable, "-I", env={{}}),
                    lambda: child({sys.executable!r}),
                    # Only the event that connecting would raise: nothing is sent.
                    lambda: sys.audit("socket.connect", socket.socket(), ("192.0.2.1", 80)),
                ):
                    try:
                        attempt()
                    except OSError as error:
                        assert "compat-canary blocked" in str(error), error
                    else:
                        raise AssertionError(attempt.__code__.co_firstlineno)
            """
        }
    )

    result = app.run("fresh", "--", "python", "-W", "error::DeprecationWarning", "attempts.py")

    assert (result.code, result.cell["blocked"]) == (0, [OUTSIDE, "192.0.2.1"])
    assert f'allow-hosts = ["{OUTSIDE}"] permits it' in result.output
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_loopback_and_allowed_hosts_are_reached(app, listener):
    app.configure(f'allow-hosts = ["{OUTSIDE}"]')
    code = "; ".join(connecting(listener, host) for host in ("127.0.0.1", "localhost", OUTSIDE))

    result = app.run("fresh", "--", "python", "-c", f"import app; {code}; socket.socketpair()")

    assert (result.code, result.cell["blocked"]) == (0, [])


def test_live_alone_gets_the_secrets_and_the_live_tests(live, index):
    index.add("dep", "2.0", GOOD)
    live.write(MARKED)

    result = live.run("fresh", "live")

    assert (result.code, result.versions()) == (0, ["2.0", "1.0"])
    assert [cell["counts"] for cell in result.cells] == [{"passed": 1}] * 2
    assert "test_live" not in Path(result.cells[0]["log"]).read_text()
    assert "the secret OTHER_KEY is not set" in result.output


def test_live_has_the_network_and_is_never_cached(live, listener):
    for _ in range(2):
        result = live.run("live", "--", "python", "-c", f"import app; {connecting(listener)}")
        assert (result.code, result.cell["cached"]) == (0, False)


def test_live_masks_secrets_everywhere_and_is_never_retried(live, cache, tmp_path):
    live.tests(f"""
        import base64, os, pytest, urllib.parse
        KEY = os.environ["API_KEY"]
        @pytest.mark.parametrize("key", [KEY])
        def test_leak(key):
            open({str(tmp_path / "runs")!r}, "a").write("x")
            print(urllib.parse.quote(key, safe=""), base64.b64encode(f"me:{{key}}".encode()))
            assert [key] * 9 == None, key
    """)

    result = live.run("live")

    assert (result.code, (tmp_path / "runs").read_text()) == (1, "x")
    stored = stored_text(cache)
    for text in (result.output, live.report.read_text(), stored):
        assert "***" in text
        assert KEY[:8] not in text
        assert KEY[-8:] not in text
        assert base64.b64encode(f"me:{KEY}".encode()).decode()[8:20] not in text


@given(st.text("abcXYZ019/+-", min_size=1, max_size=40), st.text(" .:\n"), st.text(" .:\n"))
def test_a_mask_hides_the_secret_and_nothing_else(secret, before, after):
    assert Mask([secret])(before + secret + after) == f"{before}***{after}"


def test_live_without_any_secret_is_inconclusive(live, monkeypatch):
    monkeypatch.setenv("API_KEY", "")

    result = live.run("live")

    assert (result.code, result.cells) == (3, [])
    assert "API_KEY, OTHER_KEY" in result.output


def days_ago(days):
    return str(dt.datetime.now(dt.UTC).date() - dt.timedelta(days))


def test_keys_meet_only_locked_green_or_week_old_code(live, index):
    index.add("helper", "1.0")
    index.add("helper", "1.5", date=days_ago(8))
    index.add("helper", "2.0", date=days_ago(6))
    (live.folder / "requirements.lock").unlink()
    assert live.run("live", *QUICKLY).code == 3
    live.run("fresh", *QUICKLY)
    index.add("dep", "2.0", BROKEN)

    result = live.run("live", "--with", "helper", *QUICKLY)

    assert result.cell["packages"] == {"app": "1.0", "dep": "1.0", "helper": "1.5"}


def test_a_new_release_gets_no_key_for_having_passed(live, index):
    (live.folder / "requirements.lock").unlink()
    index.add("dep", "2.0", GOOD, date=days_ago(1))

    fresh, result = live.run("fresh", *QUICKLY), live.run("live", *QUICKLY)

    assert (fresh.versions(), result.code, result.versions()) == (["2.0"], 0, ["1.0"])


def add_rebuilt_wheel(index, date):
    """Installers prefer it to the first wheel of dep 1.0, for its build number."""
    _, content = packages.wheel("dep", "1.0", {"dep/__init__.py": BROKEN})
    index.add_file("dep", "dep-1.0-1-py3-none-any.whl", content, date=date)


PACKAGE = '[[package]]\nname = "dep"\nversion = "1.0"\n'
FILES = '[{{ file = "dep-1.0-py3-none-any.whl", hash = "sha256:{digest}" }}]'
WHEELS = 'wheels = [{{ url = "{url}", hashes = {{ sha256 = "{digest}" }} }}]'
HASHED_LOCKS = [
    ("requirements.lock", "dep==1.0 \\\n  --hash=sha256:{digest}"),
    ("requirements.lock", "dep==1.0 --hash sha512:{long}"),
    ("poetry.lock", f"{PACKAGE}files = {FILES}"),
    ("poetry.lock", f"{PACKAGE}[metadata.files]\ndep = {FILES}"),
    ("pdm.lock", f"{PACKAGE}files = {FILES}"),
    ("pylock.toml", PACKAGE.replace("package", "packages") + WHEELS),
]


@pytest.mark.parametrize(("name", "text"), HASHED_LOCKS)
def test_only_the_files_that_a_lock_names_are_installed_however_new(live, index, name, text):
    [file] = index.listings["dep"]
    file["upload-time"] = f"{days_ago(1)}T00:00:00Z"
    long = hashlib.sha512(index.files[file["url"]]).hexdigest()
    url = index.url.removesuffix("/simple") + file["url"]
    (live.folder / "requirements.lock").unlink()
    live.write({name: text.format(digest=file["hashes"]["sha256"], long=long, url=url)})
    add_rebuilt_wheel(index, "2020-01-01")

    result = live.run("pinned", "live", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0", "1.0"])


def test_a_release_whose_locked_files_are_gone_is_not_installed(live):
    live.lock(f"dep==1.0 --hash=sha256:{'0' * 64}")

    result = live.run("pinned", "live", *QUICKLY)

    assert (result.code, "passed" in result.verdicts) == (3, False)
    assert "dep 1.0 has no file with a hash that the lock names" in result.output


def test_without_hashes_each_file_must_be_a_week_old(live, index):
    add_rebuilt_wheel(index, days_ago(1))
    index.add("dep", "2.0", GOOD, date=days_ago(1))
    old = live.run("live", *QUICKLY)
    live.lock("dep==2.0")
    new = live.run("live", *QUICKLY)
    live.lock(f"dep @ {index.url.removesuffix('/simple')}{index.listings['dep'][-1]['url']}")
    undated = live.run("live", *QUICKLY)

    assert (old.code, new.code, new.cells, undated.code, undated.cells) == (0, 3, [], 3, [])


def test_passed_values_and_tokens_in_addresses_are_masked(app, index, cache, monkeypatch):
    login, query, fixed = "ghp4Zk81Lq0Wm", "Vb7Nn2Qq9Xs4", "Jd83hsP0aQ7Lm2Zx9"
    monkeypatch.setenv("HF_TOKEN", KEY)
    monkeypatch.setenv("HUB", f"https://{login}@hub.invalid/models?token={query}")
    monkeypatch.setenv("MODE", "answer")
    app.configure(f'env = ["HF_TOKEN", "HUB", "MODE", "OTHER={fixed}"]')
    app.tests("""
        import os
        def test_answer():
            raise ValueError([os.environ[name] for name in ("HF_TOKEN", "HUB", "OTHER")])
    """)

    result = app.run("fresh")

    assert "https://***@hub.invalid/models" in result.errors["tests/test_app.py::test_answer"]
    text = result.output + app.report.read_text() + stored_text(cache)
    assert [secret for secret in (KEY, login, query, fixed) if secret in text] == []


@pytest.mark.parametrize("fault", [None, 403])
def test_a_token_in_the_address_of_a_requirement_is_masked(app, index, cache, fault):
    index.add("dep", "2.0", BROKEN)
    plain = index.listings["dep"].pop()["url"]
    index.files[path := f"{plain}?token=Vb7Nn2Qq9Xs4"] = index.files[plain]
    index.faults["?token"] = fault
    address = index.url.removesuffix("/simple") + path

    result = app.run("latest", "--upstream", f"dep @ {address}", *QUICKLY)

    assert result.code == (3 if fault else 1)
    records = "".join(path.read_text() for path in cache.rglob("runs/*/*/*.txt"))
    assert "Vb7Nn2Qq9Xs4" not in result.output + app.report.read_text() + records


@pytest.mark.parametrize(
    ("name", "value", "is_passed", "is_secret"),
    [
        ("HF_TOKEN", "hunter", True, True),
        ("AWS_SECRET_ACCESS_KEY", "/bPxRfiCY7k/K7MDENG", True, True),
        ("LICENCE", "A1B2-C3D4-E5F6", True, True),
        ("DB_PASSWORD", "correct horse", False, True),
        ("MODE", "1", True, False),
        ("USE_AUTH", "true", True, False),
        ("STAGE", "production", True, False),
        ("DJANGO_SETTINGS_MODULE", "tests.settings.local", True, False),
        ("KEY_FILE", sys.executable, True, False),
        ("DATA", "/nowhere/fixtures", True, False),
        ("SERVER", "postgres://app@localhost:5432/tests", True, False),
        ("TOKENIZERS_PARALLELISM", "disabled", False, False),
        ("API_KEY", "test_api_key", False, False),
        ("MODEL", "model-4o-mini-2024-07-18", False, False),
    ],
)
def test_harmless_values_are_not_masked(name, value, is_passed, is_secret):
    assert secrets_in({name: value}, [name] * is_passed) == [value] * is_secret


def test_a_proxy_does_not_reach_a_keyless_cell(app, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://me:password@127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    app.configure('allow-hosts = ["other.localhost"]')

    assert (
        app.run("fresh", "--", "sh", "-c", 'test -z "$http_proxy" && python -c "import app"').code
        == 0
    )


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("HOOK", "https://example.invalid/ping/{}", "5f1c9a7e-3b2d-4c8f-9e6a-7d0b1c2e3f4a"),
        ("API_TOKEN", "https://example.invalid/run?code={}", "Zk3_x9Qw-7Lm2_Pq8Rt-5Yv1"),
        ("DATABASE_URL", "postgres://me:{}@example.invalid/db", "Zk3x9Q/w7Lm2Pq"),
        ("DB_PWD", "{}", "correcthorse"),
    ],
    ids=["in a path", "in a query", "a password with a slash", "only letters"],
)
def test_the_secret_in_a_passed_value_is_masked(name, value, secret):
    mask = Mask(secrets_in({name: value.format(secret)}, [name]))

    assert mask(value.format(secret)) == value.format("***")
