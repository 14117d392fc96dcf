"""Requests to GitHub's REST API, with its paging, rate limits and cut-off answers."""

import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import requests

from canary import __version__
from canary._util import verbose
from canary._util.errors import Trouble

_TIMEOUT = 30
_ATTEMPTS = 4
# Seconds in all. The job that notifies has twenty minutes.
_PATIENCE = 900


class Refusal(Trouble):
    """GitHub understood the request, and said no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(Trouble):
    """The request may or may not have had its effect."""


def _rate_limit(response: requests.Response, attempt: int) -> float | None:
    """Return how long GitHub asks us to wait, if it does."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    is_limit = response.status_code == 429 or "rate limit" in response.text.lower()
    return 60 << attempt if is_limit else None


class Client:
    def __init__(self, url: str, token: str | None) -> None:
        self._url = url.rstrip("/")
        self._token = token
        self._waited = 0.0
        self._session = requests.Session()
        self._session.auth = self._authorize  # A mere header would give way to ~/.netrc.
        self._session.headers.update(
            {
                "Accept": "application/vnd.github+json",
                "User-Agent": f"compat-canary/{__version__}",
                "X-GitHub-Api-Version": "2022-11-28",
            }
        )

    def close(self) -> None:
        self._session.close()

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._token and urlsplit(request.url or "")[:2] == urlsplit(self._url)[:2]:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > _PATIENCE:
            raise Trouble(f"GitHub's rate limit lasts another {seconds:.0f} s, which is too long")
        time.sleep(seconds)

    def _once(self, method: str, url: str, **content: Any) -> requests.Response:
        what = f"{method} {urlsplit(url).path}"
        for attempt in range(_ATTEMPTS):
            verbose.say(f"{method} {url}")
            try:
                response = self._session.request(method, url, timeout=_TIMEOUT, **content)
            except requests.RequestException as error:
                raise Unanswered(f"GitHub did not answer {what}: {type(error).__name__}") from None
            if (seconds := _rate_limit(response, attempt)) is None or attempt == _ATTEMPTS - 1:
                break
            self._wait(seconds)
        message = f"GitHub answered {what} with {response.status_code}: {response.text[:300]}"
        if response.status_code >= 500:
            raise Unanswered(message)
        if not response.ok:
            raise Refusal(message, response.status_code)
        return response

    def _repeating(self, method: str, url: str, **content: Any) -> requests.Response:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._once(method, url, **content)
            except Unanswered:
                self._wait(2**attempt)
        return self._once(method, url, **content)

    def get(self, path: str, **query: str) -> Any:
        return self._repeating("GET", self._url + path, params=query).json()

    def each(self, path: str, **query: str) -> Iterator[Any]:
        response = self._repeating("GET", self._url + path, params={**query, "per_page": "100"})
        yield from response.json()
        while following := response.links.get("next"):
            response = self._repeating("GET", following["url"])
            yield from response.json()

    def patch(self, path: str, content: Mapping[str, Any]) -> None:
        self._repeating("PATCH", self._url + path, json=content)

    def create(self, path: str, content: Mapping[str, Any], *, key: str) -> Any:
        """Add to a collection, only once: after a lost answer, look for an item with this `key`."""
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._once("POST", self._url + path, json=content).json()
            except Unanswered:
                self._wait(2**attempt)
                for item in self.each(path):
                    if (item[key] or "").strip() == content[key].strip():
                        return item
        return self._once("POST", self._url + path, json=content).json()
