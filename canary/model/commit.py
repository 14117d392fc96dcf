"""The change in an upstream's repository that broke a test."""

import datetime as dt
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Commit:
    sha: str
    subject: str
    # When it was committed, in UTC.
    date: dt.date | None = None
    url: str | None = None
    # Earlier commits that gave no answer, the newest first. With any, each may be the first bad.
    untested: tuple["Commit", ...] = ()
