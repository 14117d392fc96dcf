"""Indexes of every kind work, and their trouble is never an upstream's fault."""

import pytest
from support import packages
from support.library import GOOD, QUICKLY, stored_text

PASSWORD = "s3cret-password"


@pytest.mark.parametrize("fault", [401, 403, 429, 503, b"nonsense"])
def test_an_index_in_trouble_is_inconclusive(app, index, fault):
    index.faults["/simple/dep"] = fault

    result = app.run("fresh", "matrix", *QUICKLY)

    assert (result.code, result.verdicts) == (3, ["infrastructure"] * 2)


@pytest.mark.parametrize("fault", [404, 503, b"half a wheel"])
def test_a_file_that_is_listed_but_not_served_is_inconclusive(app, index, fault):
    index.faults["dep-1.0-py3"] = fault

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.verdicts) == (3, ["infrastructure"])


def test_an_index_that_is_down_is_inconclusive(app, index):
    index.close()

    result = app.run("fresh", "latest", "--subject", "app==1.0")

    assert (result.code, result.verdicts) == (3, ["infrastructure"] * 2)


@pytest.mark.parametrize("place", ["address", "variables"])
def test_a_private_index_without_dates_works_and_its_password_stays_out(
    app, index, cache, monkeypatch, place
):
    index.as_html, index.login = True, f"me:{PASSWORD}"
    index.add("dep", "1.1", yanked=True)
    index.add("dep", "2.0", GOOD)
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    url = index.url.replace("//", f"//{index.login}@") if place == "address" else index.url
    app.configure(more=f'[[tool.uv.index]]\nname = "my-own"\nurl = "{url}"\ndefault = true')
    if place == "variables":
        monkeypatch.setenv("UV_INDEX_MY_OWN_USERNAME", "me")
        monkeypatch.setenv("UV_INDEX_MY_OWN_PASSWORD", PASSWORD)
    app.commit()

    working = app.run("matrix", *QUICKLY)
    index.faults["/simple/dep"] = 500
    failing = app.run("fresh", "matrix", *QUICKLY)

    assert (working.code, working.versions(), failing.code) == (0, ["1.0", "2.0"], 3)
    assert PASSWORD not in stored_text(cache) + working.output + failing.output


def test_a_date_on_an_index_without_dates_is_inconclusive(app, index):
    index.as_html = True

    result = app.run("fresh", "--as-of", "2024-01-01", *QUICKLY)

    assert result.code == 3


def test_the_first_index_that_has_a_package_supplies_its_releases(app, index, tmp_path):
    index.add("dep", "2.0", GOOD)
    (tmp_path / "wheels").mkdir()
    for path, content in index.files.items():
        if "dep-1.0" in path:
            (tmp_path / "wheels" / path.rpartition("/")[2]).write_bytes(content)
    (tmp_path / "config/uv").mkdir(parents=True)
    (tmp_path / "config/uv/uv.toml").write_text('[[index]]\nurl = "../../wheels"\nformat = "flat"')

    result = app.run("latest", "matrix", "--upstream", "dep", *QUICKLY)

    assert (result.code, result.versions()) == (0, ["1.0", "1.0"])


LOGIN_PAGE = ("text/html", b'<html><form>Sign in</form><a href="/help">Help</a></html>')


@pytest.mark.parametrize("page", [LOGIN_PAGE, ("text/html", b""), ("text/plain", b"")])
def test_a_page_that_is_no_listing_is_inconclusive(app, index, page):
    index.faults["/simple/dep"] = page

    result = app.run("fresh", "latest", *QUICKLY)

    assert (result.code, result.verdicts) == (3, ["infrastructure"] * 2)


def test_a_login_page_for_an_indirect_dependency_does_not_lead_to_an_older_release(app, index):
    index.add("dep", "2.0", GOOD, requires=["inner"])
    index.faults["/simple/inner"] = LOGIN_PAGE

    assert app.run("fresh", *QUICKLY).code == 3


def test_a_package_whose_releases_are_all_deleted_is_red(app, index):
    index.listings["dep"].clear()

    assert app.run("fresh", *QUICKLY).code == 1


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("dep-2.0-py3-none-any.whl", LOGIN_PAGE[1]),
        ("dep-2.0-py3-none-any.whl", b""),
        ("dep-2.0-py3-none-any.whl", packages.wheel("other", "2.0", {})[1]),
        ("dep-2.0.tar.gz", LOGIN_PAGE[1]),
    ],
    ids=["page", "empty", "another-wheel", "sdist"],
)
def test_a_newest_file_that_cannot_be_read_is_inconclusive(app, index, filename, content):
    index.add_file("dep", filename, content)

    for lane in ("fresh", "latest", "matrix"):
        assert app.run(lane, *QUICKLY).code == 3, lane
