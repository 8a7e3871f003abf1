"""Turns the calls that reach outside the program into steps: requests, statements, files, commands and mail."""

import shlex
from collections.abc import Callable
from typing import Final

from otel_effects._classify.inputs.code import harmless
from otel_effects._classify.inputs.code.source import Source
from otel_effects._classify.inputs.code.values import UNKNOWN, Scope, Values
from otel_effects._classify.inputs.http import steps_of_request
from otel_effects._classify.inputs.sql import steps_of_sql
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import lazy
from otel_effects._model.evidence import Step

UNKNOWN_CALL: Final = Step("opaque", "run_code", "its source calls something that is not known")
UNKNOWN_STATEMENT: Final = Step("opaque", "run_code", "its source runs a statement that is not known")
CHANGES_A_FILE: Final = "its source changes a file"

_HTTP_MODULES: Final = word_set("requests httpx axios aiohttp")
_HTTP_METHODS: Final = word_set("get head options post put patch delete request")
_RUNS_SQL: Final = word_set(
    "execute executemany executescript exec_driver_sql read_sql read_sql_query sql query prepare"
)
# What each function of `os`, `shutil` and `fs`, or method of a path, does to the file that it is given first.
_FILE_ACTS: Final = {
    function: name
    for name, functions in {
        "write_file": "writeFile createWriteStream write_text write_bytes touch",
        "append_file": "appendFile",
        "delete_file": "remove unlink rm",
        "delete_directory": "rmdir rmtree removedirs",
        "create_directory": "mkdir makedirs",
        "move_file": "rename replace move",
        "copy_file": "copy copy2 copyfile copytree copyFile cp",
        "create_link": "symlink symlink_to",
        "change_permissions": "chmod chown",
    }.items()
    for function in functions.split()
}
_PATH_METHODS: Final = word_set("write_text write_bytes touch unlink rmdir mkdir symlink_to chmod")
# These write to the path that they are given, and without one return text.
_SAVES: Final = word_set("to_csv to_json to_excel to_parquet to_pickle to_html to_markdown savefig savetxt save")

_COMMAND = lazy(
    r"subprocess\.(?:run|call|check_call|check_output|Popen|getoutput)|os\.(?:system|popen)",
    r"child_process\.(?:exec|execFile|spawn)(?:Sync)?",
)
_CLIENT = lazy(r"(?:Session|Client|axios\.create)\(")
_PATH_BEFORE = lazy(r"Path\(([^()]*)\)$")
_DOTTED_NAME = lazy(r"[A-Za-z_$][\w$.]*")
_QUIET_MAGIC = lazy(r"%(?:matplotlib|%?time(?:it)?\s*$|pwd|cd|ls|whos?|config)")


class Call:
    """One call in the source, whose arguments are looked up as they are asked for."""

    def __init__(
        self, name: str, at: int, scope: Scope, source: Source, values: Values, shell: Callable[[str], list[Step]]
    ) -> None:
        self.name, self.at, self.scope, self.source, self.values, self.shell = name, at, scope, source, values, shell
        self.full_name = source.full_name(name)
        self.method = self.full_name.rpartition(".")[2]
        self.given = values.arguments(at)

    def expression(self, *keys: int | str) -> str:
        return next((self.given[key] for key in keys if key in self.given), "")

    def value(self, *keys: int | str) -> object:
        return self.values.value(self.expression(*keys), self.at, self.scope)

    def text(self, *keys: int | str) -> str:
        return _text(self.value(*keys))

    def receiver(self) -> str:
        """The path that a method is called on."""
        start = self.at - len(self.name)
        inline = _PATH_BEFORE().search(self.source.code, max(0, start - 100), start)
        expression = self.name.rpartition(".")[0] or (inline[1] if inline else "")
        return _text(self.values.value(expression, self.at, self.scope))


Reader = Callable[[Call], list[Step]]


