"""Runs the rules under `promtool test rules`, with a scrape each minute."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from otel_effects._commands.monitoring.rules import rule_file
from otel_effects._commands.monitoring.settings import RuleSettings
from tests.programs import program, run

# Prometheus 2.42, the oldest that the rules support, and 3, whose ranges leave out their first instant.
VERSIONS = ("promtool", "promtool3")

Groups = list[dict[str, Any]]


def groups_of(settings: RuleSettings) -> Groups:
    return yaml.load(rule_file(settings), getattr(yaml, "CSafeLoader", yaml.SafeLoader))["groups"]


def for_alerts(groups: Groups, wanted: Callable[[str], bool] = bool, *, annotated: bool = False) -> Groups:
    """The wanted alerts, and only the recording rules that they read, to save time."""
    kept: Groups = []
    read = ""
    for group in reversed(groups):
        rules = []
        for rule in reversed(group["rules"]):
            if wanted(rule["alert"]) if "alert" in rule else rule["record"] in read:
                rules.insert(0, {key: value for key, value in rule.items() if annotated or key != "annotations"})
                read += rule["expr"]
        if rules:
            kept.insert(0, {**group, "rules": rules})
    return kept


def failures(version: str, folder: Path, groups: Groups, test: Mapping[str, Any], interval: str = "1m") -> str:
    """What promtool says of the test, or nothing if it passes."""
    rules = json.dumps({"groups": groups}, ensure_ascii=False)
    read = [line for line in test["input_series"] if line["series"].partition("{")[0] in rules]
    suite = {
        "rule_files": [f"{version}-rules.yml"],
        "evaluation_interval": interval,
        "group_eval_order": [group["name"] for group in groups],
        "tests": [{"interval": "1m", **test, "input_series": read}],
    }
    (folder / f"{version}-rules.yml").write_text(rules)
    (folder / f"{version}-test.yml").write_text(json.dumps(suite, ensure_ascii=False))
    # Left alone, promtool spends much of its time collecting garbage.
    env = {"GOGC": "500", "GOMAXPROCS": "1"}
    result = run(program(version), "test", "rules", folder / f"{version}-test.yml", timeout=1800, env=env)
    return result.stdout if result.returncode else ""
