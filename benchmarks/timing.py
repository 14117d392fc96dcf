"""Running a command and measuring it."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

JOBS = "2"
Command = Sequence[str | Path]


def timed(
    command: Command, folder: Path, variables: Mapping[str, str] = {}, status: int = 0
) -> tuple[float, str]:
    """The seconds that it took, and its output. A wrong status ends the benchmark."""
    # Bytecode is allowed on both sides, as it is for most users.
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.sync()  # Or this run would pay for the last one's writes.
    started = time.perf_counter()
    done = subprocess.run(
        command,
        cwd=folder,
        env={**inherited, "PATH": path, **variables},
        capture_output=True,
        text=True,
        errors="replace",
    )
    seconds = time.perf_counter() - started
    if done.returncode != status:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return seconds, done.stdout


def in_turn(times: int, *sides: Callable[[], float]) -> list[float]:
    """Each side's median."""
    rounds = [[side() for side in sides] for _ in range(times)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def show(work: str, peer: float, ours: float, remark: str = "") -> None:
    print(f"| {work} | {peer:.1f} s | {ours:.2f} s | {peer / ours:.1f}x | {remark} |", flush=True)
