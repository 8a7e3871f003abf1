"""Loads a drill's TOML file. Every mistake that can be found without running anything is refused here."""

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

from otel_effects._commands.drill.fingerprint import glob_files, module_files, surely_lacks
from otel_effects._commands.drill.protocol import FAULT_TIMINGS, HUMAN_LABELS, OUTCOMES, Fault
from otel_effects._commands.drill.spec import Budget, Drill, Hook, People, Prices, Task, TokenPrices
from otel_effects._common import settings_file
from otel_effects._common.errors import InputError
from otel_effects._common.settings import NamePatterns, Settings
from otel_effects._common.settings_file import Parser, Section, choice, list_of, matching, number, whole_number

T = TypeVar("T")

MAX_PAIRS = 10_000
# In bytes of JSON. The input and the prompt reach the task in one environment variable, whose size the OS limits.
MAX_INPUT = 100_000
DEFAULT_SECONDS = 60.0

# The keys that can give a hook which runs something, and one which reads something.
_RUN_KEYS = ("call", "command")
_READ_KEYS = ("path", "url", *_RUN_KEYS)
_REQUIRED_TABLES = {
    "task": "what to run",
    "fault": "the call that times out",
    "writes": "the write tools that may run",
    "acceptance": "the test of the result",
    "delivery": "where the result must arrive",
}
_OPTIONAL_TABLES = ("budget", "repeat", "ledger", "service", "setup", "teardown", "prices", "people")
_SCRIPT_SUFFIXES = (".py", ".sh", ".js")
_DOTTED_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"

_text = matching(r"[^\0]*", "text in quotes")
_filled_text = matching(r"\s*[^\s\0][^\0]*", "text in quotes, and not empty")
_import_path = matching(f"{_DOTTED_NAME}:{_DOTTED_NAME}", 'a name such as "module:function"')
_positive, _amount, _count = number(zero=False), number(zero=True), whole_number(1)


def _name(value: object) -> str:
    return _filled_text(value).strip()


def _distinct(parse: Parser[T]) -> Parser[tuple[T, ...]]:
    def parse_all(value: object) -> tuple[T, ...]:
        values = list_of(parse)(value)
        if not values:
            raise ValueError("the list is empty")
        if len(set(values)) < len(values):
            raise ValueError("a value is listed twice")
        return values

    return parse_all


def load(path: str) -> Drill:
    root = settings_file.read_toml(path, [*_REQUIRED_TABLES, *_OPTIONAL_TABLES, "name", "passing", "python_path"])
    for key, meaning in _REQUIRED_TABLES.items():
        root.require(key, meaning)
    try:
        Settings()  # Fail now on a bad OTEL_EFFECTS_* variable, and not when the first run's spans are judged.
    except ValueError as error:
        raise InputError(str(error)) from None
    resolver = _Resolver(root, Path(path).absolute().parent)
    prices = _prices(root) if "prices" in root else None
    budget = _budget(root, prices)
    allow = root.section("writes", ["allow"]).need("allow", list_of(_name), "the tools' names")
    seeds = root.section("repeat", ["seeds"]).get("seeds", _distinct(whole_number(0, 2**32 - 1)), (0,))
    faults = _faults(root, allow, budget, len(seeds))
    delivery = root.section("delivery", ["artifact", *_READ_KEYS])
    ledger = root.section("ledger", ["tools", *_READ_KEYS])
    return Drill(
        name=root.get("name", _name, Path(path).stem.strip() or "drill"),
        here=resolver.here,
        python_path=resolver.python_path,
        passing=root.get("passing", _distinct(choice(OUTCOMES[:-1])), OUTCOMES[:1]),
        task=_task(root, resolver),
        budget=budget,
        allow=allow,
        faults=faults,
        seeds=seeds,
        acceptance=resolver.hook(root.section("acceptance", _RUN_KEYS), _RUN_KEYS),
        artifact=_artifact(delivery),
        delivery=resolver.hook(delivery, _READ_KEYS),
        ledger=resolver.hook(ledger, _READ_KEYS) if "ledger" in root else None,
        ledger_tools=ledger.get("tools", _distinct(_name), (faults[0].tool,)),
        service=resolver.optional_hook("service"),
        setup=resolver.optional_hook("setup"),
        teardown=resolver.optional_hook("teardown"),
        prices=prices,
        people=_people(root),
    )


