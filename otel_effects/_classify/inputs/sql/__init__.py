"""Reads database statements: SQL in its main dialects, Cypher, MongoDB's shell and Redis commands.

Strings, quoted names and comments are masked first, each as `'N"` with N its number, so that no pattern sees into
them. Many sentences open as statements do ("delete my account"), so a statement must have its whole shape, or else be
written as code is: with its keyword in capitals, or with a semicolon.
"""

import re
from typing import Final

from otel_effects._classify.inputs.limits import MAX_LENGTH, MAX_STEPS
from otel_effects._classify.inputs.sql.functions import CALLS_UNKNOWN, calls_unknown
from otel_effects._classify.inputs.sql.nosql import REDIS, step_of_other_language
from otel_effects._classify.inputs.sql.values import HEAD, UNKNOWN, VALUE, named, pairs_in, unmasked
from otel_effects._classify.lexicon.verbs import FAMILIES
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import any_of, lazy
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Step
from otel_effects._model.vocabulary import Purpose

_UNREAD: Final = Step("opaque", "run_statement", "part of its statements could not be read")
_SESSION: Final = Step("read", "get_session", "it changes only its own session")
_ROLLBACK: Final = _SESSION._replace(name="roll_or_rollback")
_ROLLED_BACK: Final = Step("read", "preview_changes", "its writes are rolled back")

# What a statement with no shape below is for, by its first word.
_KEYWORDS: Final[dict[str, Purpose]] = {
    **dict.fromkeys(word_set("select with values table from show describe desc explain summarize fetch"), "read"),
    **dict.fromkeys(word_set("commit end rollback abort savepoint use declare go"), "read"),
    **dict.fromkeys(word_set("create alter drop rename grant revoke comment refresh reindex vacuum restore"), "write"),
    **dict.fromkeys(word_set("call exec execute do insert update delete merge copy load lock kill if set"), "opaque"),
    **dict.fromkeys(word_set("analyze attach prepare pragma flush notify backup truncate begin start reset"), "opaque"),
}

_QUOTED: Final = (
    r"""|"[^"]*"?|`[^`]*`?|\[[A-Za-z_][\w ]{0,60}\]|\$([A-Za-z_]{0,30})\$(?s:.*?)(?:\$\2\$|\Z)"""
    r"|--(?![>(]).*|/\*(?!!)(?s:.*?)(?:\*/|\Z)|#(?<![^\n]#) .*|/(?<![^\n]/)/.*)"
)
# A backslash escapes a quote in MySQL, and does not in standard SQL.
_LEXERS: Final = (lazy(r"('[^']*(?:''[^']*)*'?" + _QUOTED), lazy(r"('[^'\\]*(?:(?:''|\\[\s\S]?)[^'\\]*)*'?" + _QUOTED))
_META_LINE = lazy(r"(?m)^[ \t]*((?:\\|\.[a-z]).*|go[ \t]*$)")
_FIRST_WORD = lazy(r"[(\s]*([a-z_.]+)")
_PROSE = lazy(
    r" (?:the|my|our|your|please|this|that|these|those|how|what|why|which) [a-z]",
    r"^(?:\w+ me|(?!select|update|with)\w+ an?|select an? (?!from|as)[a-z]+) ",
)

