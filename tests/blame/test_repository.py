"""Which repository a package's links name, and which tag is a release's."""

import pytest

from canary.blame.repository import repositories, tags_of

pytestmark = pytest.mark.pure
HUB = "https://github.com/acme/dep"


@pytest.mark.parametrize(
    ("label", "link", "url", "folder"),
    [
        ("Source Code", f"{HUB}/", HUB, ""),
        ("Home", "http://www.GitHub.com/acme/dep#readme", HUB, ""),
        ("Repository", f"git+{HUB}.git", HUB, ""),
        ("Code", "git@github.com:acme/dep.git", HUB, ""),
        ("Bug Reports", f"{HUB}/issues?q=bug", HUB, ""),
        ("Source", f"{HUB}/tree/main/libs/dep", HUB, "libs/dep"),
        ("Home", "https://gitlab.com/a/b/c/-/tree/main/py", "https://gitlab.com/a/b/c", "py"),
        ("Source", "https://forge.example/a/dep", "https://forge.example/a/dep", ""),
        ("Home", "https://forge.example/dep.git", "https://forge.example/dep.git", ""),
    ],
)
def test_a_link_names_a_repository(label, link, url, folder):
    assert [(r.url, r.folder) for r in repositories([(label, link)])] == [(url, folder)]


@pytest.mark.parametrize(
    ("label", "link"),
    [
        ("Home", "https://dep.example/docs/latest"),
        ("Home", "https://github.com/acme"),
        ("Home", "https://github.com/sponsors/acme"),
        ("Code of Conduct", "https://github.com/acme/.github"),
        ("Source", ""),
        ("Source", "--upload-pack=program"),
        ("Source", "ext::program"),
        ("Source", "file:///srv/dep.git"),
        ("Source", "/srv/dep.git"),
        ("Source", "https://localhost/a/dep"),
        ("Source", "https://127.0.0.1/a/dep"),
        ("Source", "https://forge.example:8443/a/dep"),
        ("Source", "https://name:word@forge.example/a/dep"),
        ("Source", "https://forge.example/a/../dep"),
        ("Source", f"{HUB}\n--option"),
    ],
)
def test_other_links_name_none(label, link):
    assert repositories([(label, link)]) == []


def test_the_source_comes_before_the_home_page_and_the_tracker():
    links = [("Issues", f"{HUB}-bugs/issues"), ("Homepage", f"{HUB}-site"), ("GitHub", HUB)]

    found = repositories([*links, ("Changes", f"{HUB}/releases")])

    assert [r.url for r in found] == [HUB, f"{HUB}-site", f"{HUB}-bugs"]


@pytest.mark.parametrize(
    "tag",
    [
        *("1.2", "v1.2.0", "V1.2", "rel_1_2_0", "release-1.2", "releases/v1.2", "version_1-2"),
        *("acme-s3-1.2", "Acme_S3==1.2.0", "acme-s3/v1.2", "libs/acme-s3@1.2", "s3-v1.2"),
    ],
)
def test_a_tag_is_found_by_its_spelling(tag):
    others = ["v1.2.1", "v1.2rc1", "v11.2", "v0.1.2", "other-1.2", "other/v1.2", "not-s3-1.2", "v1"]

    assert tags_of("acme-s3", "1.2", [*others, tag]) == [tag]


def test_the_surest_tags_win_and_a_tie_shows():
    assert tags_of("dep", "1.2", ["v1.2", "dep-1.2.0"]) == ["dep-1.2.0"]
    assert tags_of("dep", "1.2.0", ["v1.2", "v1.2.0"]) == ["v1.2.0"]
    assert tags_of("dep", "2.0rc1", ["v2.0.0-rc.1", "v2.0.0"]) == ["v2.0.0-rc.1"]
    assert tags_of("dep", "1.2", ["v1.2", "1.2"]) == ["1.2", "v1.2"]
