"""The `OTEL_EFFECTS_*` environment variables, which stand in for arguments that were left as None.

Call these when an object is built, never at import: a bad value must not make an import raise.
"""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable

from otel_effects._common import validation
from otel_effects._common.notices import warn_once

_PREFIX = "OTEL_EFFECTS_"
VARIABLES = (
    *("writes", "reads", "critical", "keep", "claim_fields", "plugin_timeout", "settle", "turn_timeout"),
    *("max_open_turns", "metrics_address", "ratio_window", "probe_sample_rate", "probe_threads", "probe_queue"),
    *("token", "parent_wait", "probe_wait", "push_interval", "linger", "max_request_mib"),
)


def environment(setting: str) -> str | None:
    """The text of the setting's variable, or None if it is unset or blank."""
    return os.environ.get(_PREFIX + setting.upper(), "").strip() or None


def names_setting(setting: str, given: Iterable[str] | str | None) -> tuple[str, ...]:
    return validation.name_list(setting, environment(setting) if given is None else given)


def number_setting(setting: str, given: float | None, default: float, *, zero: bool = False) -> float:
    """The argument, or else the variable, or else the default. An error names the one that was wrong."""
    if given is not None:
        return validation.number(setting, given, zero=zero, convert=True)
    text = environment(setting)
    return default if text is None else validation.number(_PREFIX + setting.upper(), text, zero=zero, convert=True)


def warn_of_misspelt_variables() -> None:
    """Warns only of near misses: Kubernetes sets variables with our prefix for a service named otel-effects."""
    known = [setting.upper() for setting in VARIABLES]
    for variable in [name for name in os.environ if name.startswith(_PREFIX)]:
        rest = variable.removeprefix(_PREFIX)
        if rest not in known and (close := difflib.get_close_matches(rest.upper(), known, 1, 0.7)):
            warn_once(variable, f"{variable} is not a setting, and is ignored. Did you mean {_PREFIX}{close[0]}?")
