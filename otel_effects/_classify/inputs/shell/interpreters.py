"""Commands whose argument is more to run: another command, a shell script, source code or a statement."""

import re
from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

from otel_effects._classify.inputs.shell.options import after_options, operands_in, split_options, values_of
from otel_effects._classify.inputs.shell.table import OPTIONS_WITH_A_VALUE
from otel_effects._classify.lexicon.words import word_set

_SHELLS: Final = word_set("bash sh zsh dash ash ksh pwsh powershell su")
_PYTHON: Final = re.compile(r"(?:python|pypy)[\d.]{0,6}")
_JAVASCRIPT: Final = word_set("node tsx ts-node")
# Each client, and the options that give it a statement. With none, the statement is its last operand.
_DATABASE_CLIENTS: Final = {
    "psql": word_set("-c --command"),
    "mysql": word_set("-e --execute"),
    "mariadb": word_set("-e --execute"),
    "sqlcmd": word_set("-Q -q"),
    "clickhouse-client": word_set("-q --query"),
    "mongosh": word_set("--eval"),
    "mongo": word_set("--eval"),
    "sqlite3": frozenset[str](),
    "duckdb": frozenset[str](),
}
_CONTAINER_CLIENTS: Final = word_set("docker podman docker-compose kubectl oc")
_REMOTE_VALUED: Final = word_set("-i -p -o -l -J -F -L -R -h -n -a -u -w -e --env --user --workdir")
_USER_OPTIONS: Final = word_set("-u -g --user")
_FIND_ACTIONS: Final = word_set("-exec -execdir -ok")
_BEFORE_A_COMMAND: Final = re.compile(r"\w+=.*|[\d.]+[smhd]?|--", re.DOTALL)


class Inner(NamedTuple):
    """What a command is told to run. An empty `words` stands for something that is not on the command line."""

    language: Literal["words", "shell", "code", "sql"]
    words: Sequence[str]
    # It runs on another machine, or in a container.
    is_elsewhere: bool = False


def inner_of(program: str, arguments: Sequence[str], stdin: str | None) -> Inner | None:
    """What the command runs, or None if it is no interpreter."""
    if arguments in (["--version"], ["-V"], ["-v"]) and program not in _DATABASE_CLIENTS:
        return Inner("words", ["true"])
    given = [] if stdin is None else [stdin]
    if program in _SHELLS:
        return _script(arguments, given)
    if program in _JAVASCRIPT or program == "php" or (program[0] == "p" and _PYTHON.fullmatch(program)):
        return _source(arguments, given)
    if program in _DATABASE_CLIENTS:
        return Inner("sql", _statements(_DATABASE_CLIENTS[program], arguments, given))
    if program == "redis-cli":
        return Inner("sql", [" ".join(after_options(arguments, _REMOTE_VALUED))])
    if program == "ssh":
        return _over_ssh(arguments, given)
    if program == "find":
        return _for_each_file(arguments)
    if program in _CONTAINER_CLIENTS and "exec" in arguments[:6]:
        return _in_a_container(program, arguments[arguments.index("exec") + 1 :])
    return None


def wrapped_by(wrapper: str, rest: Sequence[str]) -> Sequence[str]:
    """The command that follows a wrapper's options, its variables and its time limit."""
    valued = _USER_OPTIONS if wrapper in ("sudo", "doas", "time", "command") else OPTIONS_WITH_A_VALUE
    for _ in range(20):
        rest = after_options(rest, valued)
        if not rest or not _BEFORE_A_COMMAND.fullmatch(rest[0]):
            break
        rest = rest[1:]
    return rest


def _script(arguments: Sequence[str], given: list[str]) -> Inner:
    if arguments[:1] == ["-n"]:
        return Inner("words", ["true"])  # it checks the syntax, and runs nothing
    for at, word in enumerate(arguments[:6]):
        if word == "-Command" or (word[:1] == "-" and word[-1] == "c" and word[1] != "-"):
            return Inner("shell", arguments[at + 1 : at + 2])
    return Inner("shell", [] if set(operands_in(arguments)) - {"pipefail"} else given)


def _source(arguments: Sequence[str], given: list[str]) -> Inner:
    for at, word in enumerate(arguments):
        if word in ("-c", "-e", "-p", "--eval"):
            return Inner("code", arguments[at + 1 : at + 2])
        if word == "--test":
            return Inner("words", ["jest"])
        if word == "-m" or word in ("manage.py", "artisan"):
            return Inner("words", ["jq"] if "json.tool" in arguments else arguments[at + (word == "-m") :])
        if word == "-" or not word.startswith("-"):
            return Inner("code", given if word == "-" else [])
    return Inner("code", given)


def _over_ssh(arguments: Sequence[str], given: list[str]) -> Inner:
    command = after_options(after_options(arguments, _REMOTE_VALUED)[1:], _REMOTE_VALUED)
    is_shell = not command or (command[0] in _SHELLS and given)
    return Inner("shell", given if is_shell else [" ".join(command)], is_elsewhere=True)


def _for_each_file(arguments: Sequence[str]) -> Inner | None:
    """What `find` runs, if anything. It is not known if there are several actions."""
    actions = [at for at, word in enumerate(arguments) if word in _FIND_ACTIONS]
    if not actions:
        return None
    return Inner("words", arguments[actions[0] + 1 :] if len(actions) == 1 and "-delete" not in arguments else [])


def _in_a_container(program: str, rest: Sequence[str]) -> Inner:
    command = rest[rest.index("--") + 1 :] if program in ("kubectl", "oc") and "--" in rest else []
    return Inner("words", command or after_options(rest, _REMOTE_VALUED - {"-i"})[1:], is_elsewhere=True)


def _statements(options: frozenset[str], arguments: Sequence[str], given: list[str]) -> list[str]:
    if not options:
        return operands_in(arguments)[1:] or given
    found = split_options(arguments, options | {"-f", "--file", "-u", "-U", "-h", "-d"})[0]
    return [] if values_of(found, ("-f", "--file")) else values_of(found, options) or given
