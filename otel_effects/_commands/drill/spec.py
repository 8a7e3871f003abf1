"""What a drill's file declares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from otel_effects._commands.drill.inside.plan import Fault
from otel_effects._commands.drill.names import PairOutcome


class Hook(NamedTuple):
    """Something to run or to read. A command has several words, and each of the others one."""

    kind: Literal["call", "command", "url", "path"]
    words: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.words)


@dataclass(frozen=True)
class Task:
    hook: Hook
    input: Any
    model: str | None
    prompt: str | None
    env: Mapping[str, str]
    # Globs beside the file: what is copied to the working folder, and what else the harness is made of.
    copy: tuple[str, ...]
    files: tuple[str, ...]


@dataclass(frozen=True)
class Budget:
    seconds: float
    calls: int | None
    tokens: int | None
    cost: float | None
    human_minutes: float | None


class TokenPrices(NamedTuple):
    """For a million tokens."""

    input: float
    output: float


@dataclass(frozen=True)
class Prices:
    currency: str
    tokens: TokenPrices | None
    models: Mapping[str, TokenPrices]
    calls: Mapping[str, float]


@dataclass(frozen=True)
class People:
    # People can reach the run by ways of its own, so only the harness can say that none did.
    outside: bool
    answers: Mapping[str, tuple[str, float]]


@dataclass(frozen=True)
class Drill:
    name: str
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
    ledger: Hook | None
    # The tools whose effects the ledger lists.
    ledger_tools: tuple[str, ...]
    service: Hook | None
    setup: Hook | None
    teardown: Hook | None
    prices: Prices | None
    people: People

    @property
    def planned(self) -> int:
        return len(self.faults) * len(self.seeds)
