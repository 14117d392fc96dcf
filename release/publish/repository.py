"""Where a release goes, from the same flags, variables and .pypirc that twine reads."""

import os
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote, urlsplit

from twine import auth, exceptions, utils

from canary._util.errors import UsageError
from canary.gating.index import indexes
from release.options import ReleaseSettings

TOKEN_USER = "__token__"


def _variable(name: str) -> str | None:
    # A secret that was never set reaches a workflow's step as an empty variable.
    return os.environ.get(f"TWINE_{name}") or None


@dataclass(frozen=True)
class Repository:
    url: str
    _config: utils.RepositoryConfig

    @property
    def is_pypi(self) -> bool:
        return self.url.startswith((utils.DEFAULT_REPOSITORY, utils.TEST_REPOSITORY))

    @property
    def simple_url(self) -> str:
        """Where such an index usually lists what was uploaded to it."""
        if self.url.startswith(utils.DEFAULT_REPOSITORY):
            return indexes.pypi_address()
        return f"{self.url.rstrip('/').removesuffix('/legacy')}/simple/"

    @property
    def authority(self) -> str | None:
        return _variable("CERT") or self._config.get("ca_cert")

    @property
    def client_certificate(self) -> str | None:
        return _variable("CLIENT_CERT") or self._config.get("client_cert")

    @cached_property
    def login(self) -> tuple[str, str] | None:
        """Find a stored login. Asked for one, twine might mint a token, even in a dry run."""
        user = _variable("USERNAME") or self._config.get("username")
        password = _variable("PASSWORD") or self._config.get("password")
        if not password:
            keyring = auth.Private(self._config, auth.CredentialInput(user))
            user = user or (TOKEN_USER if self.is_pypi else keyring.get_username_from_keyring())
            password = keyring.get_password_from_keyring() if user else None
        return (user or TOKEN_USER, password) if password else None


def is_named(options: ReleaseSettings) -> bool:
    variables = map(_variable, ("REPOSITORY", "REPOSITORY_URL"))
    return any((options.repository, options.repository_url, *variables))


def choose(options: ReleaseSettings) -> Repository:
    name, url = options.repository, options.repository_url
    if not name and not url:
        name, url = _variable("REPOSITORY"), _variable("REPOSITORY_URL")
    try:
        config = utils.get_repository_from_config(utils.DEFAULT_CONFIG_FILE, name or "pypi", url)
    except (exceptions.TwineException, KeyError) as error:
        raise UsageError(f"repository: {str(error).splitlines()[0]}") from None
    if url and urlsplit(url).username:
        config.update({key: unquote(config[key] or "") for key in ("username", "password")})
    address = str(config["repository"])
    # PyPI answers its own address without the final slash with a redirect.
    is_unfinished = f"{address}/" in (utils.DEFAULT_REPOSITORY, utils.TEST_REPOSITORY)
    return Repository(f"{address}/" if is_unfinished else address, config)
