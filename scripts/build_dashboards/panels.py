"""What all kinds of panel share: queries, overrides, mappings and thresholds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from grafana_foundation_sdk.builders import dashboard, prometheus
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model

from . import health

DATA_SOURCE = style.DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE, COUNT, SECONDS = "percentunit", "short", "s"
PLAIN = "text"
# An age is known only to the half minute.
JUST_NOW = model.RangeMap(model.DashboardRangeMapOptions(0, 59, model.ValueMappingResult(text="< 1 min")))
# Text is hard to read on the usual shades.
_FILLS = {"red": "dark-red", "orange": "super-light-orange", "green": "dark-green"}


def described(panel: Any, title: str, description: str, empty: str) -> Any:
    """Grafana's default thresholds would paint every value green, a missing one too."""
    plain = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps([model.Threshold(None, PLAIN)])
    return panel.title(title).description(description).datasource(DATA_SOURCE).no_value(empty).thresholds(plain)


def letter(at: int) -> str:
    return chr(ord("A") + at)


def target(at: int, query: str, legend: str = "") -> prometheus.Dataquery:
    built = prometheus.Dataquery().datasource(DATA_SOURCE).ref_id(letter(at)).expr(query)
    return built.legend_format(legend) if legend else built


def override(panel: Any, matcher: str, name: str, options: Mapping[str, object]) -> None:
    properties = [model.DynamicConfigValue(id_val=option, value=value) for option, value in options.items()]
    panel.with_override(model.MatcherConfig(id_val=matcher, options=name), properties)


def fixed(colour: str) -> dict[str, str]:
    return {"mode": "fixed", "fixedColor": colour}


def steps(*changes: tuple[float | str, str]) -> dict[str, object]:
    """Grafana paints a missing value in the first step's colour, so that one is always plain."""
    return {"mode": "absolute", "steps": [{"value": at, "color": colour} for at, colour in ((None, PLAIN), *changes)]}


def words(texts: Mapping[Any, str], colours: Mapping[Any, str] | None = None) -> list[model.ValueMap]:
    """Shows each of these values as a text."""
    results = {
        str(value): model.ValueMappingResult(text=text, color=(colours or {}).get(value), index=at)
        for at, (value, text) in enumerate(texts.items())
    }
    return [model.ValueMap(results)]


def filled(states: Sequence[health.State], text: str) -> list[model.ValueMap]:
    """Shows each state's rank as its field `text`, in its colour as a background."""
    ranks = health.ranked(states).items()
    colours = {rank: _FILLS.get(state.colour, state.colour) for rank, state in ranks}
    return words({rank: getattr(state, text) for rank, state in ranks}, colours)
