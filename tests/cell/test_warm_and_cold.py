"""Whatever came before, a run on warm caches has the status of a run on empty ones."""

import itertools
import os
import random

import pytest
from support import packages
from support.library import BROKEN, GOOD, QUICKLY, USES_DEP

KNOWN = 'known = [{ package = "dep", versions = ">=1.2", reason = "later", expires = 2999-01-01 }]'
SEQUENCES = int(os.environ.get("CANARY_SEQUENCES", "4"))


class World:
    """A project, its upstreams and a script, each of which may break or be mended."""

    def __init__(self, app, index, folder, chance):
        self.app, self.index, self.chance = app, index, chance
        self.script, self.local = folder / "check.py", folder / "local"
        self.versions = (f"1.{minor}" for minor in itertools.count(1))
        self.arguments = ("fresh", *QUICKLY)
        index.add("tool", "1.0", GOOD)
        self.edit_script()
        self.edit_local()

    def code(self):
        return self.chance.choice([GOOD, GOOD, BROKEN])

    def release(self):
        self.index.add("dep", next(self.versions), self.code())

    def release_sdist(self):
        version = next(self.versions)
        tree = packages.source_tree("dep", version, before="import tool; tool.answer()")
        tree["pyproject.toml"] = tree["pyproject.toml"].replace("[]", '["tool"]')
        self.index.add_file(
            "dep", *packages.sdist("dep", version, {**tree, "dep/__init__.py": GOOD})
        )

    def release_build_tool(self):
        self.index.add("tool", next(self.versions), self.code())

    def yank(self):
        if len(listing := self.index.listings["dep"]) > 1:
            listing[-1]["yanked"] = not listing[-1]["yanked"]

    def edit_subject(self):
        self.app.write({"app/__init__.py": self.chance.choice([USES_DEP, USES_DEP, BROKEN])})

    def edit_bounds(self):
        local = f"dep @ {self.local.as_uri()}"
        self.app.declare(self.chance.choice(["dep", "dep<1.2", local]))

    def edit_script(self):
        self.script.write_text(f"import app; assert app.answer() == {self.chance.choice([42, 43])}")

    def edit_local(self):
        self.local.joinpath("dep").mkdir(parents=True, exist_ok=True)
        for name, text in {
            **packages.source_tree("dep", "1.0"),
            "dep/__init__.py": self.code(),
        }.items():
            (self.local / name).write_text(text)

    def edit_settings(self):
        setting = self.chance.choice(["", KNOWN, 'upstream = "dep"', 'env = ["PYTHONOPTIMIZE=1"]'])
        self.app.configure(setting)

    def change_command(self):
        commands = [QUICKLY, ("--", "python", self.script), ("--", "python", "-c", "import app")]
        self.arguments = (self.chance.choice(["fresh", "latest"]), *self.chance.choice(commands))

    def change(self):
        kinds = ("release", "yank", "edit_", "change_")
        name = self.chance.choice([name for name in dir(World) if name.startswith(kinds)])
        getattr(self, name)()
        return name


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_stored_state_never_changes_the_status(app, index, tmp_path, monkeypatch, seed):
    index.headers["Cache-Control"] = "max-age=600"
    world, history = World(app, index, tmp_path, random.Random(seed)), []
    # The states that a cache is most likely to hide come first, and chance does the rest.
    [world.release_sdist, world.change_command, world.edit_bounds, world.release][seed % 4]()
    app.run(*world.arguments)

    for step in range(4):
        history += [world.change(), world.change()]
        warm = app.run(*world.arguments)
        with monkeypatch.context() as emptied:
            for variable in ("CANARY_CACHE_DIR", "UV_CACHE_DIR"):
                emptied.setenv(variable, str(tmp_path / f"{variable}-{step}"))
            cold = app.run(*world.arguments)

        assert warm.code == cold.code, history
