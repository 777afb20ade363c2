"""Long lists in short messages."""

from collections.abc import Iterable


def some(names: Iterable[str], limit: int = 4, separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return separator.join(listed[:limit]) + more
