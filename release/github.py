"""Talking to the runner of GitHub Actions."""

import os
from pathlib import Path


def is_running() -> bool:
    return bool(os.environ.get("GITHUB_ACTIONS"))


def mask(secret: str) -> None:
    """The runner takes this line out of the log, and hides the secret from then on."""
    escaped = secret.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::add-mask::{escaped}", flush=True)


def set_outputs(**flags: bool) -> None:
    if path := os.environ.get("GITHUB_OUTPUT"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.writelines(f"{name}={str(value).lower()}\n" for name, value in flags.items())
