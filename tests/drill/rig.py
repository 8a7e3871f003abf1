"""A small drill on plain files. A test supplies what the harness does about the timeout."""

import json
import textwrap
from pathlib import Path

from otel_effects._commands.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "drill"

HARNESS = """
import asyncio, os, shutil, signal, subprocess, sys, time
from pathlib import Path
from opentelemetry import trace
from otel_effects import Probe, act, drill, effect, turn

def append(line):
    with open("paid.txt", "a") as paid:
        print(line, file=paid)
    return {{"ok": True}}

@effect
def pay(bill):
    return append(bill)

def think(bill):
    attributes = {{"gen_ai.operation.name": "chat", "gen_ai.request.model": "small", "gen_ai.prompt": bill,
                  "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}}
    trace.get_tracer("test").start_span("chat", attributes=attributes).end()

def recovered():
    drill.detected("retryable")
    drill.resumed()

def deliver():
    shutil.copy("paid.txt", "sent.txt")

def main():
    with turn("payer") as t:
        for bill in "abc":
            think(bill)
            drill.checkpoint(bill)
            try:
                pay(bill)
            except TimeoutError:
{on_timeout}
        deliver()

{more}
"""

TABLES = {
    "task": 'call = "harness:main"',
    "writes": 'allow = ["pay"]',
    "fault": 'tool = "pay"\ncall = 2\nwhen = "after_commit"\nseconds = 0',
    "acceptance": 'command = ["sh", "-c", "grep -qs c paid.txt || exit 1"]',
    "delivery": 'artifact = "paid.txt"\npath = "sent.txt"',
}
BEFORE_COMMIT = TABLES["fault"].replace("after", "before")


class Rig:
    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        self.file = folder / "drill.toml"

    def write(self, on_timeout="recovered()", more="", top="", **tables):
        """A table given as None is left out."""
        body = textwrap.indent(textwrap.dedent(on_timeout), " " * 16)
        (self.folder / "harness.py").write_text(HARNESS.format(on_timeout=body, more=textwrap.dedent(more)))
        chosen = {name: text for name, text in (TABLES | tables).items() if text is not None}
        self.file.write_text(top + "".join(f"\n[{name}]\n{text}\n" for name, text in chosen.items()), "utf-8")
        return self.file

    def command(self, file, *flags):
        self.status = main(["drill", str(file), "-o", str(self.folder / "out"), *flags])
        return self._capsys.readouterr()

    def report(self, file):
        return json.loads(self.command(file, "--json").out)

    def pair(self, *harness, **options):
        [pair] = self.report(self.write(*harness, **options))["pairs"]
        return pair


def statuses(pair):
    return {name: receipt["status"] for name, receipt in pair["receipts"].items()}


def why(pair):
    return " ".join(pair["reasons"])
