"""Reports as single words, and tables that are grouped by them."""

from otel_effects._model.evidence import CallResult


def outcome(report: CallResult) -> str:
    return report.status if report.reason is None else f"{report.status}/{report.reason}"


def rows(table):
    return [(value, expected) for expected, values in table.items() for value in values]
