"""Bounds on build requirements, and where they go."""

from collections.abc import Iterator

from canary.model.report import Report


def remedies(report: Report) -> Iterator[str]:
    for bounds in dict.fromkeys(r.build_requires for r in report.remedies if r.build_requires):
        yield (
            f"The project builds with these bounds, which were tried: {' '.join(bounds)}. "
            "They go in `requires` under [build-system] in pyproject.toml."
        )
    for bounds in dict.fromkeys(r.build_constraints for r in report.remedies):
        if bounds:
            yield (
                f"It builds with these build constraints, which were tried: {' '.join(bounds)}. "
                "A bound among the dependencies does not reach a build. Whoever installs needs "
                "them in a file for `pip install --build-constraint FILE`, or in "
                "`build-constraint-dependencies` under [tool.uv]."
            )
