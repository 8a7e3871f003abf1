"""Panels of rows, with a column for each label and then one for each query."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from grafana_foundation_sdk.builders import table as builder
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from . import health
from .health import ORANGE
from .panels import COUNT, JUST_NOW, PLAIN, SECONDS, SHARE, described, filled, letter, override, steps, target, words

_TURNS = "Its turns"


class Column(NamedTuple):
    title: str
    label: str = ""
    query: str = ""
    options: Mapping[str, object] = {}


def text(title: str, label: str, width: int | None = None, texts: Mapping[str, str] | None = None) -> Column:
    """Columns with no width share the rest equally."""
    options = {"custom.width": width, "mappings": words(texts) if texts else None}
    return Column(title, label, options={name: value for name, value in options.items() if value})


def _figure(title: str, query: str, unit: str, width: int | None = None, **options: object) -> Column:
    options |= {"custom.width": width} if width else {}
    return Column(title, query=query, options={"unit": unit, "custom.align": "right", **options})


def count(title: str, query: str, width: int | None = None) -> Column:
    return _figure(title, query, COUNT, width)


def age(title: str, query: str, width: int | None = None) -> Column:
    return _figure(title, query, SECONDS, width, decimals=0, mappings=[JUST_NOW])


def share(title: str, query: str, *, below: str = "", above: str = "") -> Column:
    """It is orange past its limit. Red is left to the status, which weighs how many events there were."""
    if not (below or above):
        return _figure(title, query, SHARE, decimals=1)
    painted = {"custom.cellOptions": {"type": "color-text"}}
    limits = steps((0, ORANGE), (below, PLAIN)) if below else steps((above, ORANGE))
    return _figure(title, query, SHARE, decimals=1, thresholds=limits, **painted)


def status(states: Sequence[health.State], query: str) -> Column:
    options = {
        "mappings": filled(states, "name"),
        "custom.cellOptions": {"type": "color-background", "mode": "basic"},
        "custom.align": "left",
        "custom.width": 135,
    }
    return Column("Now", query=query, options=options)


def opens(column: Column, dashboard: str, *variables: str) -> Column:
    """Links each cell to a dashboard, with these variables set from its row."""
    labels = {"service": "service_name", "agent": "agent", "tool": "tool"}
    of_row = "".join(f"&var-{name}=${{__data.fields.{labels[name]}:percentencode}}" for name in variables)
    kept = "${__url_time_range}&${datasource:queryparam}&${now_window:queryparam}@{kept_in_url}"
    link = {"title": f"Open the {dashboard} dashboard for this {variables[-1]}"}
    return column._replace(
        options={**column.options, "links": [{**link, "url": f"/d/@{{slug}}-{dashboard}?{kept}{of_row}"}]}
    )


SERVICE, AGENT = text("Service", "service_name", 115), text("Agent", "agent", 105)
TOOL = opens(text("Tool", "tool", 195), "tools", "service", "agent", "tool")


def turn_links(rows: str, *, fills: bool = False) -> Column:
    """The user's links to a tool's traces and logs. A cell needs a value to carry them, so `rows` is any query.

    An empty table has no columns of labels. If all its others have widths, this one must fill the rest.
    """
    options = {"links": "@{turn_links}", "custom.cellOptions": {"type": "data-links"}, "custom.align": "left"}
    return Column(_TURNS, query=rows, options={**options, "custom.minWidth" if fills else "custom.width": 115})


def table(title: str, description: str, columns: Sequence[Column], empty: str, order: Sequence[str]) -> builder.Panel:
    """The rows are those of the first query, highest first by the columns in `order`, or lowest for a "-name"."""
    queried = [column for column in columns if column.query]
    values = {
        column.title: f"Value #{letter(at)}" if len(queried) > 1 else "Value" for at, column in enumerate(queried)
    }
    fields = {column.label or values[column.title]: column for column in columns}
    has_row = {"fieldName": values[queried[0].title], "config": {"id": "isNotNull", "options": {}}}
    links = {field: "@{no_turn_links}" for field, column in fields.items() if column.title == _TURNS}
    layout = {
        "excludeByName": {"Time": True, **links},
        "indexByName": {field: at for at, field in enumerate(fields)},
        "renameByName": {field: column.title for field, column in fields.items()},
    }
    transformations = [
        ("merge", {}),
        ("filterByValue", {"type": "include", "match": "all", "filters": [has_row]}),
        # Each sorts by one column, and keeps the order of ties.
        *(
            ("sortBy", {"sort": [{"field": values[name.lstrip("-")], "desc": name[0] != "-"}]})
            for name in reversed(order)
        ),
        ("organize", layout),
    ]
    panel = described(builder.Panel(), title, description, empty)
    panel.targets(
        [target(at, column.query).instant().format(PromQueryFormat.TABLE) for at, column in enumerate(queried)]
    )
    for name, options in transformations:
        panel.with_transformation(model.DataTransformerConfig(id_val=name, options=options))
    # The panel's own `noValue` is its message for when there are no rows.
    override(panel, "byRegexp", "/.*/", {"noValue": "–", "custom.minWidth": 60, "custom.wrapHeaderText": True})
    for column in columns:
        if column.options:
            override(panel, "byName", column.title, column.options)
    return panel
