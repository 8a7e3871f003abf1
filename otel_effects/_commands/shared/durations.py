"""Durations as Prometheus writes them, such as `90s` or `1h30m`."""

import re

UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_DURATION = re.compile("".join(f"(?:([0-9]+){unit})?" for unit in UNITS))


def milliseconds_in(text: object) -> int:
    match = _DURATION.fullmatch(text) if isinstance(text, str) else None
    total = sum(int(n or 0) * unit for n, unit in zip(match.groups(), UNITS.values(), strict=True)) if match else 0
    if not 0 < total <= 365 * UNITS["d"]:
        raise ValueError(f"{text!r} is not a duration above zero and within a year, such as 30s, 15m, 6h or 1d")
    return total
