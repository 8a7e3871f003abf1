"""Commands that make an HTTP request: curl, wget, HTTPie and `gh api`."""

from collections.abc import Callable, Sequence
from typing import Final

from otel_effects._classify.inputs.http import METHODS, steps_of_request
from otel_effects._classify.inputs.shell.options import split_options, values_of
from otel_effects._classify.lexicon.words import word_set
from otel_effects._model.evidence import Step

_CURL_BODY: Final = word_set(
    "-d --data --data-raw --data-ascii --data-binary --data-urlencode --json -F --form --form-string"
)
_CURL_VALUED: Final = _CURL_BODY | word_set(
    """-X --request -o --output -T --upload-file -H --header -u --user -w --write-out -A --user-agent -b --cookie -c -D
    -e -m --max-time --connect-timeout --retry -x --proxy --cacert --cert --key --resolve --url -K --config"""
)
_WGET_VALUED: Final = word_set("-O --output-document --method --post-data --post-file --body-data --header -P -T -t")
_API_FIELDS: Final = word_set("-f -F --field --raw-field")
_API_VALUED: Final = _API_FIELDS | word_set("-X --method --input -H --header -q --jq -t --template --hostname --cache")
NOT_FILES: Final = word_set("- /dev/null /dev/stdout /dev/stderr /dev/tty NUL $null")

_UNREAD: Final = Step("opaque", "", "its request is not on its command line")


def steps_of_requester(program: str, arguments: Sequence[str], stdin: str | None) -> list[Step] | None:
    """The steps of a command that makes a request, or None if it makes none."""
    read, rest = _REQUESTERS.get(program), arguments
    if read is None and arguments:
        read, rest = _REQUESTERS.get(f"{program} {arguments[0]}"), arguments[1:]
    return read(rest, stdin) if read and "--version" not in arguments and "--help" not in arguments else None


def _curl(words: Sequence[str], stdin: str | None) -> list[Step]:
    options, urls = split_options(words, _CURL_VALUED)
    given = dict(options)
    urls += values_of(options, ("--url",))
    if "-K" in given or "--config" in given:
        return [_UNREAD]
    bodies = [(stdin or body) if body == "@-" else body for body in values_of(options, _CURL_BODY)]
    is_upload = "-T" in given or "--upload-file" in given
    method = "PUT" if is_upload else "POST" if bodies and "-G" not in given and "--get" not in given else "GET"
    saved = values_of(options, ("-o", "--output")) + (urls if "-O" in given or "--remote-name" in given else [])
    return _steps(given.get("-X") or given.get("--request") or method, urls, "&".join(bodies) or None, saved)


def _wget(words: Sequence[str], stdin: str | None) -> list[Step]:
    options, urls = split_options(words, _WGET_VALUED)
    given = dict(options)
    body = given.get("--post-data") or given.get("--body-data") or given.get("--post-file")
    saved = [] if "--spider" in given else values_of(options, ("-O", "--output-document")) or urls
    return _steps(given.get("--method") or ("POST" if body else "GET"), urls, body, saved)


def _httpie(words: Sequence[str], stdin: str | None) -> list[Step]:
    options, operands = split_options(words, word_set("-a --auth -o --output -A --auth-type"))
    method = operands.pop(0) if operands and operands[0].upper() in METHODS else None
    body = _fields([item for item in operands[1:] if "==" not in item]) or stdin
    return _steps(method or ("POST" if body else "GET"), operands[:1], body, values_of(options, ("-o", "--output")))


def _api(words: Sequence[str], stdin: str | None) -> list[Step]:
    options, paths = split_options(words, _API_VALUED)
    given = dict(options)
    body = _fields(values_of(options, _API_FIELDS)) or ("--input" in given and (stdin or "@file")) or None
    method = given.get("-X") or given.get("--method") or ("POST" if body else "GET")
    return _steps(method, ["/" + path.lstrip("/") for path in paths[:1]], body, [])


def _fields(items: Sequence[str]) -> dict[str, str]:
    return {name.rstrip(":"): value for name, sign, value in (item.partition("=") for item in items) if sign}


def _steps(method: str, urls: Sequence[str], body: object, saved: Sequence[str]) -> list[Step]:
    if not urls or method.upper() not in METHODS:
        return [_UNREAD]
    steps = [step for url in urls[:3] for step in steps_of_request(method.upper(), url, body)]
    if files := [file for file in saved if file not in NOT_FILES]:
        steps.append(Step("write", "download_file", "it saves a download", {"path": files[0][:200]}, is_local=True))
    return steps


# By the words that start the command. Each is given the words after those, and the command's input if that is known.
_REQUESTERS: Final[dict[str, Callable[[Sequence[str], str | None], list[Step]]]] = {
    "curl": _curl,
    "wget": _wget,
    "http": _httpie,
    "https": _httpie,
    "xh": _httpie,
    "gh api": _api,
    "glab api": _api,
}
