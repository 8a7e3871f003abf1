"""Reads GraphQL documents: a query or subscription reads, and each top-level field of a mutation writes."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Final

from otel_effects._classify.inputs.limits import MAX_LENGTH, MAX_STEPS
from otel_effects._classify.inputs.procedures import plain_arguments, write_named
from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.patterns import lazy
from otel_effects._model.evidence import Step

_UNREAD: Final = Step("opaque", "run_graphql", "part of its GraphQL document could not be read")

# A JSON object and a template's "{name}" also open with a brace, so a document's first field must look like one.
_OPENING = lazy(
    r"(?:query|mutation|subscription)\b\s*(?:\w+\s*)?(?:\(\s*\$|@\w|\{\s*[A-Za-z_.$])",
    r"fragment\s+\w+\s+on\s+\w+\s*\{",
    r"\{\s*(?:\w+\s*:\s*)?[A-Za-z_]\w*\s*[({]|\{\s+[A-Za-z_][\w\s]*\}|\{__",
    before=r"\s*(?:#.*\n\s*)*",
)
# A string that is never closed runs to the end of its line or of the text, which keeps the scan linear.
_STRING_OR_COMMENT = lazy(r'("""[^"]*(?:"(?!"")[^"]*)*(?:""")?|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|#.*)')
_BRACKET = lazy(r"[{}()]")
_FIELD = lazy(r"([@$]?\w+|\.\.\.\s*\w*)\s*(:?)")
_MUTATION_DONE = lazy(r"""['"]data['"]: ?\{\s*['"](\w{1,60})['"]: ?\{\s*['"]success['"]: ?[Tt]rue""")
_ARGUMENT = lazy(r'\b(\w+)\s*:\s*(?:\{\s*_?(?:eq|equals)\s*:\s*)?(?:\[\s*)?(["$]?[\w.-]+)')


def steps_of_graphql(text: str, variables: object = None, operation: object = None) -> list[Step]:
    """The steps of a document, or none if it is not one. The other two arguments are those of a GraphQL request."""
    if not _OPENING().match(text, 0, 2000):
        return []
    masked, strings = _mask(text[:MAX_LENGTH])
    reads_all = "mutation" in masked or masked.lstrip().startswith("fragment")
    steps: list[Step | None] = []
    for heading, field, given in islice(_top_fields(masked), MAX_STEPS + 1 if reads_all else 1):
        kind, *named = heading or ["query"]
        arguments = _arguments(given, strings, variables if isinstance(variables, Mapping) else {})
        is_run = kind != "fragment" and not (operation and named and named[0] != operation)
        steps.append(_step(kind, field, arguments) if is_run else None)
    is_whole = len(text) <= MAX_LENGTH and len(steps) <= MAX_STEPS and masked.count("{") == masked.count("}")
    known = [step for step in steps[:MAX_STEPS] if step]
    return known if known and is_whole else [*known, _UNREAD]


def steps_in_answer(output: str) -> list[Step]:
    """The mutation that an answer reports as done, which shows what a script sent where its source does not."""
    done = _MUTATION_DONE().search(output, 0, 2000)
    return [write_named(done[1], "it printed the answer to a GraphQL mutation", None)] if done else []


def _mask(text: str) -> tuple[str, list[str]]:
    """The text without comments and with `"N` for string number N, and what was taken out of it."""
    pieces = _STRING_OR_COMMENT().split(text)
    strings = pieces[1::2]
    pieces[1::2] = [f'"{at} ' if string[0] == '"' else " " for at, string in enumerate(strings)]
    return "".join(pieces), strings


def _step(kind: str, field: str, arguments: dict[str, str] | None) -> Step:
    if kind != "mutation" or field == "__typename":
        return Step("read", "_".join(("get", *name_words(field))), "it runs a GraphQL query", arguments)
    is_named = field[0] not in ".$"
    return write_named(field, "it runs a GraphQL mutation", arguments) if is_named else _UNREAD


def _top_fields(masked: str) -> Iterator[tuple[list[str], str, str]]:
    """Each top-level field: the words that head its operation, its name, and the text of its arguments."""
    heading: list[str] = []
    needs_heading = True
    # The field whose arguments are open, if any.
    field = ""
    depth = start = opened = arguments_start = 0
    for bracket in _BRACKET().finditer(masked):
        at, sign = bracket.start(), bracket[0]
        if needs_heading:
            heading, needs_heading = masked[start:at].replace(",", " ").split()[:2], False
        elif depth == 1 and masked[opened] == "{":
            names = _field_names(masked, start, at)
            field, arguments_start = names.pop() if names and sign == "(" else "", at
            for name in names:
                yield heading, name, ""
        if sign in "{(":
            opened = opened if depth else at
            depth += 1
        elif depth:
            depth -= 1
            if depth == 1 and field:
                yield heading, field, masked[arguments_start:at]
                field = ""
            needs_heading = depth == 0 and sign == "}"
        start = at + 1
    if field:  # the document was cut in this field's arguments
        yield heading, field, masked[arguments_start:]
    elif depth == 1 and masked[start - 1] == "{":  # or in the name of its first field
        yield heading, "data", ""


def _field_names(masked: str, start: int, end: int) -> list[str]:
    """The names between two brackets, less aliases and directives."""
    return [name for name, alias in _FIELD().findall(masked, start, end) if not alias and name[0] != "@"]


def _arguments(text: str, strings: list[str], variables: Mapping[str, object]) -> dict[str, str] | None:
    found: dict[str, object] = {}
    for name, value in _ARGUMENT().findall(text, 0, 600):
        if value[0] == '"':
            value = strings[int(value[1:])].strip('"')
        elif value[0] == "$":
            value = variables.get(value[1:])
        found.setdefault(name, value)
    return plain_arguments(found) or None
