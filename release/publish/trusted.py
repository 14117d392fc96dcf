"""Trusted Publishing: trading a CI job's identity for a short-lived upload token.

twine does this too, but only for PyPI's own addresses, and without masking the token.
"""

import ipaddress
import os
import time
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

import id as ambient
import msgspec
import requests
import urllib3
from id._internal.oidc.ambient import detect_gitlab

from canary._util import verbose
from canary._util.errors import Trouble, UsageError
from canary.github import actions
from release.errors import Refused

T = TypeVar("T")
# A large file must not outlast the token that its upload started with.
_RENEW_WITHIN = 300
_LIFETIME = 900


@dataclass(frozen=True)
class _Audience:
    audience: str


@dataclass(frozen=True)
class _Token:
    token: str
    expires: float | None = None


@dataclass(frozen=True)
class _Refusal:
    errors: list[dict[str, Any]]


@dataclass(frozen=True)
class _Claims:
    aud: str | list[str] = ""
    repository: str = ""
    workflow_ref: str = ""
    job_workflow_ref: str = ""
    environment: str = ""
    # GitLab's.
    project_path: str = ""
    ci_config_ref_uri: str | None = None


def service() -> str | None:
    """Name the CI service that can vouch for this job."""
    return "GitHub" if actions.is_running() else "GitLab" if os.environ.get("GITLAB_CI") else None


def _github_identity(audience: str) -> str | None:
    try:
        return ambient.detect_credential(audience)
    except ambient.GitHubOidcPermissionCredentialError:
        raise UsageError(
            "this job cannot prove its identity. Give it `permissions: id-token: write`."
        ) from None
    except (ambient.IdentityError, urllib3.exceptions.HTTPError):
        # Its message may quote the answer.
        raise Trouble("GitHub gave this job no identity token. Run this again.") from None


def _gitlab_identity(audience: str) -> str | None:
    try:
        # detect_credential asks Google first, and takes the identity of a runner that is there.
        identity = detect_gitlab(audience)
        if _claims(identity or "").aud in (audience, [audience]):
            return identity
    except (ambient.IdentityError, ValueError):
        pass
    raise UsageError(
        "this job cannot prove its identity. Give it "
        f"`id_tokens: {{{audience.upper()}_ID_TOKEN: {{aud: {audience}}}}}`."
    )


def _claims(identity: str) -> _Claims:
    return msgspec.json.decode(ambient.decode_oidc_token(identity)[1], type=_Claims)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _decoded(response: requests.Response, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=kind)
    except msgspec.DecodeError:
        raise Trouble(
            f"{response.url} answers {response.status_code} {response.reason}, not as Trusted "
            "Publishing does. Run this again."
        ) from None


def publisher(identity: str) -> str:
    """List the four values that PyPI's form asks for, from the claims that must match them."""
    claims = _claims(identity)
    environment = f"  Environment name: {claims.environment or '(leave it empty)'}"
    if claims.project_path:
        namespace, _, project = claims.project_path.rpartition("/")
        file = (claims.ci_config_ref_uri or "").partition("//")[2].partition("@")[0]
        return (
            f"  Namespace: {namespace}\n  Project name: {project}\n"
            f"  Top-level pipeline file path: {file}\n{environment}"
        )
    owner, _, repository = claims.repository.partition("/")
    caller, called = (r.partition("@")[0] for r in (claims.workflow_ref, claims.job_workflow_ref))
    lines = [
        f"  Owner: {owner}",
        f"  Repository name: {repository}",
        f"  Workflow name: {(caller or called).rpartition('/')[2]}",
        environment,
    ]
    if caller and called and caller != called:
        lines.append(
            f"This job is in the reusable workflow {called}, which PyPI does not support. "
            f"Move the job into {caller}."
        )
    return "\n".join(lines)


class Exchange:
    def __init__(self, upload_url: str, session: requests.Session) -> None:
        address = urlsplit(upload_url)
        if address.scheme != "https" and not _is_loopback(address.hostname or ""):
            raise UsageError("repository-url: Trusted Publishing needs an https:// address")
        self._base = f"{address.scheme}://{address.netloc}/_/oidc"
        self._session = session
        self._expires = 0.0
        # Every token and identity so far, for keeping them out of messages.
        self.secrets: list[str] = []

    def identity(self) -> str:
        """Ask each time: an identity mints once, and GitHub gives a new one."""
        response = self._ask("GET", "audience")
        if response.status_code in (401, 403, 404, 405):
            raise UsageError(
                f"the index offers no Trusted Publishing: {response.url} answers "
                f"{response.status_code}. Set TWINE_USERNAME and TWINE_PASSWORD."
            )
        verbose.say(f"asking {service()} for this job's identity")
        ask = _github_identity if actions.is_running() else _gitlab_identity
        identity = ask(_decoded(response, _Audience).audience)
        assert identity, "in a job there is an identity or an error"
        self.secrets.append(identity)
        return identity

    def token(self) -> str:
        # A GitLab job has one identity, so its token has to last.
        can_renew = actions.is_running() or not self._expires
        if not can_renew and time.time() > self._expires:
            raise Trouble("the token has expired. Run this job again: it sends what is missing.")
        if can_renew and time.time() + _RENEW_WITHIN > self._expires:
            minted = self._mint()
            self._expires = minted.expires or time.time() + _LIFETIME
            self.secrets.append(minted.token)
            if actions.is_running():  # Elsewhere the command would only print the token.
                actions.mask(minted.token)
        return self.secrets[-1]

    def _mint(self) -> _Token:
        identity = self.identity()
        response = self._ask("POST", "mint-token", json={"token": identity})
        if response.status_code != 422:
            return _decoded(response, _Token)
        errors = _decoded(response, _Refusal).errors
        reasons = "; ".join(f"{error.get('code')}: {error.get('description')}" for error in errors)
        message = f"the index gave no token: {reasons}"
        if any(str(error.get("code")).endswith("-publisher") for error in errors):
            message += (
                f"\nIn the project's Publishing settings on PyPI, add a {service()} publisher with "
                f"these values, and run this job again:\n{publisher(identity)}"
            )
        raise Refused(message)

    def _ask(self, method: str, path: str, json: object = None) -> requests.Response:
        url = f"{self._base}/{path}"
        verbose.say(f"{method} {url}")
        try:
            return self._session.request(method, url, json=json, allow_redirects=False, timeout=30)
        except requests.RequestException:
            raise Trouble(f"{url} does not answer. Run this again.") from None