_NAME: Final = r"""(?P<name>[\w$#@.'"-]{1,200})"""
_ALIAS: Final = r"(?: (?:as )?\w{1,60})??"
_KIND: Final = any_of("table view index schema database sequence function procedure trigger type role user extension")
_MODIFIERS: Final = any_of("or~replace or~alter temp temporary unique materialized virtual external unlogged") + " "
# Each shape's verb, whether a repeat is harmless, the reason, and its pattern. They may stand inside a statement too.
_WRITES: Final = (
    ("create", False, "it runs an INSERT", lazy(
        rf"(?:insert|replace|upsert) (?:or \w+ |ignore )?(?:into|overwrite) (?:table )?{_NAME}{_ALIAS}"
        r"(?: ?\(| (?:values?|select|set|default|with|partition|table)\b)")),
    ("update", True, "it runs an UPDATE", lazy(
        rf"update (?:only |ignore |or \w+ |top ?\(\d+\) )?{_NAME}{_ALIAS}(?:(?:,| (?:\w+ )?join ).{{1,200}}?)?"
        r" set [^ =]{1,200} ?[=,]")),
    ("delete", True, "it runs a DELETE", lazy(
        rf"delete (?:(?:\w+ (?=.* join ))?from (?:only )?|(?=\S+ where \S+ ?=)){_NAME}"
        rf"(?: ?\)|$|{_ALIAS} (?:where|using|returning|output|join|inner|left|order by|limit)\b)")),
    ("upsert", None, "it runs a MERGE", lazy(rf"merge (?:into )?{_NAME}{_ALIAS} using\b")),
    ("truncate", True, "it runs a TRUNCATE", lazy(rf"truncate (?:table |(?=\S+(?:$| cascade| restart))){_NAME}")),
    ("import", None, "it loads rows", lazy(
        rf"(?:(?:copy (?:into )?|bulk insert )(?=[^ (]+ ?(?:\([^()]*\) ?)?from (?:'|stdin|program|@|\S*[./]))"
        rf"|load data .{{1,200}}? into table |\.import .{{1,200}} ){_NAME}")),
)  # fmt: skip
_CAN_BE_UNDONE: Final = frozenset(why for verb, _, why, _ in _WRITES if verb != "truncate")
_DDL = lazy(
    rf"(?P<verb>create|alter|drop) (?:{_MODIFIERS}){{0,3}}(?P<kind>{_KIND}) (?:concurrently )?(?:if (?:not )?exists )?"
    + _NAME
    + r"(?P<more> ?[(,]| (?:as|on|like|add|drop|alter|rename|modify|set|with|using|cascade|owner)\b)?"
)
_BARE_DDL = lazy(r"(?:drop (?:table|view|index)|(?:create|drop) (?:database|schema))(?: if (?:not )?exists)? \S+")
_GRANT = lazy(r"(?:grant|revoke) (?:all|select|insert|update|delete|usage|execute)\b.{0,200} on .{1,200} (?:to|from) ")
_WRITE_WORDS: Final = ("insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "exec", "grant")
_INNER_WRITE = lazy(
    r"[ ()](?<!for )(?<!key )(?<!show )(insert|update|delete|merge|truncate|create|alter|drop|exec|execute|grant)"
    r" (?!\()"
)
_READ = lazy(
    r"\(* ?select(?:.{0,2000}? from [\w'($]| ?[\d*'(@$]| [\w.]+ ?\()|with (?:recursive )?\S+(?: ?\([^()]*\))? as ",
    r"explain (?:\(|analyze |query plan |verbose )*(?:select|with|insert|update|delete)\b|(?:describe|desc) \S+$",
    r"show (?:full )?(?:tables|databases|collections|schemas|columns|index(?:es)?|create table)\b",
    r"show (?:full )?(?:processlist|variables|grants)\b",
)
_SETS_SESSION = lazy(
    r"(?:begin|start transaction)(?: (?:work|tran|transaction|immediate|deferred|exclusive|(?:isolation|read) .*))*$",
    r"release savepoint \w+$|reset (?:all|\w+_\w+)$",
    r"set (?!global|persist|password|default|@@global|@@persist)(?:(?:session |local )?[@\w.]+ ?:?=|\w+_\w+ to "
    r"|(?:session|local|names|role|time zone|timezone|transaction|schema|constraints|nocount|xact_abort|ansi_\w+) )",
)
_LOOKS = lazy(
    r"\\(?:d[a-zA-Z+]{0,4}|l\+?|list|x|c|connect|conninfo|timing|pset|q|echo|z|sf|h|\?)(?: [^\\]*)?$",
    r"\.(?:tables|schema|fullschema|indexes|indices|databases|headers?|mode|width|show|dump|quit|exit|timer)\b",
    r"pragma (?:\w+\.)?(?:(?:table|index|foreign_key)_(?:x?info|list|check)\b|foreign_keys|busy_timeout"
    r"|(?!optimize|wal_|incremental)\w+$)",
)
_INTO = lazy(rf" into (?:temp |temporary |table )?(?![@:]){_NAME}")
_FROM = lazy(rf"from (?<!year from )(?<!month from )(?<!day from )(?<!epoch from ){_NAME}")
_EXPORT = lazy(r"\\?copy .* to (?!stdout)(?:('\d+\")|\S)")
_ROW = lazy(r"\(([^()]*)\) ?values ?\(((?:[^()]|\([^()]*\))*)\)(?! ?,)")
_CONSTANTS = lazy(rf"(?: ?[^ =]+ ?= ?(?:{VALUE}|\?|[$:@]\w+|%s) ?(?:,|$))+")


def steps_of_sql(text: str) -> list[Step]:
    """One step for each statement, or none if the text holds no statement."""
    steps, is_whole = _read(text[:MAX_LENGTH], _LEXERS[0]())
    if "\\'" in text:
        other, is_other_whole = _read(text[:MAX_LENGTH], _LEXERS[1]())
        if is_other_whole and not (is_whole and any(step.purpose != "read" for step in steps)):
            steps, is_whole = other, True
    return [*steps, _UNREAD] if steps and not (is_whole and len(text) <= MAX_LENGTH and "[…]" not in text) else steps


def purpose_of_operation(name: str, *, is_redis: bool = False) -> Purpose:
    """What a database operation is for, by its name alone: `SELECT`, `findAndModify`, `HMSET`."""
    word = name[:100].lower()
    if word in REDIS and (is_redis or word != "set"):
        return "read" if REDIS[word] == "get" else "write"
    if word in ("set", "query", "distinct", "connect", "pragma", "begin"):
        return "read"
    if word in ("with", "table", "from"):  # the rest of the statement decides
        return "opaque"
    return "read" if _KEYWORDS.get(word) == "read" else tool_profile(name).purpose


def _read(text: str, lexer: re.Pattern[str]) -> tuple[list[Step], bool]:
    """The steps of the text, and whether all of it was read."""
    masked, quoted, ends_in_a_string = _mask(text, lexer)
    is_code = ";" in masked or masked.lstrip()[:3].isupper()
    masked = _with_semicolons(masked.lower())
    statements = [each for each in masked.split(";") if each and not each.isspace()]
    is_whole = len(statements) <= MAX_STEPS and not ends_in_a_string and masked.count("(") == masked.count(")")
    statements = [" ".join(each.split()) for each in statements[:MAX_STEPS]]
    steps = _steps(statements, quoted, is_code)
    _apply_rollbacks(statements, steps)
    return [step or UNKNOWN for step in steps] if any(steps) else [], is_whole


def _mask(text: str, lexer: re.Pattern[str]) -> tuple[str, list[str], bool]:
    """The masked text, the strings and comments taken out of it, and whether its last string is never closed."""
    pieces = lexer.split(text)
    del pieces[2::3]  # the tags of dollar quotes
    quoted = pieces[1::2]
    pieces[1::2] = [" " if each[0] in "-/#" else f"'{at}\"" for at, each in enumerate(quoted)]
    is_open = bool(quoted) and not pieces[-1] and quoted[-1][0] in "'\"`" and not quoted[-1][1:].endswith(quoted[-1][0])
    return "".join(pieces), quoted, is_open


def _with_semicolons(masked: str) -> str:
    """Put semicolons around the commands that end with their line: a client's own, such as `.tables`, and Redis's."""
    if ("\\" in masked or "\n." in f"\n{masked}" or "\ngo" in masked) and not masked.startswith("db."):
        masked = _META_LINE().sub(r";\1;", masked)
    is_redis = _first_word(masked) in REDIS and not _SETS_SESSION().match(masked.lstrip())
    return masked.replace("\n", ";") if is_redis else masked


def _steps(statements: list[str], quoted: list[str], is_code: bool) -> list[Step | None]:
    """A step for each statement, or None for one that may be prose."""
    # A script that fills or changes one table row by row is one step, and is read once.
    openings = [tuple(statement.split(" ", 3)[:3]) for statement in statements]
    by_table: dict[tuple[str, ...], Step] = {}
    steps: list[Step | None] = []
    for statement, opening in zip(statements, openings, strict=True):
        step = by_table.get(opening)
        if step is None and not _PROSE().search(statement, 0, 80):
            step = _step(statement, quoted, is_code or any(steps))
            is_row_by_row = opening[0] in ("insert", "update", "delete") and openings.count(opening) > 2
            if step and step.purpose == "write" and is_row_by_row:
                step = by_table[opening] = step._replace(arguments=None, idempotent=None)
        steps.append(step)
    return steps


def _apply_rollbacks(statements: list[str], steps: list[Step | None]) -> None:
    """Replace, in place, the writes that a ROLLBACK follows."""
    begun = None
    for at, statement in enumerate(statements):
        if statement.startswith(("begin", "start transaction")):
            begun = at
        elif statement.startswith(("rollback", "abort")):
            is_sure, first = begun is not None and " to " not in statement, begun or 0
            steps[first:at] = [_undone(each, is_sure) for each in steps[first:at]]
            steps[at] = _ROLLBACK if steps[at] else None
        elif statement.startswith(("commit", "end")):
            begun = at if begun is not None and "chain" in statement else None


def _first_word(text: str) -> str:
    return found[1] if (found := _FIRST_WORD().match(text)) else ""


def _undone(step: Step | None, is_sure: bool) -> Step | None:
    """A write that a ROLLBACK follows. It may stand if no transaction began, or if it is DDL, which MySQL commits."""
    if step is None or step.purpose != "write":
        return step
    return _ROLLED_BACK if is_sure and step.why in _CAN_BE_UNDONE else UNKNOWN


def _step(statement: str, quoted: list[str], is_code: bool) -> Step | None:
    word = _first_word(statement)
    if step := _write(statement.lstrip("\\"), quoted, is_code):
        return step
    if not _SETS_SESSION().match(statement) and (step := step_of_other_language(statement, word, quoted, is_code)):
        return step
    if _LOOKS().match(statement, 0, HEAD):
        return Step("read", "describe_database", "it looks at the database's structure")
    if statement.lstrip("\\").startswith("copy ") and " to " in statement and (is_code or "'" in statement):
        return _copy_out(statement, quoted)
    if _READ().match(statement) or _SETS_SESSION().match(statement) or (is_code and _KEYWORDS.get(word) == "read"):
        is_plan = word == "explain" and "analy" not in statement[:80]
        return Step("read", "explain_query", "it only plans a statement") if is_plan else _query(statement, quoted)
    return _by_first_word(statement, word, quoted, is_code)


def _copy_out(statement: str, quoted: list[str]) -> Step:
    """`COPY ... TO` writes a file, unless it prints."""
    if target := _EXPORT().match(statement):
        return _to_file(unmasked(target[1], quoted)) if target[1] else UNKNOWN
    return _query(statement, quoted)


def _by_first_word(statement: str, word: str, quoted: list[str], is_code: bool) -> Step | None:
    """The step of a statement that has none of the known shapes."""
    if (is_code and _KEYWORDS.get(word) == "write") or _GRANT().match(statement):
        thing = "access" if word in ("grant", "revoke") else "database"
        return Step("write", named(word if word in FAMILIES else "update", thing), "it changes the database")
    if is_code and word in ("begin", "if") and (step := _query(statement, quoted)).purpose == "write":
        return step
    is_meta = statement.startswith("\\") or (word[:1] == "." and word[1:].isalpha())
    return UNKNOWN if is_meta or (is_code and word in _KEYWORDS) else None


def _write(statement: str, quoted: list[str], is_code: bool) -> Step | None:
    head = statement[:HEAD]
    if (found := _DDL().match(head)) and (is_code or found["more"] or _BARE_DDL().fullmatch(head)):
        name = unmasked(found["name"], quoted)
        return Step(
            "write", named(found["verb"], f"{name} {found['kind']}"), "it changes a schema", {"name": name}, True
        )
    for verb, idempotent, why, shape in _WRITES:
        if not (found := shape().match(head)):
            continue
        rest, _, condition = statement[found.end("name") :].partition(" where ")
        arguments = pairs_in(condition, quoted, only_targets=True)
        if verb == "update":
            changes = rest[: 2 * HEAD].partition(" set ")[2].partition(" returning ")[0]
            arguments |= pairs_in(changes, quoted)
            idempotent = True if _CONSTANTS().fullmatch(changes) else None
        elif verb == "create":
            row = _ROW().match(rest[:HEAD].lstrip())
            cells = (
                zip(row[1].split(","), row[2].split(","), strict=False)
                if row and row[1].count(",") == row[2].count(",")
                else ()
            )
            arguments = pairs_in(",".join(f"{column.strip()}={value}" for column, value in cells), quoted)
            if "id" in arguments or not head.startswith("insert into") or " on conflict" in rest or " on dup" in rest:
                idempotent = None
        return Step("write", named(verb, unmasked(found["name"], quoted)), why, arguments or None, idempotent)
    return None


def _query(statement: str, quoted: list[str]) -> Step:
    """A statement that opens as a read. It may still hold a write, as a CTE does, or call a function."""
    if any(word in statement for word in _WRITE_WORDS) and (inner := _INNER_WRITE().search(statement)):
        return _write(statement[inner.start(1) :], quoted, True) or UNKNOWN
    if " into " in statement and (into := _INTO().search(statement)):
        if into["name"] in ("outfile", "dumpfile"):
            return _to_file(unmasked(statement[into.end() :].strip().partition(" ")[0], quoted))
        return Step("write", named("create", unmasked(into["name"], quoted) + " table"), "it selects into a table")
    if calls_unknown(statement) or "nextval" in statement or "next value" in statement or " prepared " in statement:
        return CALLS_UNKNOWN
    if not (table := _FROM().search(statement)):
        return Step("read", "get_values", "it runs a query") if "select" in statement else _SESSION
    arguments = pairs_in(statement.partition(" where ")[2], quoted, only_targets=True)
    return Step("read", named("get", unmasked(table["name"], quoted)), "it runs a query", arguments or None)


def _to_file(path: str) -> Step:
    return Step("write", "export_file", "it writes rows to a file", {"path": path}, True)
