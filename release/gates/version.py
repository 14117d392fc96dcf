"""Check that the tag, the commit, the files, `__version__` and the index tell of one release."""

import contextlib
import re
import tomllib

from canary._util.errors import Obstacle, Trouble
from canary._util.words import counted, listed
from canary.project import git, workspace
from canary.project.tags import parse_version
from release.gates.support import homes, installing, modules
from release.gates.support.candidate import Candidate
from release.gates.support.findings import Findings, Note, Problem, Summary, Unknown
from release.index import Index

_LITERAL = re.compile(rb"""(?m)^__version__\s*(?::\s*\w+\s*)?=\s*["']([^"'\n]+)["']\s*(?:#.*)?$""")


def _tag(candidate: Candidate) -> Findings:
    tag, commit = candidate.tag, candidate.source.commit
    if tag is None:
        if others := candidate.tags_at_head:
            yield Note(f"not a version of this project, unless tag-prefix says: {listed(others)}")
        return
    if not candidate.scheme.version(tag):
        yield Problem(
            f"the tag {tag} names no version of this project",
            f"Write it as {candidate.scheme.prefix or 'v'}1.2.3, or set tag-prefix.",
        )
    tagged = commit and git.commit_of(candidate.folder, f"refs/tags/{tag}")
    if not commit or not tagged:
        yield Problem(f"git has no tag {tag} here", "Create it, or run `git fetch --tags`.")
    elif tagged != commit:
        cause = f"the tag {tag} is at {tagged[:10]}, but HEAD is {commit[:10]}"
        yield Problem(cause, "Check out the tag.")


def _tree(candidate: Candidate) -> Findings:
    if not candidate.source.commit:
        yield Note("this is no git repository, so the files were taken as they are")
        return
    status = git.demand(candidate.folder, "status", "--porcelain", "-z", "-uno", "--no-renames")
    if changed := [entry[3:] for entry in status.split("\0") if entry]:
        yield Problem(
            f"the tree is not clean: {listed(changed)} changed",
            "Commit or stash that: only committed files are built.",
        )
    untracked = git.demand(candidate.folder, "ls-files", "-z", "--others", "--exclude-standard")
    packages = homes.of(candidate, candidate.built.wheels[0])
    litter = re.compile(r"__pycache__/|\.(so|pyd)$|/\.DS_Store$")
    if forgotten := [
        f for f in untracked.split("\0") if packages.place(f) and not litter.search(f)
    ]:
        yield Problem(
            f"the tree is not clean: the package has {listed(forgotten)}, but git does not",
            "Commit, ignore or remove that: only committed files are built.",
        )


def _files(candidate: Candidate) -> Findings:
    sdist = candidate.built.sdist
    for wheel in candidate.built.wheels:
        stated = parse_version(str(wheel).split("-")[1])
        if (wheel.name, wheel.parsed_version, stated) != (
            sdist.name,
            sdist.parsed_version,
            sdist.parsed_version,
        ):
            yield Problem(
                f"{wheel} holds {wheel.name} {wheel.parsed_version}, "
                f"but the sdist holds {sdist.name} {sdist.parsed_version}",
                "Build every file from this commit, with the version that the sdist records.",
            )
    tagged = candidate.tag and candidate.scheme.version(candidate.tag)
    if tagged and tagged != sdist.parsed_version:
        fix = f"Set the version to {tagged} and tag that commit, or tag this one as what it is."
        if git.ask(candidate.folder, "rev-parse", "--is-shallow-repository") == "true":
            fix += " If the version comes from git: this clone is shallow, so use fetch-depth: 0."
        if others := [tag for tag in candidate.tags_at_head if tag != candidate.tag]:
            fix += f" The commit is also tagged {listed(others)}."
        yield Problem(
            f"the tag {candidate.tag} says {tagged}, but the build {sdist.parsed_version}", fix
        )


def _index(candidate: Candidate) -> Findings:
    files, version = candidate.built.files, candidate.built.sdist.parsed_version
    hashes = {str(file): file.sha256 for file in files}
    index = Index(candidate.project, candidate.options)
    try:
        held = index.holdings(candidate.built.sdist.name, version, hashes)
    except Trouble as error:
        yield Unknown(error)
        return
    if held.other:
        yield Problem(
            f"the index already holds {version} with other bytes: {listed(list(held.other), 3)}",
            "Release a new version. To finish a half-done upload, publish its original files.",
        )
    elif held.same:
        yield Note(f"the index already holds {listed(list(held.same))}, with the same bytes")
    served = (r.version for r in candidate.releases.of(candidate.built.sdist.name) if not r.yanked)
    if higher := [v for v in served if v > version and not v.is_prerelease]:
        yield Note(f"the index serves {max(higher)}, so installers will not choose {version}")


def _elsewhere(candidate: Candidate) -> Findings:
    """Say where the repository tells of this version otherwise, without harm to the files."""
    sdist, folder = candidate.built.sdist, candidate.folder
    version = sdist.parsed_version
    is_rehearsal = candidate.source.commit and not candidate.tag
    if is_rehearsal and (tag := candidate.scheme.local(folder).get(version)):
        behind = int(git.demand(folder, "rev-list", "--count", f"refs/tags/{tag}..HEAD"))
        place = f"{counted(behind, 'commit')} back" if behind else "on a later commit"
        yield Note(f"the tag {tag} is {place}. Move it, check it out, or raise the version.")
    lock = workspace.around(candidate.source.folder).root / "uv.lock"
    with contextlib.suppress(OSError, ValueError):
        for package in tomllib.loads(lock.read_text(encoding="utf-8")).get("package", ()):
            locked = parse_version(str(package.get("version")))
            if package.get("name") == sdist.name and locked and locked != version:
                yield Note(f"uv.lock names {locked}, not {version}. Run `uv lock`, and commit it.")


def _attribute(candidate: Candidate) -> Findings:
    stated: set[tuple[str, str]] = set()
    # The install gate reports what keeps the package from being imported.
    with contextlib.suppress(Obstacle):
        for target in installing.targets(candidate):
            with contextlib.suppress(Obstacle):
                results = installing.bare_imports(candidate, target).results
                mains = modules.main_packages(target.wheel)
                stated |= {(r.name, r.version) for r in results if r.version and r.name in mains}
    # A wheel that cannot be imported here may still spell its version out.
    imported = {name for name, _ in stated}
    for wheel in candidate.built.wheels:
        for name in modules.main_packages(wheel) - imported:
            literals = _LITERAL.findall(wheel.source(name))
            stated |= {(name, text.decode(errors="replace")) for text in literals[-1:]}
    version = candidate.built.sdist.parsed_version
    for name, text in sorted(stated):
        if parse_version(text) != version:
            yield Problem(
                f"{name}.__version__ is {text!r}, but the build says {version}",
                "Keep the version in one place, or read it with importlib.metadata.version().",
            )


def examine(candidate: Candidate) -> Findings:
    yield from _tag(candidate)
    yield from _tree(candidate)
    yield from _files(candidate)
    yield from _index(candidate)
    yield from _elsewhere(candidate)
    yield from _attribute(candidate)
    tag = f"tag {candidate.tag}" if candidate.tag else "no tag, so this is a rehearsal"
    yield Summary(f"{candidate.built.sdist.parsed_version}; {tag}")
