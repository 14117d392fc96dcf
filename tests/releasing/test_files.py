"""The gates that read the built files: build, metadata, pypi, contents and secrets."""

import io
import sys
import zipfile

import pytest
from packaging.tags import sys_tags
from support import packages

from releasing.project import DESCRIBED, MANIFEST, SDIST, WHEEL

# In pieces, or this project's own sdist would be seen to hold them.
KEY_HEADER = "-----BEGIN RSA " + "PRIVATE KEY-----"
KEY = f"{KEY_HEADER}\n{'MIIEow' * 10}\n"
TOKEN = "pypi-" + "AgE" + "x" * 80


def test_a_build_that_reads_a_file_which_the_sdist_lacks(app):
    app.declare(before="open('CHANGES.md')", not_in_sdist=["CHANGES.md"])
    app.write({"CHANGES.md": ""})
    app.release()

    result = app.check()

    assert (result.code, result.failed) == (1, {"build"})
    assert "a wheel from the sdist does not build" in result.problems("build")
    assert "CHANGES.md" in result.problems("build")
    assert not result.gate("install")["ok"]


def test_what_twine_passes_and_pypi_refuses(app):
    faults = {
        "Classifier: Programing Language :: Python": "mean 'Programming Language :: Python'",
        "Classifier: Private :: Do Not Upload": "forbids an upload",
        "Classifier: Natural Language :: Ukranian": "is deprecated",
        f"Summary: {'x' * 513}": "longer than 512",
        f"Project-URL: {'x' * 33}, https://example.com": "URL label",
        "Home-page: example.com": "not a valid URL",
        "Author-email: me@example": "not a valid email address",
    }
    tolerated = "Maintainer-email: us@example.com>"
    extras = {"git": ["dep @ git+https://example.invalid/dep "]}
    app.declare(version="1.0+mine", extras=extras, lines=[*faults, tolerated, *DESCRIBED])
    app.commit()

    result = app.check()

    assert result.failed == {"pypi"}
    for expected in (*faults.values(), "direct dependency", "local version 1.0+mine"):
        assert expected in result.problems("pypi")
    assert "us@example.com" not in result.output


def test_a_wheel_that_claims_to_unpack_past_the_limit_is_refused_unread(app):
    app.release()
    name, content = packages.wheel("app", "1.0", {"app/__init__.py": ""}, DESCRIBED)
    with zipfile.ZipFile(huge := io.BytesIO(content), "a") as wheel:
        wheel.writestr("app/data", "")
        wheel.getinfo("app/data").file_size = 9 * 2**30
    app.write({f"wheelhouse/{name}": huge.getvalue()})

    result = app.check("--wheels", app.folder / "wheelhouse")

    assert result.code == 1
    assert "unpacks to more than 8 GiB" in result.problems("build")


def test_wheels_from_elsewhere_meet_the_same_gates(app):
    code = {"app/__init__.py": ""}
    licensed = "\n".join(
        [
            *("Metadata-Version: 2.4", "Name: app", "Version: 1.0", "License: MIT"),
            *("License-Expression: MIT", "License-File: LICENSE", *DESCRIBED),
        ]
    )
    wheels = {
        "cp38-abi3-linux_s390x": code,
        "cp38-abi3-macosx_14_2_arm64": {**code, "{info}/METADATA": licensed},
        "cp39-abi3-win32": {**code, "{info}/METADATA": licensed.replace("n: MIT", "n: BSD")},
        "cp38-abi3-win32": {"app/other.py": "", "app/.env": "A=1"},
        "cp38-abi3-win_arm64": {**code, "{info}/entry_points.txt": "[console_scripts]\na b=app:x"},
    }
    app.release()
    for tag, files in wheels.items():
        name, content = packages.wheel("app", "1.0", files, DESCRIBED, tag)
        app.write({f"wheelhouse/{name}": content})
    commented = io.BytesIO(content)
    with zipfile.ZipFile(commented, "a") as wheel:
        wheel.comment = b"hello"
    app.write({"wheelhouse/App-1.0-cp38-abi3-win_amd64.whl": commented.getvalue()})

    result = app.check("--wheels", app.folder / "wheelhouse")

    assert result.failed == {"metadata", "pypi", "contents", "secrets"}
    assert "license-expression" in result.problems("metadata")
    for expected in (
        *("tag linux_s390x", "tag macosx_14_2_arm64", "both License and", "licenses/LICENSE"),
        *("script name 'a b'", "is not named app-1.0", "has a comment", "lacks App-1.0.dist-info"),
    ):
        assert expected in result.problems("pypi")
    assert "win32.whl: app/__init__.py" in result.problems("contents")
    assert "not installed on this machine" in result.notes("install")


