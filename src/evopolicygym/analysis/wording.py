"""Numbers and lists as they stand in a sentence."""

from collections.abc import Iterable

from .._base.intervals import Estimate


def number(value: float | None, digits: int | None = 4) -> str:
    """To `digits` significant digits, or with None to two decimals."""
    if value is None:
        return "\N{EN DASH}"
    if digits is None and abs(value) < 100:
        text = f"{value:z.2f}"
    else:
        digits = digits or 3
        text = f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:z.{digits}g}"
    return text.replace("-", "\N{MINUS SIGN}")


def signed(value: float | None, digits: int | None = 4) -> str:
    return f"+{number(value, digits)}" if value is not None and value > 0 else number(value, digits)


def interval(estimate: Estimate | None, digits: int | None = 4) -> str:
    """Such as "393 [191, 500]"."""
    if estimate is None:
        return number(None)
    value, low, high = (number(x, digits) for x in (estimate.value, estimate.low, estimate.high))
    return value if estimate.low is None else f"{value} [{low}, {high}]"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = 6) -> str:
    unique = list(dict.fromkeys(names))
    shown = "; ".join(unique[:most])
    return f"{shown}; and {len(unique) - most} more" if len(unique) > most else shown


def words(name: str) -> str:
    """Of a status, a reason or a kind."""
    return name.replace("_", " ").replace("host picked", "Host-picked")


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:.2g}" if 0 < usd < 0.1 else f"${usd:,.2f}"
