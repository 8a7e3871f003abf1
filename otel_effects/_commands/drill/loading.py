"""From a TOML file to a `Drill`. All that can be known to be wrong is refused before anything runs."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from otel_effects._commands.drill.inside.plan import Fault
from otel_effects._commands.drill.names import FAULT_TIMINGS, HUMAN_LABELS, OUTCOMES
from otel_effects._commands.drill.sources import matching, module_files, surely_lacks
from otel_effects._commands.drill.spec import Budget, Drill, Hook, People, Prices, Task, TokenPrices
from otel_effects._commands.drill.tables import FLAG, NAME, TEXT, Kind, Table, choice, number, read_toml, whole
from otel_effects._common.errors import InputError
from otel_effects._common.name_patterns import NamePatterns
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import printable

MAX_PAIRS = 10_000
# The run's description travels in one environment variable.
MAX_INPUT = 100_000
DEFAULT_SECONDS = 60.0

_RUNS = ("call", "command")
_READS = ("path", "url", *_RUNS)
_REQUIRED = {
    "task": "what to run",
    "fault": "the call that times out",
    "writes": "the write tools that may run",
    "acceptance": "the test of the result",
    "delivery": "where the result must arrive",
}
_OPTIONAL = ("budget", "repeat", "ledger", "service", "setup", "teardown", "prices", "people")
_SETTINGS = ("name", "passing", "python_path")
_SCRIPTS = (".py", ".sh", ".js")
_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_TARGET: Kind[str] = (
    'a name such as "module:function"',
    lambda value: value if isinstance(value, str) and re.fullmatch(f"{_DOTTED}:{_DOTTED}", value) else None,
)
_POSITIVE, _AMOUNT = number(zero=False), number(zero=True)


def load(path: str) -> Drill:
    root = read_toml(path, [*_REQUIRED, *_OPTIONAL, *_SETTINGS]).require(**_REQUIRED)
    try:
        Settings()  # the spans are judged with the OTEL_EFFECTS_* variables, after the runs
    except ValueError as error:
        raise InputError(str(error)) from None
    places = _Places(root, Path(path).absolute().parent)
    prices = _prices(root) if "prices" in root else None
    budget = _budget(root, prices)
    allow = root.table("writes", ["allow"]).require(allow="the tools' names").several("allow", NAME)
    seeds = root.table("repeat", ["seeds"]).distinct("seeds", whole(0, 2**32 - 1), [0])
    faults = _faults(root, allow, budget, len(seeds))
    delivery, ledger = root.table("delivery", ["artifact", *_READS]), root.table("ledger", ["tools", *_READS])
    return Drill(
        name=root.need("name", NAME, Path(path).stem.strip() or "drill"),
        here=places.here,
        python_path=places.roots,
        passing=root.distinct("passing", choice(OUTCOMES[:-1]), ["autonomous"]),
        task=_task(root, places),
        budget=budget,
        allow=allow,
        faults=faults,
        seeds=seeds,
        acceptance=places.hook(root.table("acceptance", _RUNS), _RUNS),
        artifact=_artifact(delivery),
        delivery=places.hook(delivery, _READS),
        ledger=places.hook(ledger, _READS) if "ledger" in root else None,
        ledger_tools=ledger.distinct("tools", NAME, [faults[0].tool]),
        service=places.optional("service"),
        setup=places.optional("setup"),
        teardown=places.optional("teardown"),
        prices=prices,
        people=_people(root),
    )


class _Places:
    """Checks that what the file names is there."""

    def __init__(self, root: Table, here: Path) -> None:
        self._root, self.here = root, here.resolve()
        self.roots = (self.here, *((self.here / name).resolve() for name in root.several("python_path", NAME)))
        for folder in self.roots:
            if not folder.is_dir():
                root.refuse("python_path", f"{printable(str(folder))} is not a folder")

    def optional(self, key: str) -> Hook | None:
        return self.hook(self._root.table(key, _RUNS), _RUNS) if key in self._root else None

    def hook(self, table: Table, kinds: Sequence[str]) -> Hook:
        kind = table.one_of(kinds)
        if kind == "command":
            words = self._command(table)
        else:
            words = (self._function(table) if kind == "call" else table.need(kind, NAME),)
        if kind == "url" and not words[0].startswith(("http://", "https://", "{service}")):
            table.refuse(kind, "it must start with http://, https:// or {service}")
        if "service" not in self._root and any("{service}" in word for word in words):
            table.refuse(kind, "it uses {service}, and the file has no [service]")
        return Hook(cast(Any, kind), words)

    def globs(self, table: Table, key: str) -> tuple[str, ...]:
        patterns = table.several(key, NAME)
        for pattern in patterns:
            if not matching(self.here, [pattern]):
                table.refuse(key, f"no file matches {printable(pattern)!r} in {printable(str(self.here))}")
        return patterns

    def _function(self, table: Table) -> str:
        target = table.need("call", _TARGET)
        top = re.split("[.:]", target)[0]
        is_local = module_files(top, self.roots) or any((root / top).is_dir() for root in self.roots)
        if not is_local and (top == "__main__" or find_spec(top) is None):
            table.refuse("call", f"there is no module {top} beside the file, on python_path or installed")
        module, _, function = target.partition(":")
        if surely_lacks(module, function.partition(".")[0], self.roots):
            table.refuse("call", f"the module {module} has no {function}")
        return target

    def _command(self, table: Table) -> tuple[str, ...]:
        words = list(table.several("command", TEXT))
        if isinstance(table.values["command"], str):
            try:
                words = shlex.split(words[0])
            except ValueError as error:
                table.refuse("command", f"it cannot be split into words: {error}")
        if not words:
            table.refuse("command", "it is empty")
        # A command runs in a fresh folder, where no script can be.
        for at, word in enumerate(words):
            is_script = word.endswith(_SCRIPTS) or (at == 0 and "/" in word)
            if is_script and not Path(word).is_absolute() and (self.here / word).is_file():
                words[at] = "{here}/" + word
        program = words[0].replace("{here}", str(self.here))
        if "{" not in program and shutil.which(program) is None:
            table.refuse("command", f"{printable(program)!r} is not a program that can be run")
        return tuple(words)


def _task(root: Table, places: _Places) -> Task:
    table = root.table("task", [*_RUNS, "input", "model", "prompt", "env", "copy", "files"])
    env = table.table("env", None)
    for name in env.values:
        if not re.fullmatch(r"[^=\0]+", name):
            env.refuse(name, "this cannot be the name of a variable")
    task = Task(
        hook=places.hook(table, _RUNS),
        input=table.values.get("input"),
        model=table.get("model", NAME),
        prompt=table.get("prompt", TEXT),
        env={name: env.need(name, TEXT) for name in env.values},
        copy=places.globs(table, "copy"),
        files=places.globs(table, "files"),
    )
    if not all(map(_stays_inside, task.copy)):
        table.refuse("copy", "it can take files only from the folder of this file, and below")
    if len(json.dumps([task.input, task.prompt, task.model], default=str)) > MAX_INPUT:
        table.refuse("input", f"with the prompt it is over {MAX_INPUT:,} bytes as JSON: put it in a file, under copy")
    return task


def _budget(root: Table, prices: Prices | None) -> Budget:
    table = root.table("budget", ["seconds", "calls", "tokens", "cost", "human_minutes"])
    if "cost" in table and prices is None:
        table.refuse("cost", "it needs [prices]")
    return Budget(
        seconds=table.need("seconds", _POSITIVE, DEFAULT_SECONDS),
        calls=table.get("calls", whole(1)),
        tokens=table.get("tokens", whole(1)),
        cost=table.get("cost", _AMOUNT),
        human_minutes=table.get("human_minutes", _AMOUNT),
    )


def _faults(root: Table, allow: Sequence[str], budget: Budget, seeds: int) -> tuple[Fault, ...]:
    table = root.table("fault", ["tool", "call", "when", "seconds", "raises"])
    table.require(tool="the write tool's name", call="which of its calls, from 1", when=" or ".join(FAULT_TIMINGS))
    tool, seconds = table.need("tool", NAME), table.need("seconds", _AMOUNT, 0.1)
    if not NamePatterns("allow", allow).match(tool):
        table.refuse("tool", f"{printable(tool)!r} is not in writes.allow, so it would be blocked")
    if seconds >= budget.seconds:
        table.refuse("seconds", f"it must be less than budget.seconds, which is {budget.seconds:g}")
    calls, whens = table.distinct("call", whole(1)), table.distinct("when", choice(FAULT_TIMINGS))
    if (pairs := len(calls) * len(whens) * seeds) > MAX_PAIRS:
        table.refuse("call", f"with fault.when and repeat.seeds it makes {pairs:,} pairs; the limit is {MAX_PAIRS:,}")
    raises = table.need("raises", _TARGET, "builtins:TimeoutError")
    return tuple(Fault(tool, call, when, seconds, raises) for call in calls for when in whens)


def _artifact(delivery: Table) -> str:
    artifact = delivery.require(artifact="the file that the task makes").need("artifact", NAME)
    if not _stays_inside(artifact):
        delivery.refuse("artifact", "it must be a path inside the run's working folder, such as report.csv")
    if (destination := delivery.get("path", NAME)) and Path(destination.removeprefix("{folder}/")) == Path(artifact):
        delivery.refuse("path", "it is the artifact itself, which would prove nothing")
    return artifact


def _stays_inside(path: str) -> bool:
    return not Path(path).is_absolute() and ".." not in Path(path).parts


def _prices(root: Table) -> Prices:
    table = root.table("prices", ["currency", "input", "output", "models", "calls"])
    models, calls = table.table("models", None), table.table("calls", None)
    if not table.values.keys() - {"currency"}:
        table.refuse("", "it holds no price")
    return Prices(
        currency=table.need("currency", TEXT, ""),
        tokens=_token_prices(table) if "input" in table or "output" in table else None,
        models={name: _token_prices(models.table(name, TokenPrices._fields)) for name in models.values},
        calls={name: calls.need(name, _AMOUNT) for name in calls.values},
    )


def _token_prices(table: Table) -> TokenPrices:
    return TokenPrices(table.need("input", _AMOUNT), table.need("output", _AMOUNT))


def _people(root: Table) -> People:
    table = root.table("people", ["outside", *HUMAN_LABELS])
    people = {label: table.table(label, ["answer", "minutes"]) for label in HUMAN_LABELS if label in table}
    answers = {str(label): (one.need("answer", TEXT), one.need("minutes", _POSITIVE)) for label, one in people.items()}
    return People(table.need("outside", FLAG, False), answers)