def test_missing_files_secrets_and_a_bad_readme_are_reported_at_once(app):
    app.declare(
        home="src",
        ship=["app/*.py", "app/*.json"],
        lines=["Description-Content-Type: text/x-rst", "Description: `broken"],
    )
    (app.folder / "app/__init__.py").unlink()
    missing = ["src/app/sub/__init__.py", "src/app/prompt.md", "src/second/__init__.py"]
    missing.append("src/app/examples/__init__.py")
    secrets = {
        ".env": "A=1",
        ".pypirc": "",
        "src/app/account.json": '{"key": "' + KEY.replace("\n", "\\n") + '"}',
        "tests/.env": "OPENAI_API_KEY=sk-0123456789",
        "docs/upload.md": TOKEN,
        "prod.env": "OPENAI_API_KEY=sk-0123456789",
        "examples/a.key": KEY,
    }
    app.write(
        {
            "src/app/__init__.py": "def f():\n from . import examples",
            **dict.fromkeys(missing, ""),
            **secrets,
        }
    )
    app.release()

    result = app.check()

    assert result.failed == {"metadata", "contents", "secrets", "install"}
    assert "syntax errors in markup" in result.problems("metadata")
    assert all(name in result.problems("contents") for name in missing)
    assert all(f" in {name}. " in result.problems("secrets") for name in secrets)
    assert not any(secret in result.output for secret in ("MIIEow", "sk-0123", TOKEN))


def test_what_sound_projects_leave_out_or_ship_raises_no_alarm(app):
    left_out = ["app/tests/test_it.py", "app/README.md", "app/.gitignore", "app/notes.txt"]
    app.declare(ship=["app/*.py", "app/*.pem"], lines=[*DESCRIBED, "Classifier: Private :: Ours"])
    app.configure('unshipped = "app/notes.txt"\nnot-secret = ["app/*.pem"]\npypi-rules = false')
    app.write(
        {
            **dict.fromkeys(left_out, ""),
            "app/keys.py": f"HEADER = '{KEY_HEADER}'\nSOME_RATHER_LONG_NAME_OF_A_CONSTANT = 1",
            "app/demo.pem": KEY,
            ".env.example": "API_KEY=put-yours-here",
            "tests/.env": "FOO=bar",
        }
    )
    app.release()

    result = app.check()

    assert result.code == 0
    assert {path.name for path in app.dist.iterdir()} == {WHEEL, SDIST, MANIFEST}


@pytest.mark.skipif(sys.platform != "linux", reason="the wheel is tagged for Linux")
def test_the_wheel_from_elsewhere_is_the_one_that_is_installed(app):
    tag = next(str(tag) for tag in sys_tags() if tag.platform.startswith(("many", "musl")))
    app.declare(ship=["app/*.py"])
    app.write({"app/speedups.c": ""})
    app.release()
    files = {"app/__init__.py": "raise OSError('built elsewhere')", "app/speedups.so": ""}
    name, content = packages.wheel("app", "1.0", files, DESCRIBED, tag)
    app.write({f"wheelhouse/{name}": content})

    result = app.check("--wheels", app.folder / "wheelhouse")

    assert "built elsewhere" in result.problems("install")
    assert "not built from this commit: it has another app/__init__.py" in result.output
    assert "speedups.c" not in result.problems("contents")
