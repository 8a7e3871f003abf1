"""The rates and the turns over time, as SVG. A step with no value is a gap, and never a zero."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from statistics import median

from otel_effects._commands.check.html.markup import Markup, tag
from otel_effects._commands.check.html.timeline import STEPS, Timeline
from otel_effects._commands.check.rates import Rate, rates_of
from otel_effects._commands.check.thresholds import Limit
from otel_effects._commands.shared.intervals import Estimate
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import counted, moment, percent
from otel_effects._model import names

# From the bottom of a bar to its top.
STACK = ("not_landed", "unknown", "reported", "landed", "unclaimed", "unread")

# A phone gets a drawing of its own: the wide one would be too small to read, or scroll its latest steps out of sight.
WIDTHS = {"wide": 1000, "narrow": 360}
_LEFT, _RIGHT = 48, 8
_HEIGHT, _TITLE, _AXIS = 72, 40, 26
_TICK_ROOM = 100
_CEILINGS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))


class Chart:
    """An SVG chart of stacked panels that share a time axis: one panel for each rate, and one for turn counts."""

    def __init__(self, timeline: Timeline, rates: Mapping[str, Limit | None], size: str) -> None:
        """`rates` has the fields of `Rates` to draw, each with its objective. `size` is one of `WIDTHS`."""
        self._limits = rates
        self._size, self._width = size, WIDTHS[size]
        self._timeline = timeline
        self._steps = timeline.steps()
        by_step = [rates_of(summary) for _, summary in self._steps]
        self._series: dict[str, list[Rate]] = {name: [getattr(each, name) for each in by_step] for name in rates}
        self._pitch = (self._width - _LEFT - _RIGHT) / len(self._steps)

    @property
    def step_name(self) -> str:
        unit, seconds = next(pair for pair in _UNITS if self._timeline.step >= pair[1])
        return counted(self._timeline.step // seconds, unit)

    def svg(self) -> Markup:
        panels = [*(self._rate_panel(name, rates) for name, rates in self._series.items()), self._turn_panel()]
        bottom = len(panels) * (_TITLE + _HEIGHT)
        offsets = range(_TITLE, bottom, _TITLE + _HEIGHT)
        return tag(
            f"svg.{self._size}",
            (tag("g", panel, transform=f"translate(0 {y})") for panel, y in zip(panels, offsets, strict=True)),
            self._ticks(bottom),
            self._hover_columns(bottom),
            viewBox=f"0 0 {self._width} {bottom + _AXIS}",
            role="img",
            aria_label="The rates and the number of turns over time",
        )

    def _x(self, at: float) -> float:
        return _LEFT + (at + 0.5) * self._pitch

    def _rate_panel(self, name: str, rates: list[Rate]) -> Markup:
        known = [rate.estimate for rate in rates if rate.estimate] or [Estimate(1, 1, 1)]
        # Fit every value and the median interval. One step's wide interval must not flatten the chart.
        needed = max(*(each.value for each in known), median(each.high for each in known))
        limit = self._limits[name]
        top = next(ceiling for ceiling in _CEILINGS if ceiling >= max(needed, limit.share if limit else 0))
        marks = []
        for has_value, run in groupby(enumerate(rates), lambda pair: pair[1].estimate is not None):
            if has_value:
                marks += self._line([(self._x(at), rate.estimate) for at, rate in run if rate.estimate], top, limit)
        labels = [f"{top * part * 100:g}%" for part in (0, 0.5, 1)]
        objective = limit and self._objective(limit, top)
        return tag(f"g.series.{name}", _frame(rates[0].name, labels, self._width), objective, marks)

    def _objective(self, limit: Limit, top: float) -> list[Markup]:
        y, right = _HEIGHT * (1 - limit.share / top), self._width - _RIGHT
        return [
            tag("line.objective", x1=_LEFT, x2=right, y1=y, y2=y),
            tag("text.tick", f"- - objective: {limit}", x=right, y=-10, text_anchor="end"),
        ]

    def _line(self, run: list[tuple[float, Estimate]], top: float, limit: Limit | None) -> list[Markup]:
        def y(share: float) -> float:
            return _HEIGHT * (1 - min(share / top, 1))

        def points(pairs: list[tuple[float, float]]) -> str:
            return " ".join(f"{x:.1f},{y(share):.1f}" for x, share in pairs)

        wide = run if len(run) > 1 else [(run[0][0] + side, run[0][1]) for side in (-5, 5)]
        band = [*((x, each.high) for x, each in wide), *((x, each.low) for x, each in reversed(wide))]
        return [
            tag("polygon.band", points=points(band)),
            tag("polyline.line", points=points([(x, each.value) for x, each in run])),
            *(_dot(x, y(each.value), is_miss=bool(limit and limit.is_missed_by(each.value))) for x, each in run),
        ]

    def _turn_panel(self) -> Markup:
        top = max(1, *(summary.turns for _, summary in self._steps))
        bars = (bar for at, (_, summary) in enumerate(self._steps) for bar in self._bar(at, summary, top))
        return tag("g", _frame("Turns, by verdict", ["0", f"{top:,}"], self._width), bars)

    def _bar(self, at: int, summary: Summary, top: int) -> Iterator[Markup]:
        width, y = min(self._pitch * 0.78, 56), float(_HEIGHT)
        for verdict in STACK:
            if height := _HEIGHT * summary.total(names.TURNS, verdict=verdict) / top:
                y -= height
                yield tag(f"rect.{verdict}", x=self._x(at) - width / 2, y=y, width=width, height=height)

    def _ticks(self, bottom: int) -> Iterator[Markup]:
        """The time axis's labels, at round times, each under the start of its step."""
        first, last, step = self._timeline.first, self._timeline.last, self._timeline.step
        spacings = (each * times for each in STEPS if each >= step for times in (1, 2))
        every = next(each for each in spacings if each / step * self._pitch >= _TICK_ROOM)
        day = "%b %d " if moment(first, "%Y%j") != moment(last, "%Y%j") else ""
        layout = "%Y-%m-%d" if every >= 86_400 else day + ("%H:%M" if every >= 60 else "%H:%M:%S")
        starts = [(at, start) for at, (start, _) in enumerate(self._steps)]
        for at, start in [pair for pair in starts if pair[1] % (every * 10**9) == 0] or starts[:1]:
            x = min(self._x(at - 0.5), self._width - 40)
            yield tag("text.tick", moment(start, layout), x=x, y=bottom + 18, text_anchor="middle")

    def _hover_columns(self, bottom: int) -> Iterator[Markup]:
        for at, (start, summary) in enumerate(self._steps):
            rates = (series[at] for series in self._series.values())
            lines = [
                f"{moment(start)} UTC: {counted(summary.turns, 'turn')}, {summary.found}",
                *(f"{r.name}: {r.brief} ({r.interval})" if r.estimate else f"{r.name}: {percent(None)}" for r in rates),
            ]
            title = tag("title", ((line, Markup("\n")) for line in lines))
            yield tag("rect.hover", title, x=self._x(at - 0.5), y=_TITLE, width=self._pitch, height=bottom - _TITLE)


def _dot(x: float, y: float, *, is_miss: bool) -> Markup:
    if is_miss:
        return tag("rect.dot.miss", x=x - 3.5, y=y - 3.5, width=7, height=7)
    return tag("circle.dot", cx=x, cy=y, r=2.5)


def _frame(title: str, labels: Sequence[str], width: int) -> Iterator[Markup]:
    yield tag("text.name", title, x=_LEFT, y=-10)
    for at, label in enumerate(labels):
        y = _HEIGHT * (1 - at / (len(labels) - 1))
        yield tag("line.grid", x1=_LEFT, x2=width - _RIGHT, y1=y, y2=y)
        yield tag("text.tick", label, x=_LEFT - 8, y=y + 4, text_anchor="end")
