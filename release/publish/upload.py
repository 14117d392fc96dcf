"""Uploading one file through twine, in this process, so that no token is in an argument or file."""

import logging
from pathlib import Path
from typing import Any

import requests
import twine.repository
from requests.adapters import HTTPAdapter
from twine.exceptions import TwineException
from twine.package import PackageFile

from canary._util import verbose
from canary._util.errors import Trouble
from canary._util.words import shortened
from release import output
from release.errors import Refused
from release.publish.repository import TOKEN_USER, Repository
from release.publish.trusted import Exchange, service

_SILENCE = 300
_FIXES = {
    "older than 14 days": "Release a new version.",
    "previously used": "Release a new version.",
    "Non-user identities": "The publisher on PyPI is registered for another project name.",
}


class AlreadyExists(Refused):
    """The index has a file of that name. Only its hash can tell whether it is ours."""


class _Impatient(HTTPAdapter):
    """twine itself would wait for ever on a connection that has gone dead."""

    def send(self, request: requests.PreparedRequest, *args: Any, **keywords: Any) -> Any:
        keywords["timeout"] = keywords.get("timeout") or _SILENCE
        return super().send(request, *args, **keywords)


class Uploader:
    def __init__(self, repository: Repository) -> None:
        # Its warnings quote the server as it is.
        twine.repository.logger.setLevel(logging.CRITICAL)
        self._repository = repository
        self._twine = twine.repository.Repository(repository.url, None, None, True)
        self._twine.set_certificate_authority(repository.authority)
        self._twine.set_client_certificate(repository.client_certificate)
        for scheme in ("http://", "https://"):
            self._twine.session.mount(scheme, _Impatient(max_retries=3))
        is_trusted = bool(service()) and not repository.login
        self.exchange = Exchange(repository.url, self._twine.session) if is_trusted else None
        self.has_credentials = bool(is_trusted or repository.login or repository.client_certificate)
        # PyPI fails an upload that has them unless its token was minted.
        self.takes_attestations = is_trusted or not repository.is_pypi

    @property
    def secrets(self) -> list[str]:
        if self.exchange:
            return self.exchange.secrets
        return list((self._repository.login or ())[1:])

    def prepare(self, path: Path) -> PackageFile:
        try:
            package = PackageFile.from_filename(str(path), None)
            if self.takes_attestations and (beside := output.attestations(path)):
                package.add_attestations(list(map(str, beside)))
        except TwineException as error:
            raise Refused(f"twine cannot upload {path.name}: {error}") from None
        return package

    def send(self, package: PackageFile) -> None:
        name = package.basefilename
        login = (TOKEN_USER, self.exchange.token()) if self.exchange else self._repository.login
        self._twine.session.auth = login
        again = "Run `canary-release publish` again: it sends only what is missing."
        verbose.say(f"POST {self._repository.url} with {name}")
        try:
            response = self._twine.upload(package)
        except requests.exceptions.SSLError:
            raise Trouble("the index's certificate is not trusted. Set TWINE_CERT.") from None
        except requests.RequestException:
            raise Trouble(f"the connection failed while {name} was sent. {again}") from None
        finally:
            self._twine.session.auth = None
        status = response.status_code
        if 200 <= status < 300:
            return
        # PyPI explains itself in the reason phrase, and other indexes in the body.
        said = " ".join(f"{response.reason} {response.text}".split())
        answer = f"the index answers {name} with {status} {shortened(said, 400)}"
        if status == 409 or (status == 400 and "already exist" in said.lower()):
            raise AlreadyExists(answer)
        if status in (408, 429) or status >= 500:
            raise Trouble(f"{answer}\n{again}")
        fixes = [fix for words, fix in _FIXES.items() if words in said]
        if response.is_redirect:
            fixes.append(f"It redirects to {response.headers['location']}: is that the address?")
        raise Refused("\n".join([answer, *fixes]))
