"""Files that an earlier commit wrote, and damaged copies of them."""

from pathlib import Path

STORED = Path(__file__).parents[1] / "stored" / "8772e72"
_GONE = object()


def damaged(document, values):
    """Copies that each have one part replaced with one of `values`, or removed."""
    if isinstance(document, dict):
        for key, part in document.items():
            for new in (_GONE, *values, *damaged(part, values)):
                yield {k: v for k, v in {**document, key: new}.items() if v is not _GONE}
    elif isinstance(document, list):
        for place, part in enumerate(document):
            for new in (*values, *damaged(part, values)):
                yield [*document[:place], new, *document[place + 1 :]]
