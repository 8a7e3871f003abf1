"""Looks a command up in the table. One that is not there is read by its subcommand's verb, or else is opaque."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Final, NamedTuple

from otel_effects._classify.inputs.shell.options import after_options, operands_in, option_names
from otel_effects._classify.inputs.shell.table import CHECK_WORDS, COMMANDS, FORMATS_CODE, OPTIONS_WITH_A_VALUE
from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import Words, name_words, word_set

_WRITING_VERBS: Final = verbs.WRITE_VERBS | verbs.LIKELY_WRITE_VERBS
# Fewer than the verbs that make a tool a read: as subcommands, "fetch", "extract" and "load" write files.
_READING_VERBS: Final = word_set(
    "list ls show view describe status info count search inspect get logs version whoami help"
)
_KNOWN_READING_VERBS: Final = _READING_VERBS | word_set("read cat head lookup validate query tail")
_CHANGING_A_CHECK: Final = word_set("fix format fmt write update generate gen")
_FIXING_OPTIONS: Final = word_set("--fix --write -u --update --updateSnapshot")
_GIT_VALUED: Final = word_set("-C -c -m --git-dir --work-tree")
_DRY_RUN: Final = re.compile(r"--dry-?run(?:=(?!false|none)\w+)?|-WhatIf")
_SUBCOMMAND: Final = re.compile(r"[a-z][a-z:-]{0,60}|[a-z]{1,12}\d{1,2}[a-z]{0,12}")
# sed's `w` and `e`, and awk's redirections, pipes and `system`.
_ACTING_SCRIPTS: Final = {
    "sed": re.compile(r"(?:^|[;{\d$]|/[gpiI]{0,3})\s?[wWe](?: \S|$)"),
    "awk": re.compile(r"""system ?\(|print[^{}]{0,200}(?:>|(?<!")\| ?")|\|\s?getline"""),
}


class Row(NamedTuple):
    kind: str
    name: str = ""
    # The options, any of which makes the row fit. `*` is an operand, and `**` two.
    options: frozenset[str] = frozenset()


class Match(NamedTuple):
    """A command's row, its words as the table has them, and the words that follow those."""

    row: Row
    known_as: str
    rest: Sequence[str]


OPAQUE: Final = Row("opaque")
_READ: Final = Row("read")


@cache
def _rows() -> dict[Words, list[Row]]:
    """The rows by program and subcommands. Every start of such a path is a key too."""
    rows: dict[Words, list[Row]] = {}
    for kind, name, *words in filter(None, map(str.split, COMMANDS.splitlines())):
        options = frozenset(word for word in words if word[0] in "-*")
        for path in product(*(word.split("|") for word in words if word not in options)):
            for length in range(1, len(path)):
                rows.setdefault(path[:length], [])
            rows.setdefault(path, []).append(Row(kind, name.strip("-"), options))
    return rows


def look_up(program: str, arguments: Sequence[str], *, is_a_path: bool) -> Match:
    """Find what a command does. `is_a_path` says that the program was named by a path outside the system's folders."""
    rows = _rows()
    if (program,) not in rows or (is_a_path and not _runs_tasks(rows[program,])):
        return Match(OPAQUE if is_a_path else _of_unknown_program(program, arguments), "", arguments)
    paths: list[tuple[Words, Sequence[str]]] = [((program,), arguments)]
    valued = _GIT_VALUED if program == "git" else OPTIONS_WITH_A_VALUE
    while (rest := after_options(paths[-1][1], valued)) and (*paths[-1][0], rest[0]) in rows:
        paths.append(((*paths[-1][0], rest[0]), rest[1:]))
    options = option_names(arguments)
    for path, rest in reversed(paths):
        for row in rows[path]:
            if not row.options or _fits(row, options, rest):
                is_a_trial = options and row.kind != "wraps" and (_only_explains(options) or _is_a_dry_run(arguments))
                return Match(_READ if is_a_trial else _refined(row, path, rest, options), " ".join(path), rest)
    return Match(_READ if _only_explains(options) else OPAQUE, "", arguments)


def _runs_tasks(rows: Sequence[Row]) -> bool:
    return any(row.kind == "tasks" for row in rows)


def _fits(row: Row, options: set[str], rest: Sequence[str]) -> bool:
    if not row.options.isdisjoint(options):
        return True
    wanted = 1 if "*" in row.options else 2 if "**" in row.options else 0
    return 0 < wanted <= len(operands_in(rest))


def _only_explains(options: set[str]) -> bool:
    return "--help" in options or options == {"--version"} or "-version" in options


def _is_a_dry_run(arguments: Sequence[str]) -> bool:
    return any(map(_DRY_RUN.fullmatch, arguments))


def _refined(row: Row, path: Words, rest: Sequence[str], options: set[str]) -> Row:
    """The row, or the one that the command's task, verb or script calls for."""
    if row.kind == "tasks":
        return _of_task(path, rest, options)
    if row.kind == "verbs":
        return _of_verb(path[0], rest)
    if row.kind == "read" and (script := _ACTING_SCRIPTS.get(path[0].removeprefix("g"))):
        return OPAQUE if "-f" in options or any(script.search(word[:2000]) for word in rest) else row
    if row.kind == "read" and path == ("uniq",) and len(operands_in(rest)) > 1:
        return OPAQUE  # its second operand is where it writes
    return row


def _of_task(path: Words, rest: Sequence[str], options: set[str]) -> Row:
    rest = rest[: rest.index("--")] if "--" in rest else rest
    tasks = [
        task
        for task in operands_in(after_options(rest, OPTIONS_WITH_A_VALUE))
        if "=" not in task and not task.isdigit()
    ]
    if path[0] not in ("make", "mvn", "mvnw", "gradle", "gradlew", "sbt"):
        tasks = tasks[:1]  # the rest are its arguments
    if not tasks:
        return Row("build") if path == ("make",) else Row("local", "install") if path == ("yarn",) else OPAQUE
    rows = [_of_task_name(task, is_fixing=not _FIXING_OPTIONS.isdisjoint(options)) for task in tasks[:8]]
    # The graver kind stands for them all. `clean` only prepares for the task after it.
    rows = [row for row in rows if row.name != "clean"] or rows
    return min(rows, key=lambda row: ("remote", "opaque", "local", *CHECK_WORDS).index(row.kind))


def _of_task_name(task: str, *, is_fixing: bool) -> Row:
    words = name_words(task)
    if "." in task or "/" in task:
        return OPAQUE  # a script, which the runner also takes
    check = next((kind for kind, names in CHECK_WORDS.items() if not names.isdisjoint(words)), None)
    if is_fixing or not _CHANGING_A_CHECK.isdisjoint(words):
        return Row("lint") if "check" in words and not is_fixing else Row("local", FORMATS_CODE)
    verb = next((word for word in words if word in _WRITING_VERBS or word in ("clean", "release", "seed")), None)
    # In `test:delete-user` the verb names what is tested.
    if verb and (not check or words[0] == verb or verb in ("deploy", "push", "publish", "upload")):
        return Row("local" if verb in ("clean", "install", "setup") else "remote", "_".join(words))
    return Row(check) if check else OPAQUE


def _leading_words(rest: Sequence[str], limit: int) -> list[str]:
    """The subcommands that open `rest`, up to the first word that is plainly a value."""
    words = []
    for word in after_options(rest, OPTIONS_WITH_A_VALUE)[:limit]:
        if not _SUBCOMMAND.fullmatch(word):
            break
        words.append(word)
    return words


def _of_verb(program: str, rest: Sequence[str]) -> Row:
    words = _leading_words(rest, 5)
    # A cloud's service comes first and may be named with a verb, as in `az backup vault list`.
    order = [*range(1, len(words)), 0] if program in ("aws", "gcloud", "az") and words else range(len(words))
    return _by_first_verb(words, order, _KNOWN_READING_VERBS)


def _of_unknown_program(program: str, arguments: Sequence[str]) -> Row:
    if "." in program or not program.isascii():
        return OPAQUE
    if program.startswith("Get-") or (arguments and _only_explains(option_names(arguments))):
        return _READ
    words = _leading_words(arguments, 2)
    row = _by_first_verb(words, range(len(words)), _READING_VERBS - {"get"})
    if row.kind == "read":
        return OPAQUE if any(name_words(word)[0] in _WRITING_VERBS for word in words) else row
    # It may be a wrapper or a script, so the verb must be one that always writes.
    is_plain = row.name.partition("_")[0] in verbs.WRITE_VERBS | {"update"}
    return row if is_plain and not _is_a_dry_run(arguments) else OPAQUE


def _by_first_verb(words: Sequence[str], order: Sequence[int], reading: frozenset[str]) -> Row:
    for at in order:
        own = name_words(words[at])
        verb = next((word for word in own[:2] if word in reading or word in _WRITING_VERBS), None)
        if verb in reading:
            return Row("read", "_".join(("get", *words[:at][-1:])))
        if verb:
            return Row("remote", "_".join((*own[own.index(verb) :], *words[:at][-1:])))
    return OPAQUE
