"""The change in an upstream's repository that broke a test."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Commit:
    hash: str
    subject: str
