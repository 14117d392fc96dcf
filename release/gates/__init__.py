"""The gates. Each is a module here with `examine(candidate) -> Findings`, and a name in GATES.

They are loaded by name, so that `--help` and `publish` import none of them.
"""

GATES = (
    *("build", "metadata", "pypi", "contents", "secrets", "version"),
    *("api", "readme", "install", "smoke"),
)
NEVER_WAIVED = {
    "version": "an index never takes a version back.",
    "build": "without it there is nothing to publish.",
}
