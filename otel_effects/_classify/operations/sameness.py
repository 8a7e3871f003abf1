"""Whether two calls of one tool are the same operation, from the strictest test to the loosest.

`same_arguments`  They are identical. This is enough to hold one call back while the other runs.
`same_request`    They ask for the same thing, perhaps in other words. This is enough to call the second a repeat.
`same_target`     They are about the same record or go to the same person, whatever they ask.
`corrects`        The second may be the first with a mistake mended. This is enough to excuse the first's failure.

`fold` uses these to group a turn's calls. `arguments_agree` and `share_a_value` match two observations of one call.
"""

import re
from collections.abc import Sequence

from otel_effects._classify.lexicon.words import PLAIN_WORD
from otel_effects._classify.operations.arguments import Intent, kind_of, values_of
from otel_effects._model.evidence import Call

COMPARED_LENGTH = 2000
# The share of words that two texts must have in common to be one text reworded.
_LIKENESS, _LIKENESS_FOR_ONE_TARGET = 0.6, 0.25

_NUMBER = re.compile(r"\d+")


def same_arguments(first: Call, second: Call) -> bool:
    try:
        return first.arguments == second.arguments
    except Exception:  # an array or a data frame will not say whether it equals another
        return same_request(first, second)


def same_request(first: Call, second: Call) -> bool:
    if first.operation_id and second.operation_id:
        return first.operation_id == second.operation_id
    if not first.arguments or not second.arguments:
        return False
    one, other = values_of(first.arguments), values_of(second.arguments)
    differing = [name for name in one | other if one.get(name) != other.get(name)]
    if not differing:
        return True
    if not all(
        is_prose(arguments.get(name)) for name in differing for arguments in (first.arguments, second.arguments)
    ):
        return False
    texts = [(one[name][:COMPARED_LENGTH], other[name][:COMPARED_LENGTH]) for name in differing]
    if any(_have_other_numbers(*pair) for pair in texts):
        return False
    return _likeness(texts) >= (_LIKENESS_FOR_ONE_TARGET if same_target(first, second) else _LIKENESS)


def same_target(first: Call, second: Call) -> bool:
    other = values_of(second.arguments)
    return any(
        other.get(name) == text and kind_of(name).identifies for name, text in values_of(first.arguments).items()
    )


def corrects(failed: Intent, retry: Intent, *, adds: bool) -> bool:
    """Whether `retry` may be `failed` with a mistake fixed. If the tool `adds` things, its fields may be renamed."""
    if not adds and failed.fields and retry.fields and failed.fields.isdisjoint(retry.fields):
        # Other fields make it another write, unless the same value has only moved to the right field.
        failed_values = {failed.values.get(name) for name in failed.fields}
        if failed_values.isdisjoint(retry.values.get(name) for name in retry.fields):
            return False
    return all(
        name not in retry.values or _may_name_one_thing(value, retry.values[name])
        for name, value in failed.target
        if value
    )


def keeps_values(earlier: Call, later: Call) -> bool:
    """Whether `later` is a call of the same tool that gives none of `earlier`'s arguments another value."""
    given, now = earlier.arguments or {}, later.arguments or {}
    return later.tool == earlier.tool and all(
        now.get(name) in (None, value) for name, value in given.items() if value is not None
    )


def arguments_agree(observed: Call, other: Call) -> bool:
    """Whether the calls agree on each string or integer argument that both have. Either may have extra defaults."""
    plain = _plain_values(observed)
    return all(plain[name] == str(value) for name, value in (other.arguments or {}).items() if name in plain)


def share_a_value(observed: Call, other: Call) -> bool:
    """Whether the calls share a string or integer value under any name, as a tool and a function it calls may."""
    return not set(_plain_values(observed).values()).isdisjoint(_plain_values(other).values())


def _plain_values(call: Call) -> dict[str, str]:
    return {name: str(value) for name, value in (call.arguments or {}).items() if type(value) in (str, int)}


def is_prose(value: object) -> bool:
    """Whether the value is text of several words, the only kind that can be reworded."""
    return isinstance(value, str) and " " in value


def _have_other_numbers(one: str, other: str) -> bool:
    first, second = set(_NUMBER.findall(one)), set(_NUMBER.findall(other))
    return not (first <= second or second <= first)


def _likeness(pairs: Sequence[tuple[str, str]]) -> float:
    """The share of the shorter side's words that the other side has too."""
    first, second = (
        {word for text in side for word in PLAIN_WORD.findall(text.lower())} for side in zip(*pairs, strict=True)
    )
    return len(first & second) / max(1, min(len(first), len(second)))


def _may_name_one_thing(wrong: str, right: str) -> bool:
    """Whether two values of one identifying argument may be two tries at naming one thing: "12", then "T-12"."""
    wrong_words, right_words = _name_parts(wrong), _name_parts(right)
    if wrong_words <= right_words or right_words <= wrong_words:
        return True
    # A description or a placeholder where an id or an address was wanted.
    return _shape(wrong) != _shape(right) or (_shape(right) == "id" and abs(len(wrong) - len(right)) >= 3)


def _name_parts(value: str) -> set[str]:
    local_parts = " ".join(part.partition("@")[0] for part in value.lower().split())
    return {word.lstrip("0") for word in PLAIN_WORD.findall(local_parts)}


def _shape(value: str) -> str:
    if "@" in value:
        return "address"
    return "id" if " " not in value and any(map(str.isdigit, value)) else "words"