class _Resolver:
    """Reads the keys that name a function, a program or files, and checks that what they name exists."""

    def __init__(self, root: Section, here: Path) -> None:
        self._root, self.here = root, here.resolve()
        more = root.get("python_path", list_of(_name), ())
        self.python_path = (self.here, *((self.here / name).resolve() for name in more))
        for folder in self.python_path:
            if not folder.is_dir():
                root.refuse("python_path", f"{folder} is not a folder")

    def optional_hook(self, key: str) -> Hook | None:
        return self.hook(self._root.section(key, _RUN_KEYS), _RUN_KEYS) if key in self._root else None

    def hook(self, table: Section, kinds: Sequence[str]) -> Hook:
        kind = table.exactly_one_of(kinds)
        if kind == "command":
            words = table.parsed(kind, self._command)
        else:
            words = (table.parsed(kind, self._function if kind == "call" else _name),)
        if kind == "url" and not words[0].startswith(("http://", "https://", "{service}")):
            table.refuse(kind, "it must start with http://, https:// or {service}")
        if "service" not in self._root and any("{service}" in word for word in words):
            table.refuse(kind, "it uses {service}, and the file has no [service]")
        return Hook(cast(Any, kind), words)

    def glob(self, value: object) -> str:
        pattern = _name(value)
        if not glob_files(self.here, [pattern]):
            raise ValueError(f"no file matches {pattern!r} in {self.here}")
        return pattern

    def _function(self, value: object) -> str:
        target = _import_path(value)
        module, _, function = target.partition(":")
        package = module.partition(".")[0]
        is_folder = any((root / package).is_dir() for root in self.python_path)
        is_local = is_folder or module_files(package, self.python_path)
        if not is_local and (package == "__main__" or find_spec(package) is None):
            raise ValueError(f"there is no module {package} beside the file, on python_path or installed")
        if surely_lacks(module, function.partition(".")[0], self.python_path):
            raise ValueError(f"the module {module} has no {function}")
        return target

    def _command(self, value: object) -> tuple[str, ...]:
        words = list(list_of(_text)(value))
        if isinstance(value, str):
            try:
                words = shlex.split(value)
            except ValueError as error:
                raise ValueError(f"it cannot be split into words: {error}") from None
        if not words:
            raise ValueError("it is empty")
        # A command runs in a fresh working folder, so a script beside the file needs its full path.
        for at, word in enumerate(words):
            is_script = word.endswith(_SCRIPT_SUFFIXES) or (at == 0 and "/" in word)
            if is_script and not Path(word).is_absolute() and (self.here / word).is_file():
                words[at] = "{here}/" + word
        program = words[0].replace("{here}", str(self.here))
        if "{" not in program and shutil.which(program) is None:
            raise ValueError(f"{program!r} is not a program that can be run")
        return tuple(words)


def _task(root: Section, resolver: _Resolver) -> Task:
    table = root.section("task", [*_RUN_KEYS, "input", "model", "prompt", "env", "copy", "files"])
    env = table.section("env", None)
    for name in env.values:
        if not re.fullmatch(r"[^=\0]+", name):
            env.refuse(name, "this cannot be the name of a variable")
    task = Task(
        hook=resolver.hook(table, _RUN_KEYS),
        input=table.values.get("input"),
        model=table.get("model", _name, None),
        prompt=table.get("prompt", _text, None),
        env={name: env.parsed(name, _text) for name in env.values},
        copy=table.get("copy", list_of(resolver.glob), ()),
        files=table.get("files", list_of(resolver.glob), ()),
    )
    if not all(map(_stays_inside, task.copy)):
        table.refuse("copy", "it can take files only from the folder of this file, and below")
    if len(json.dumps([task.input, task.prompt, task.model], default=str)) > MAX_INPUT:
        table.refuse("input", f"with the prompt it is over {MAX_INPUT:,} bytes as JSON: put it in a file, under copy")
    return task


