"""Phrases that findings and reports share, short however large the fleet."""

from collections.abc import Callable, Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def listed(items: Iterable[object], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 297 more`."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def pools_named(names: Iterable[str], most: int = 4) -> str:
    """`pool a`, or `pools a and b`."""
    ordered = sorted(names)
    return f"{'pool' if len(ordered) == 1 else 'pools'} {listed(ordered, most)}"


def in_cluster(cluster: str | None, quote: Callable[[str], str] = str) -> str:
    """` in prod`, or nothing where the config names no clusters."""
    return f" in {quote(cluster)}" if cluster else ""


def printable(text: str) -> str:
    """On one line, and without controls or the marks that reverse the direction of text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
