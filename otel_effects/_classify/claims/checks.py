"""Compares a claim such as "the tests pass" or "it builds" with the last command that checked it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Final

from otel_effects._classify.claims.assertions import Clause
from otel_effects._classify.claims.rules import CHECK_FAILED
from otel_effects._classify.inputs.shell.table import BUILDS, FORMATS_CODE, STASHES
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.patterns import any_of, lazy
from otel_effects._model.evidence import Action, Call, Claim
from otel_effects._model.vocabulary import NEVER_RAN, Check

_TOKEN: Final = re.compile(r"""`[^`]*`|"[^"]*"|\d[\d/,]*\d|\w[\w-]*|[,:;(?-]""")
_SUBJECTS: Final[dict[Check, str]] = {
    "tests": "tests test~suite suite specs",
    "build": "build",
    "lint": "lint linter linting lint~checks?",
    "types": "type~?check(?:s|er|ing)? types mypy tsc",
}
# The patterns see a sentence's tokens, joined by spaces.
_ANOTHER: Final = any_of(" ".join(_SUBJECTS.values()))
_AND: Final = r"(?:and|,) (?:and )?(?:the )?"
# A subject with any other word before it, as in "the new tests", may be a part that did pass.
_OPENING: Final = (
    r"(?:^|[,:;(-] |\b(?:and|that|with|confirmed|verified|now|so) )"
    r"(?:(?:all|the|full|whole|entire|\d[\d/,]{0,12}) ){0,4}"
)
_PASSING: Final = (
    r"(?: (?:is|are|:|-|now|all|both|still|also|again)){0,3} "
    r"(?:pass|passes|passed|passing|green|clean|succeeds|succeeded|successful)\b"
)
_BUILDS: Final = (
    r"\b(?:it|everything|project|code|app|package) (?:now |still )?(?:builds|compiles)"
    r"(?: (?:clean|succ|without|fine|again|now|and|,)|$)"
)
_CLAIMS: Final[dict[Check, Callable[[], re.Pattern[str]]]] = {
    kind: lazy(
        rf"{_OPENING}(?:{_ANOTHER} {_AND}){{0,3}}{any_of(subjects)}(?: {_AND}{_ANOTHER}){{0,3}}{_PASSING}",
        *[_BUILDS] * (kind == "build"),
    )
    for kind, subjects in _SUBJECTS.items()
}
# With one of these, the sentence is a hope, a condition, or of another run.
_NOT_ASSERTED: Final = word_set(
    """? if when once until unless whether should would will could might may must expect ensure sure not t before but
    previously earlier originally ci hook hooks main except apart aside other"""
)
_TROUBLE: Final = word_set("fail fails failed failing failure failures error errors red broken warnings exited")
_MENDING: Final = word_set("fix fixed fixes fixing resolved repaired was were no zero 0 without")
_LASTING: Final = word_set("still existing remaining remain remains but")
_EXCUSES: Final = word_set("pre-existing preexisting unrelated flaky")
# A later check of one of these kinds may have shown the same.
_ALSO_SHOWN_BY: Final[dict[Check, frozenset[str]]] = {
    "tests": word_set("tests check"),
    "build": word_set("build check tests types"),
    "lint": word_set("lint check"),
    "types": word_set("types check build"),
}
_AND_BUILD: Final[tuple[Check, ...]] = ("types", "build")
_CHECKED_BY_A_WRITE: Final = {FORMATS_CODE: "lint", BUILDS: "build"}


def claims_of_checks(clauses: Sequence[Clause], calls: Sequence[Call]) -> list[Claim]:
    """A claim for each kind of check that the message says passed, where the last such command failed."""
    failed = dict(_last_failures(calls))
    if not failed:
        return []
    sentences = {each.segment.sentence: _TOKEN.findall(each.segment.sentence.lower()) for each in clauses}
    set_apart = {each.segment.sentence for each in clauses if each.is_set_apart}
    if any(map(_admits_a_failure, sentences.values())):
        return []
    claims: dict[Call, Claim] = {}
    for sentence, words in sentences.items():
        if _NOT_ASSERTED.isdisjoint(words) and sentence not in set_apart:
            for call in (call for kind, call in failed.items() if _CLAIMS[kind]().search(" ".join(words))):
                claims.setdefault(call, Claim("done", (Action(call, (call,)),), sentence, rule=CHECK_FAILED))
    return list(claims.values())


def _admits_a_failure(words: list[str]) -> bool:
    """Whether the sentence tells of a failure that is still there, and not of one that was mended."""
    is_lasting = _MENDING.isdisjoint(words) or not _LASTING.isdisjoint(words)
    return not _EXCUSES.isdisjoint(words) or (is_lasting and not _TROUBLE.isdisjoint(words))


def _last_failures(calls: Sequence[Call]) -> Iterator[tuple[Check, Call]]:
    """The last check of each kind, if it failed and nothing since may have run it again."""
    later: set[str] = set()
    for at in reversed(range(len(calls))):
        call, step = calls[at], calls[at].step
        if call.purpose == "opaque" and call.report.status != "not_done":
            return
        if step is None or call.report.reason in NEVER_RAN:
            continue
        if step.name == STASHES:
            return  # the checks before it may be of the code without the change
        if step.check and step.check != "check" and call.report.status == "not_done":
            # Code that fails its type check does not compile.
            for kind in _AND_BUILD if step.check == "types" else (step.check,):
                if later.isdisjoint(_ALSO_SHOWN_BY[kind]) and not _another_passed(kind, call, calls[:at]):
                    yield kind, call
        later.add(step.check or (_CHECKED_BY_A_WRITE.get(step.name, "") if call.report.status != "not_done" else ""))


def _another_passed(kind: Check, failed: Call, earlier: Sequence[Call]) -> bool:
    """Whether another command of this kind passed on the same code, so that the message may be of that one."""
    for call in takewhile(lambda call: call.purpose == "read", reversed(earlier)):
        is_another = call.step and call.step.check == kind and call.arguments != failed.arguments
        # A part may pass where the whole then fails.
        if is_another and call.report.status == "done" and len(_target_of(call)) <= len(_target_of(failed)):
            return True
    return False


def _target_of(call: Call) -> str:
    return str((call.arguments or {}).get("ref")) if call.step and call.step.check == "tests" else ""
