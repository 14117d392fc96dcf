"""Reading uv's errors and its log."""

import pytest
from packaging.version import Version

from canary._util.errors import BuildFailed, Cap, Conflict, Trouble, Uninstallable, Unrecognised
from canary.resolve import uv_output
from canary.resolve.uv_output import diagnose

pytestmark = pytest.mark.pure

NO_SOLUTION = "error: No solution found when resolving dependencies\n  cause: "


def failed_build(printed):
    return (
        "error: Failed to build `Na_tive==2.0`\n  cause: The build backend returned an error\n\n"
        f"[stderr]\n{printed}\n\nhint: This usually indicates a problem with the package"
    )


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        (f"{NO_SOLUTION}Because dep was not found in the package registry", Conflict),
        (f"{NO_SOLUTION}Because of dep\n\nhint: An index URL could not be queried", Trouble),
        ("error: Failed to fetch: `http://127.0.0.1/simple/dep/`", Trouble),
        ("error: Failed to install: dep-1.0-py3-none-any.whl", Uninstallable),
        ("error: Failed to install: dep\n  cause: No space left on device", Trouble),
        ("error: Failed to download `dep==1.0`\n  cause: Hash mismatch for `dep==1.0`", Trouble),
        (failed_build("no compiler"), BuildFailed),
        # The backend's words are not uv's.
        (failed_build("Failed to fetch the answer"), BuildFailed),
        (failed_build("curl: Could not resolve host: example.invalid"), Trouble),
        (failed_build("warning: Connection refused\nno compiler"), BuildFailed),
    ],
)
def test_the_type_says_whose_fault_it_is(output, kind):
    error = diagnose(output)

    assert (type(error), error.details) == (kind, output)


def test_an_unknown_message_says_so():
    error = diagnose("error: The requirements cannot all be met")

    assert type(error) is Unrecognised
    assert "not recognised" in str(error)
    assert "The requirements cannot all be met" in str(error)


def test_a_failed_build_has_its_package_and_cause():
    error = diagnose(failed_build("running build\nno compiler"))

    assert (error.package, error.cause) == ("na-tive", "no compiler")
    assert not error.in_build_requirements


def test_caps_come_from_the_premises_only():
    error = diagnose(
        f"{NO_SOLUTION}Because one==1.0 depends on dep[x]>=1,<2 and all versions of two depend on "
        "other<3, we can conclude that app depends on dep<2. And because you require dep==2"
    )

    assert error.caps == (Cap("one", "dep", ">=1,<2"), Cap("two", "other", "<3"))


def test_fields_outlive_a_new_message():
    error = diagnose(
        f"{NO_SOLUTION}Because the current Python version (3.11) does not satisfy Python>=3.99 "
        "and more\n\nhint: `dep` was filtered by `exclude-newer`"
    ).restated("in other words", only_for_tests=True)

    assert (type(error), str(error)) == (Conflict, "in other words")
    assert (error.requires_python, error.is_dated, error.only_for_tests) == (">=3.99", True, True)


def test_the_log_is_taken_out_of_the_output():
    log = []
    output = "TRACE Fetching metadata for `dep` from x\nResolved\nDEBUG Sending fresh GET request\n"

    assert uv_output.without_log(output, log) == "Resolved\n"
    assert (uv_output.pages(log), uv_output.needed_network(log)) == ({"dep"}, True)
    assert not uv_output.needed_network(log[:1])


@pytest.mark.parametrize(
    ("fault", "lowest", "is_reported"),
    [
        ("an invalid package format", True, True),
        ("invalid metadata", False, True),
        ("invalid metadata", True, False),
    ],
)
def test_unreadable_files(fault, lowest, is_reported):
    log = ["DEBUG Selecting: dep==2.0 [compatible] (dep-2.0.whl)\n", f"WARN dep has {fault}: x\n"]

    found = list(uv_output.unreadable(log, lowest=lowest))

    assert found == ([f"dep-2.0.whl with {fault}"] if is_reported else [])


def test_a_package_that_was_selected_once_is_not_wanting():
    log = [
        "DEBUG Selecting: dep==2.0 [compatible] (dep-2.0.whl)\n",
        "DEBUG No compatible version found for: dep\n",
        "DEBUG No compatible version found for: hidden\n",
    ]

    assert uv_output.wanting(log) == {"hidden"}


def test_the_first_ordinary_interpreter_of_a_version_counts():
    listing = (
        'warning: one is broken\n[{"version": "3.13.0", "path": "t", "variant": "freethreaded"},'
        '{"version": "3.13.0", "path": "a", "variant": "default"},'
        '{"version": "3.13.0", "path": "b", "variant": "default"}]'
    )

    assert uv_output.interpreters(listing) == {Version("3.13.0"): "a"}
