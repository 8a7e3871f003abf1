"""Panels of lines over time."""

from __future__ import annotations

from collections.abc import Mapping

from grafana_foundation_sdk.builders import common, dashboard, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model

from .panels import COUNT, SHARE, described, fixed, override, target


def graph(
    title: str, description: str, lines: Mapping[str, str], empty: str, unit: str = COUNT, *, exemplars: bool = False
) -> timeseries.Panel:
    """`lines` has a query for each legend."""
    # A step of a minute makes each rate span four, which is smooth, and enough for a scrape of up to two minutes.
    targets = [target(at, query, legend).range().interval("1m") for at, (legend, query) in enumerate(lines.items())]
    panel = (
        described(timeseries.Panel(), title, description, empty)
        .targets([each.exemplar(True) if exemplars else each for each in targets])
        .unit(unit)
        # By name, so that a tool has one colour in every graph.
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC_BY_NAME))
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI).sort(style.SortOrder.DESCENDING))
        .line_width(2)
        .show_points(style.VisibilityMode.NEVER)
        .span_nulls(False)
        .min(0)
    )
    # Without a soft maximum, the axis of a line at zero goes to 100, which as a share is 10000%.
    return panel.axis_soft_max({SHARE: 0.1, COUNT: 1}.get(unit, 0.01))


def with_limit(panel: timeseries.Panel, *limits: str) -> timeseries.Panel:
    """Adds a dashed line at each."""
    marks = [model.Threshold(None, "transparent"), *(model.Threshold(limit, "red") for limit in limits)]
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(marks))
    return panel.thresholds_style(common.GraphThresholdsStyleConfig().mode(style.GraphThresholdsStyleMode.DASHED))


def coloured(panel: timeseries.Panel, lines: Mapping[str, tuple[str, str]]) -> timeseries.Panel:
    """Gives each of these lines a colour and a plainer name."""
    for line, (colour, name) in lines.items():
        override(panel, "byName", line, {"color": fixed(colour), "displayName": name})
    return panel


def stacked(panel: timeseries.Panel) -> timeseries.Panel:
    return panel.stacking(common.StackingConfig().mode(style.StackingMode.NORMAL)).fill_opacity(80).line_width(0)