def reader_of(name: str, source: Source, values: Values) -> Reader | None:
    """The function that reads calls of this name, if their arguments decide what they do."""
    full = source.full_name(name)
    root, method = full.partition(".")[0], full.rpartition(".")[2]
    if name in source.functions:
        return None
    if method in _HTTP_METHODS and "." in full:
        is_request = root in _HTTP_MODULES or method not in ("get", "head") or _is_client(root, source, values)
        return _request if is_request else None
    if root in ("os", "shutil", "fs") and method.removesuffix("Sync") in _FILE_ACTS:
        return _file_function
    if _COMMAND().fullmatch(full):
        return _command
    return _BY_NAME.get(full) or (_BY_METHOD.get(method) if "." in full or method in harmless.CALLERS else None)


def of_notebook_line(line: str, steps_of_shell: Callable[[str], list[Step]]) -> list[Step]:
    if line.startswith(("!", "%pip ", "%conda ")):
        return steps_of_shell(line[1:]) or [UNKNOWN_CALL]
    return [] if _QUIET_MAGIC().match(line) else [UNKNOWN_CALL]


def _text(value: object) -> str:
    return value if isinstance(value, str) else UNKNOWN


def _is_client(name: str, source: Source, values: Values) -> bool:
    if not name or _HTTP_MODULES.isdisjoint(source.modules) or not _CLIENT().search(source.code):
        return False
    return f") as {name}:" in source.code or bool(_CLIENT().search(values.assigned(name, len(source.code))[0]))


def _request(call: Call) -> list[Step]:
    first = int(call.method == "request")
    if first and isinstance(call.value(0), dict):
        return _fetch(call)
    url, root = call.text(first, "url"), call.full_name.partition(".")[0]
    if not (root in _HTTP_MODULES or url.startswith("http") or _is_client(root, call.source, call.values)):
        return [UNKNOWN_CALL]
    method = call.text(0, "method") if first else call.method
    if isinstance(parameters := call.value("params"), dict):
        url += "&?"["?" not in url] + "&".join(f"{key}={_text(value)}" for key, value in parameters.items())
    return steps_of_request(method, url, call.value("json", "data", "content", first + 1))


def _fetch(call: Call) -> list[Step]:
    """`fetch(url, options)`, `axios(url, options)` and `axios(options)`."""
    url = call.value(0)
    options = url if isinstance(url, dict) else call.value(1) if 1 in call.given else {}
    if not isinstance(options, dict) or (UNKNOWN in options and "method" not in options):
        return [UNKNOWN_CALL]
    body = options.get("body") or options.get("data")
    return steps_of_request(_text(options.get("method", "GET")), _text(options.get("url", url)), body)


def _urllib(call: Call) -> list[Step]:
    code, has_body = call.source.code, call.expression(1, "data") not in ("", "None")
    if "get_method" in code or ".method =" in code or ".data =" in code:
        return [UNKNOWN_CALL]
    if call.method == "urlopen" and not isinstance(call.value(0, "url"), str):
        return [] if "Request(" in code and not has_body else [UNKNOWN_CALL]  # the `Request` gives the step
    method = call.text("method") if "method" in call.given else "POST" if has_body else "GET"
    return steps_of_request(method, call.text(0, "url"), call.value(1, "data"))


def _statement(call: Call) -> list[Step]:
    text = call.text(0, "sql", "query")
    is_table_filter = call.method == "query" and "pandas" in call.source.modules and UNKNOWN not in text
    return steps_of_sql(text) or ([] if is_table_filter else [UNKNOWN_STATEMENT])


def _to_sql(call: Call) -> list[Step]:
    return steps_of_sql(f"INSERT INTO {call.text(0, 'name')} VALUES (?)") or [UNKNOWN_CALL]


def _command(call: Call) -> list[Step]:
    command, given = call.value(0, "args"), call.expression(0, "args")
    # A list whose methods are called may have been added to.
    if command is None or (isinstance(command, list) and given.isidentifier() and f"{given}." in call.source.code):
        return [UNKNOWN_CALL]
    if call.source.is_javascript and isinstance(rest := call.value(1), list):
        command = [command, *rest]
    elif "input" in call.given or call.method.startswith(("spawn", "execFile")):
        return [UNKNOWN_CALL]
    if isinstance(command, list):
        command = " ".join(shlex.quote(word) if isinstance(word, str) else UNKNOWN for word in command)
    return call.shell(_text(command)) or [UNKNOWN_CALL]


