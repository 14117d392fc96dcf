"""The tutorial's commands, run as a reader would type them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.real_index

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
# What a reader relies on in the output. Its wording, times and Python version may differ.
FACTS = re.compile(
    r"pillow[ <][\d.]+|\d+ (?:passed|failed)|\w+Error|[\w/]+\.py:\d+|\S+\.whl"
    r"|getsize|long_description_content_type|\b(?:green|red)\b"
)


def steps():
    """Each block of commands, with the output that the page shows for it."""
    blocks = [t for t in MarkdownIt().parse(TUTORIAL.read_text("utf-8")) if t.type == "fence"]
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if block.info == "sh":
            yield block.content, following.content if following and following.info == "text" else ""


@pytest.fixture
def reader(tmp_path, cache):
    """The variables of someone who has the tool installed, and has told git who they are."""
    identity = tmp_path / "gitconfig"
    identity.write_text("[user]\nname = Reader\nemail = reader@example.com\n")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CANARY_CACHE_DIR": str(cache),
        "GIT_CONFIG_GLOBAL": str(identity),
        "LAST_FOLDER": str(tmp_path / "last-folder"),
    }


def test_the_tutorial_goes_as_the_page_says(tmp_path, reader):
    folder = tmp_path
    for commands, shown in steps():
        script = f"trap 'pwd > \"$LAST_FOLDER\"' EXIT\n{commands}"
        result = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=reader, capture_output=True, text=True
        )
        folder = Path(Path(reader["LAST_FOLDER"]).read_text().strip())

        transcript = f"{commands}\n{result.stdout}\n{result.stderr}"
        shows_failure = bool(re.search(r"^(red|FAILED)\b", shown, re.MULTILINE))
        assert result.returncode == int(shows_failure), transcript
        missing = [fact for fact in FACTS.findall(shown) if fact not in result.stdout]
        assert not missing, transcript

    assert (folder / "dist" / "release-manifest.json").is_file()
