"""Real breakages, each with a script that shows it and the releases that did it."""

from dataclasses import dataclass, field


@dataclass
class Incident:
    # None for the project that `files` make.
    subject: str | None
    python: str
    good: str | None
    bad: str | None
    # Each culprit, with its last good and first bad release.
    causes: dict
    # None to run pytest.
    script: str | None
    timeout: int = 120
    files: dict = field(default_factory=dict)
    # Whether the benchmark's peer, which bisects a subject's dependencies, has a chance.
    is_for_peer: bool = True


def _project(module, code="", dependencies=(), tests=()):
    pyproject = f"""
        [project]
        name = "{module}"
        version = "1.0"
        dependencies = {list(dependencies)}
        [dependency-groups]
        test = {list(tests)}
        [tool.setuptools]
        py-modules = ["{module}"]
    """
    return {"pyproject.toml": pyproject, f"{module}.py": code}


_SETUPTOOLS_78 = {"setuptools": ("77.0.3", "78.0.1")}
_DRAIN = """
    from drain3.drain import Drain
    assert Drain().add_log_message("user 1 left")[0].size == 1
"""


INCIDENTS = {
    "deprecated-then-removed": Incident(
        "python-barcode[images]==0.14.0",
        "3.10",
        "2022-05-25",
        "2025-06-01",
        {"pillow": ("9.5.0", "10.0.0")},
        """
        from barcode import Code128
        from barcode.writer import ImageWriter
        assert Code128("canary", writer=ImageWriter()).render().width > 0
        """,
    ),
    "cannot-move-alone": Incident(
        "cachecontrol==0.12.11",
        "3.10",
        "2022-06-01",
        "2025-06-01",
        {"urllib3": ("1.26.20", "2.0.0")},
        """
        from cachecontrol.serialize import Serializer
        from requests import Request
        from urllib3 import HTTPResponse
        request = Request("GET", "http://localhost/").prepare()
        assert Serializer().dumps(request, HTTPResponse(status=204), b"").startswith(b"cc=")
        """,
    ),
    "binary-interface": Incident(
        "cftime==1.6.2",
        "3.11",
        "2023-07-01",
        "2025-10-01",
        {"numpy": ("1.26.4", "2.0.0")},
        "from cftime import DatetimeNoLeap; assert DatetimeNoLeap(2000, 3, 1).dayofyr == 60",
    ),
    "yanked-culprit": Incident(
        "docker==7.0.0",
        "3.11",
        "2024-01-01",
        "2025-10-01",
        {"requests": ("2.31.0", "2.32.0")},
        """
        import os, socket, tempfile, threading
        from docker import APIClient
        path = os.path.join(tempfile.gettempdir(), "daemon")
        daemon = socket.socket(socket.AF_UNIX)
        daemon.bind(path)
        daemon.listen()
        def answer():
            client = daemon.accept()[0]
            client.recv(9999)
            client.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 2\\r\\n\\r\\nOK")
        threading.Thread(target=answer, daemon=True).start()
        assert APIClient(f"unix://{path}", version="1.41").ping()
        """,
    ),
    "undeclared-dependency-dropped": Incident(
        "djangorestframework==3.12.4",
        "3.11",
        "2021-04-01",
        "2025-06-01",
        {"django": ("3.2.25", "4.0")},
        """
        from django.conf import settings
        settings.configure(USE_I18N=False)
        from rest_framework.fields import BooleanField
        assert BooleanField().to_internal_value("yes") is True
        """,
    ),
    "removed-name": Incident(
        "flask==2.2.2",
        "3.11",
        "2023-02-01",
        "2025-06-01",
        {"werkzeug": ("2.3.8", "3.0.0")},
        "from flask import Flask; assert Flask('shop').name == 'shop'",
    ),
    "three-culprits": Incident(
        "flask==1.1.2",
        "3.8",
        "2020-06-01",
        "2025-06-01",
        {
            "itsdangerous": ("2.0.1", "2.1.0"),
            "jinja2": ("3.0.3", "3.1.0"),
            "werkzeug": ("2.0.3", "2.1.0"),
        },
        "from flask import Flask; assert Flask('shop').test_client().get('/').status_code == 404",
    ),
    "removed-keyword": Incident(
        "openai==1.40.0",
        "3.11",
        "2024-08-08",
        "2025-10-01",
        {"httpx": ("0.27.2", "0.28.0")},
        "from openai import OpenAI; assert not OpenAI(api_key='none').is_closed()",
    ),
    "hang-at-exit": Incident(
        "sqlalchemy[aiosqlite]==2.0.36",
        "3.11",
        "2024-11-01",
        "2026-06-01",
        {"aiosqlite": ("0.21.0", "0.22.0")},
        """
        import asyncio
        from sqlalchemy.ext.asyncio import create_async_engine
        database = create_async_engine("sqlite+aiosqlite:///:memory:")
        async def use_and_never_dispose():
            async with database.begin() as connection:
                await connection.exec_driver_sql("create table t (x)")
        asyncio.run(use_and_never_dispose())
        """,
        timeout=12,
    ),
    "build-requirement": Incident(
        "drain3==0.9.11",
        "3.11",
        "2025-03-23",
        "2025-03-24T16:00:00Z",
        _SETUPTOOLS_78,
        _DRAIN,
        is_for_peer=False,
    ),
    "build-requirement-of-a-dependency": Incident(
        None,
        "3.11",
        None,
        "2025-03-24T16:00:00Z",
        _SETUPTOOLS_78,
        "import logs",
        files=_project("logs", _DRAIN, ["drain3"]),
        is_for_peer=False,
    ),
    "new-python": Incident(
        "pydub==0.25.1",
        "3.13",
        None,
        None,
        {"python": ("3.12.1", "3.13.0")},
        "from pydub import AudioSegment; assert len(AudioSegment.silent(50)) == 50",
        is_for_peer=False,
    ),
    "pytest-plugin": Incident(
        None,
        "3.11",
        "2024-01-26",
        "2024-01-28T06:00:00Z",
        {"pytest": ("7.4.4", "8.0.0")},
        None,
        files={
            **_project("waits", "async def one(): return 1", tests=["pytest", "pytest-asyncio"]),
            "tests/__init__.py": "",
            "tests/test_app.py": """
                import pytest, waits
                @pytest.mark.asyncio
                async def test_one(): assert await waits.one() == 1
            """,
        },
        is_for_peer=False,
    ),
}