def _changes(name: str, path: str) -> list[Step]:
    idempotent = None if name in ("append_file", "move_file") else True
    return [Step("write", name, CHANGES_A_FILE, {"path": path[:200]}, idempotent, is_local=True)]


def _file_function(call: Call) -> list[Step]:
    name = _FILE_ACTS[call.method.removesuffix("Sync")]
    if name not in ("move_file", "copy_file"):
        return _changes(name, call.text(0, "path", "name"))
    (step,) = _changes(name, call.text(1, "dst"))
    return [step._replace(arguments={"source": call.text(0, "src")[:200], **(step.arguments or {})})]


def _path_method(call: Call) -> list[Step]:
    return _changes(_FILE_ACTS[call.method], call.receiver())


def _open(call: Call) -> list[Step]:
    is_method = call.full_name not in _BY_NAME
    if is_method and "pathlib" not in "".join(call.source.modules):
        return [UNKNOWN_CALL]
    path = call.receiver() if is_method else call.text(0, "file")
    keys = (0 if is_method else 1, "mode")
    mode = call.text(*keys) if call.expression(*keys) else "r"
    if mode.strip("rwxabt+") or any(each.startswith("*") for each in call.given.values()):
        return [UNKNOWN_CALL]
    if mode.strip("rbt"):
        return _changes("append_file" if "a" in mode else "write_file", path)
    return [Step("read", "read_file", "its source reads a file", {"path": path[:200]})]


def _save(call: Call) -> list[Step]:
    keys = (0, "path", "path_or_buf", "excel_writer", "fname", "buf", "filename")
    if call.method.startswith("to_") and not call.expression(*keys):
        return []
    path = call.text(*keys)
    may_be_no_file = "." not in path and (call.method == "save" or "IO(" in call.source.code)
    return [UNKNOWN_CALL] if may_be_no_file or "stdout" in call.expression(0) else _changes("write_file", path)


def _mail(call: Call) -> list[Step]:
    if call.method == "send_message" and "smtplib" not in "".join(call.source.modules):
        return [UNKNOWN_CALL]
    to = call.value(1, "to_addrs") or call.value(0)
    to = to.get("to") if isinstance(to, dict) else to[0] if isinstance(to, list) and len(to) == 1 else to
    return [Step("write", "send_email", "its source sends mail", {"to": _text(to)[:200]}, False)]


def _calls_its_argument(call: Call) -> list[Step]:
    """`map(os.remove, paths)` calls `os.remove`."""
    if not (name := call.expression(0, "func")):
        return [UNKNOWN_CALL]  # `plan.apply()`
    if not _DOTTED_NAME().fullmatch(name) or name in ("None", "resolve"):
        return []
    is_harmless = harmless.is_harmless(name, call.source, call.values)
    return [] if is_harmless or call.value(0) is not None else [UNKNOWN_CALL]


_BY_NAME: Final[dict[str, Reader]] = {
    **dict.fromkeys(("open", "io.open", "codecs.open", "gzip.open"), _open),
    **dict.fromkeys(("fetch", "axios"), _fetch),
    **dict.fromkeys(("urllib.request.urlopen", "urllib.request.Request"), _urllib),
}
_BY_METHOD: Final[dict[str, Reader]] = {
    **dict.fromkeys(_RUNS_SQL, _statement),
    **dict.fromkeys(_PATH_METHODS, _path_method),
    **dict.fromkeys(_SAVES, _save),
    **dict.fromkeys(("sendmail", "send_message", "sendMail"), _mail),
    **dict.fromkeys(harmless.CALLERS, _calls_its_argument),
    "open": _open,
    "to_sql": _to_sql,
}
