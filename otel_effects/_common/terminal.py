"""Text for a terminal. What users and models wrote must not be able to move the cursor or reorder a line."""

from datetime import datetime, timezone

# Persian, Indic scripts and emoji need the joiners, which reorder nothing.
_JOINERS = "\u200c\u200d"


def printable(text: str, width: int = 160) -> str:
    """The text on one line, cut to `width`, with control characters escaped."""
    line = " ".join(text[: 4 * width].split())
    line = line if len(line) <= width else line[: width - 3] + "..."
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in line)


def percent(share: float | None) -> str:
    """Format a share as a percentage, never rounding to exactly 0% or 100%."""
    if share is None:
        return "no value"
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def counted(amount: float, noun: str) -> str:
    return f"{round(amount):,} {noun}{'' if round(amount) == 1 else 's'}"


def moment(nanoseconds: int, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    """A timestamp as text, in UTC. Zero, for a time that was not recorded, gives an empty string."""
    return datetime.fromtimestamp(nanoseconds // 10**9, timezone.utc).strftime(layout) if nanoseconds else ""
