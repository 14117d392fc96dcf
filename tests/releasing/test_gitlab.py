"""Trusted Publishing from a GitLab job, whose identity comes in a variable."""

import pytest

from releasing.project import SDIST, WHEEL
from releasing.warehouse import GITLAB, GITLAB_CLAIMS, identity


@pytest.fixture
def publish(checked, warehouse, monkeypatch):
    monkeypatch.setenv("GITLAB_CI", "true")

    def run(token):
        monkeypatch.setenv("PYPI_ID_TOKEN", token)
        return checked.command("publish", "--repository-url", f"{warehouse.url}/legacy/")

    return run


def test_one_identity_uploads_every_file_and_no_token_is_printed(publish, warehouse):
    warehouse.lifetime = 200  # On GitHub, that would be renewed before each file.
    token = identity(GITLAB, "pypi", GITLAB_CLAIMS)

    result = publish(token)

    assert (result.code, set(warehouse.files)) == (0, {WHEEL, SDIST})
    [minted] = warehouse.tokens
    assert minted not in result.output
    assert token not in result.output


def test_an_unknown_publisher_gets_the_values_for_pypis_form(publish):
    result = publish(identity(GITLAB, "pypi", {**GITLAB_CLAIMS, "environment": "staging"}))

    assert result.code == 1
    for line in ("a GitLab publisher", "Namespace: octo/tools", "path: .gitlab-ci.yml", "staging"):
        assert line in result.output


def test_a_job_without_a_fitting_identity_is_told_what_to_add(publish, warehouse):
    for token in ("", "nonsense", identity(GITLAB, "sigstore", GITLAB_CLAIMS)):
        result = publish(token)

        assert (result.code, warehouse.files) == (2, {})
        assert "id_tokens: {PYPI_ID_TOKEN: {aud: pypi}}" in result.output
