"""The configuration file, which every entry point takes. An argument outranks a variable, and a variable the file.

Loading checks all that can be checked without the environment. A `${VARIABLE}` is read only by what uses its key, so
`check` and `rules` need none of the probes' secrets.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from otel_effects._common.errors import InputError
from otel_effects._common.settings import VARIABLES, Settings, environment
from otel_effects._common.settings_file import Section, read_yaml
from otel_effects._config import keys
from otel_effects._config.probe_specs import ProbeSpec, probe_specs
from otel_effects._config.variables import has_variable, with_variables
from otel_effects._export.ledger.sink import Ledger

ConfigPath = str | os.PathLike[str]

KEYS = (*keys.SETTINGS, "probes", "probe_defaults", "ledger", "serve", "alerts")
_SHARED = (
    *("writes", "reads", "critical", "keep", "labels", "claim_fields", "settle", "turn_timeout", "pending_timeout"),
    *("plugin_timeout", "max_open_turns", "max_bytes", "attribute_length_limit", "disabled_rules"),
)
_SERVE_PATHS = ("tls_cert", "tls_key", "token_file")


class Config:
    """A configuration file. With no path it is the file that `OTEL_EFFECTS_CONFIG` names, or else empty."""

    def __init__(self, path: ConfigPath | None = None) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise TypeError(f"config must be the path of a YAML file, not {type(path).__name__}")
        self.path = environment("config") if path is None else os.fspath(path)
        file = self._file = Section({}, KEYS) if self.path is None else read_yaml(self.path, KEYS)
        self._folder = Path(self.path or "").absolute().parent
        self._serve = file.section("serve", keys.SERVE)
        self._probe_defaults = file.section("probe_defaults", keys.PROBE_OPTIONS)
        self._ledger = file.section("ledger", keys.LEDGER, shorthand="path")
        if "ledger" in file:
            self._ledger.require("path", "the file to append to")
        self.probes = probe_specs(file.section("probes", None))
        _check(file, keys.SETTINGS)
        _check(self._serve, keys.SERVE)
        _check(self._ledger, keys.LEDGER)
        for section in (self._probe_defaults, *(spec.section for spec in self.probes.values())):
            _check(section, keys.PROBE_OPTIONS)
        self._check_tool_lists()
        file.section("alerts", None)

    def _check_tool_lists(self) -> None:
        def listed(key: str) -> set[str]:
            return set(self._file.get(key, keys.NAMES.parse, ()))

        for key, names in ("writes", listed("writes")), ("critical", listed("critical")), ("probes", set(self.probes)):
            if both := names & listed("reads"):
                self._file.refuse("reads", f"{min(both)!r} is in {key} too; a tool reads or writes, so remove one")

    def settings(self, **given: Any) -> Settings:
        """The shared settings. `given` has the caller's arguments, and the file fills in what they leave out."""
        chosen = given | {name: self.value(name, given.get(name)) for name in _SHARED}
        return Settings(probed={name: spec.source for name, spec in self.probes.items()}, **chosen)

    def value(self, name: str, given: Any = None) -> Any:
        """A setting's argument, or else None if its variable is set, or else its value in the file."""
        return _value(self._file, keys.SETTINGS, name) if _is_open(name, given) else given

    def serve_value(self, name: str, given: Any = None) -> Any:
        """The same for an option of `serve`."""
        if not _is_open(name, given):
            return given
        value = _value(self._serve, keys.SERVE, name)
        return self.located(value) if value and name in _SERVE_PATHS else value

    def probe_option(self, spec: ProbeSpec, name: str) -> Any:
        """A probe's own value, or else that of `probe_defaults`, or else None."""
        return _value(spec.section if name in spec.section else self._probe_defaults, keys.PROBE_OPTIONS, name)

    def ledger(self, **given: Any) -> Ledger | None:
        """Open the ledger that the file or `given` names. A value in `given` that is not None outranks the file's."""
        options = {name: _value(self._ledger, keys.LEDGER, name) for name in keys.LEDGER if given.get(name) is None}
        if options.get("path"):
            options["path"] = self.located(options["path"])
        options = {name: value for name, value in (given | options).items() if value is not None}
        return Ledger(**options) if "path" in options else None

    def alerts(self, known: Mapping[str, object]) -> Section:
        return self._file.section("alerts", known)

    def located(self, path: str) -> Path:
        """A path in the file is relative to the file, wherever the process runs."""
        return self._folder / os.path.expanduser(path)


@contextmanager
def as_value_errors() -> Iterator[None]:
    """For the library's constructors, whose bad settings are a `ValueError`."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error)) from None


def _is_open(name: str, given: object) -> bool:
    return given is None and not (name in VARIABLES and environment(name))


def _value(section: Section, table: Mapping[str, keys.Key], name: str) -> Any:
    return section.get(name, with_variables(table[name].kind.parse), None) if name in table else None


def _check(section: Section, table: Mapping[str, keys.Key]) -> None:
    for name in table:
        if not has_variable(section.values.get(name)):
            _value(section, table, name)