def _budget(root: Section, prices: Prices | None) -> Budget:
    table = root.section("budget", ["seconds", "calls", "tokens", "cost", "human_minutes"])
    if "cost" in table and prices is None:
        table.refuse("cost", "it needs [prices]")
    return Budget(
        seconds=table.get("seconds", _positive, DEFAULT_SECONDS),
        calls=table.get("calls", _count, None),
        tokens=table.get("tokens", _count, None),
        cost=table.get("cost", _amount, None),
        human_minutes=table.get("human_minutes", _amount, None),
    )


def _faults(root: Section, allow: Sequence[str], budget: Budget, seeds: int) -> tuple[Fault, ...]:
    table = root.section("fault", ["tool", "call", "when", "seconds", "raises"])
    tool = table.need("tool", _name, "the write tool's name")
    calls = table.need("call", _distinct(_count), "which of its calls, from 1")
    timings = table.need("when", _distinct(choice(FAULT_TIMINGS)), " or ".join(FAULT_TIMINGS))
    seconds = table.get("seconds", _amount, 0.1)
    raises = table.get("raises", _import_path, "builtins:TimeoutError")
    if not NamePatterns("allow", allow).match(tool):
        table.refuse("tool", f"{tool!r} is not in writes.allow, so it would be blocked")
    if seconds >= budget.seconds:
        table.refuse("seconds", f"it must be less than budget.seconds, which is {budget.seconds:g}")
    if (pairs := len(calls) * len(timings) * seeds) > MAX_PAIRS:
        table.refuse("call", f"with fault.when and repeat.seeds it makes {pairs:,} pairs; the limit is {MAX_PAIRS:,}")
    return tuple(Fault(tool, call, when, seconds, raises) for call in calls for when in timings)


def _artifact(delivery: Section) -> str:
    artifact = delivery.need("artifact", _name, "the file that the task makes")
    if not _stays_inside(artifact):
        delivery.refuse("artifact", "it must be a path inside the run's working folder, such as report.csv")
    destination = delivery.get("path", _name, None)
    if destination and Path(destination.removeprefix("{folder}/")) == Path(artifact):
        delivery.refuse("path", "it is the artifact itself, which would prove nothing")
    return artifact


def _stays_inside(path: str) -> bool:
    return not Path(path).is_absolute() and ".." not in Path(path).parts


def _prices(root: Section) -> Prices:
    table = root.section("prices", ["currency", "input", "output", "models", "calls"])
    models, calls = table.section("models", None), table.section("calls", None)
    if not table.values.keys() - {"currency"}:
        table.refuse("", "it holds no price")
    return Prices(
        currency=table.get("currency", _text, ""),
        tokens=_token_prices(table) if "input" in table or "output" in table else None,
        models={name: _token_prices(models.section(name, TokenPrices._fields)) for name in models.values},
        calls={name: calls.parsed(name, _amount) for name in calls.values},
    )


def _token_prices(table: Section) -> TokenPrices:
    prices = (table.need(key, _amount, f"the price of a million {key} tokens") for key in TokenPrices._fields)
    return TokenPrices(*prices)


def _people(root: Section) -> People:
    table = root.section("people", ["outside", *HUMAN_LABELS])
    answers: dict[str, tuple[str, float]] = {}
    for label in HUMAN_LABELS:
        if label in table:
            person = table.section(label, ["answer", "minutes"])
            answer = person.need("answer", _text, "the text that drill.ask() returns")
            answers[label] = answer, person.need("minutes", _positive, "how long the answer takes a person")
    return People(table.get("outside", settings_file.flag, False), answers)
