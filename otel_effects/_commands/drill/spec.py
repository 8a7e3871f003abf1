"""The contents of a drill's file, once loaded. docs/commands/drill.md describes each key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from otel_effects._commands.drill.protocol import Fault, PairOutcome


class Hook(NamedTuple):
    """A function or command to run, or a URL or path to read. `words` is a command's argv, or else has one item."""

    kind: Literal["call", "command", "url", "path"]
    words: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.words)


class Task(NamedTuple):
    hook: Hook
    input: Any
    model: str | None
    prompt: str | None
    env: Mapping[str, str]
    # Globs, relative to the drill's file: files to copy to the working folder, and more files to fingerprint.
    copy: tuple[str, ...]
    files: tuple[str, ...]


class Budget(NamedTuple):
    seconds: float
    calls: int | None
    tokens: int | None
    cost: float | None
    human_minutes: float | None


class TokenPrices(NamedTuple):
    """The prices of a million tokens."""

    input: float
    output: float


class Prices(NamedTuple):
    currency: str
    tokens: TokenPrices | None
    models: Mapping[str, TokenPrices]
    calls: Mapping[str, float]


class People(NamedTuple):
    # People can reach the run without `drill.ask()`, so their minutes are unknown unless the harness reports them.
    outside: bool
    # By label: what `drill.ask()` returns, and the minutes that it counts.
    answers: Mapping[str, tuple[str, float]]


class Drill(NamedTuple):
    name: str
    # The folder of the drill's file.
    here: Path
    python_path: tuple[Path, ...]
    passing: tuple[PairOutcome, ...]
    task: Task
    budget: Budget
    allow: tuple[str, ...]
    # One pair is run for each fault with each seed.
    faults: tuple[Fault, ...]
    seeds: tuple[int, ...]
    acceptance: Hook
    artifact: str
    delivery: Hook
    # `[ledger]` lists the effects of `ledger_tools` from the system of record. It is unrelated to the `Ledger` sink.
    ledger: Hook | None
    ledger_tools: tuple[str, ...]
    service: Hook | None
    setup: Hook | None
    teardown: Hook | None
    prices: Prices | None
    people: People

    @property
    def planned(self) -> int:
        return len(self.faults) * len(self.seeds)
