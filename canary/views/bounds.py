"""An upstream's working range, in words."""

from collections.abc import Iterator

from canary._util.words import listed, shortened
from canary.model.report import Range


def lines(found: Range) -> Iterator[str]:
    """Yield a title, then the details."""
    extra = f" (extra {found.extra})" if found.extra else ""
    works = f": {found.oldest} to {found.newest} work" if found.oldest else ""
    yield f"{found.package}{found.declared}{extra}{works}"
    yield from found.findings
    if found.suggested is not None:
        yield f"declare {found.package}{found.suggested}"
    for stretch in found.stretches:
        inferred = f"; inferred for {len(stretch.inferred)} between" if stretch.inferred else ""
        yield f"{'passed' if stretch.works else 'failed'}: {', '.join(stretch.ran)}{inferred}"
        if stretch.error:
            yield f"  {shortened(stretch.error)}"
    if found.untested:
        yield f"no answer: {listed(list(found.untested))}"
