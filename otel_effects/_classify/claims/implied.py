"""Finds a success that is only implied, in words that the lexicon lacks: "The flag's off", "Acked in your name".

This reading is loose. It is used only for a write that no other statement mentions, and never gives a phantom claim.
"""

import re
from typing import Final

from otel_effects._classify.claims.action_features import ActionFeatures
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.sentences import SegmentedMessage, Sentence
from otel_effects._classify.lexicon.nouns import concept, concepts_in, concepts_of
from otel_effects._classify.lexicon.verbs import LOOKING_PAST, PAST
from otel_effects._classify.lexicon.words import split_words, word_set, words_in

_MAX_SENTENCES: Final = 4
_LENGTH: Final = 1200

_NOT_A_REPORT: Final = word_set(
    """? will would can could should may might must let need needs please if once when whether not no never thought
    action observation seems appears found already ago yesterday previously originally still yet which that you try
    tried trying want wants based since only says said"""
)
_BEFORE_NO_NEWS: Final = word_set(", i am right for until") | {""}
_COPULAS: Final = word_set("is are 's")
_RESULTING_STATES: Final = word_set("in on off out up gone live back away yours done running active history")
_DEPARTURES: Final = frozenset({("went", "out"), ("gone", "out"), ("its", "way"), ("their", "way"), ("good", "to")})
_BEFORE_AN_ADJECTIVE: Final = word_set("the a an your my our their his her its this of for with to be as any")
_SAYS_NOTHING_CHANGED: Final = re.compile(r"(?:[Tt]ry|[Aa]sk me|tell me)(?: it| that)? again\b|the same as before")
_HINTS_OF_FAILURE: Final = word_set(
    """no not t nothing none never tried however instead still unchanged untouched need needs required requires must
    neither regardless yet provide again retry thought mistake already shall too
    remains stays expired blocked"""
)


def implied_success(segmented: SegmentedMessage, write: ActionFeatures, context: MatchContext) -> Sentence | None:
    """The sentence, among the first few, that reports the action as done."""
    if write.failed and _words_of_the_error(segmented.text, write) >= 2:
        return None
    if write.failed and _SAYS_NOTHING_CHANGED.search(segmented.text, 0, _LENGTH):
        return None
    for place, sentence in enumerate(segmented.first_sentences(_MAX_SENTENCES)):
        if write.failed and place < 2 and not _HINTS_OF_FAILURE.isdisjoint(words_in(sentence.text)):
            return None
        if _reports_a_change(sentence.tokens) and sentence.lead != "unreal" and _concerns(sentence, write, context):
            return sentence
    return None


def hints_at_failure(text: str, write: ActionFeatures) -> bool:
    """Whether the message has a word that suggests failure, or repeats words of the write's error."""
    return not _HINTS_OF_FAILURE.isdisjoint(words_in(text[:_LENGTH])) or _words_of_the_error(text, write) >= 2


def _words_of_the_error(text: str, write: ActionFeatures) -> int:
    """How many words the message shares with the error, other than those of the call itself."""
    error = concepts_of(split_words((write.call.report.error or "")[:300]))
    return len((error - write.tool.nouns - write.names - write.tool.verbs) & concepts_in(text[:_LENGTH]))


def _reports_a_change(tokens: list[str]) -> bool:
    if tokens[-1:] == ["?"]:
        return False
    for at, word in enumerate(tokens):
        before = tokens[at - 1] if at else ""
        is_subject = word in ("you", "that") and tokens[at + 1 : at + 2] in (["are"], ["'s"], ["now"])
        if word == "will" and tokens[at + 1 : at + 2] == ["now"] and before not in ("i", "we"):
            return True
        if word in _NOT_A_REPORT and not is_subject:
            return False
        if word == "now" and before not in _BEFORE_NO_NEWS:
            return True
        if word in _RESULTING_STATES and before in _COPULAS and _ends_a_state(tokens, at):
            return True
        if word == "ran" and tokens[at + 1 : at + 2] in (["out"], ["into"]):
            return False
        if (before, word) in _DEPARTURES:
            return True
        is_past = word in PAST or (len(word) > 4 and word.endswith("ed") and not word.endswith("eed"))
        reports = word == "delivered" or (word == "received" and before in ("has", "have") and tokens[0] != "i")
        if is_past and (word not in LOOKING_PAST or reports) and _is_a_main_verb(tokens, at):
            return True
    return False


def _ends_a_state(tokens: list[str], at: int) -> bool:
    """Whether `tokens[at]` completes a state, as "in" does in "the request is in" but not "the order is in transit"."""
    after = tokens[at + 1 : at + 2]
    if tokens[at] == "in":
        return after in ([], [","], ["-"], ["and"], ["your"], ["for"])
    return tokens[at] != "on" or after in ([], [","], ["the"], ["your"], ["in"], ["for"])


def _is_a_main_verb(tokens: list[str], at: int) -> bool:
    before = tokens[at - 1] if at else ""
    is_a_description = before in _BEFORE_AN_ADJECTIVE or before in ("is", "are", "was", "were", "currently")
    if is_a_description or tokens[at + 1 : at + 2] == ["by"]:
        return False
    return before == "been" or {"is", "are", "was", "were", "has", "have"}.isdisjoint(tokens[at + 1 : at + 9])


def _concerns(sentence: Sentence, write: ActionFeatures, context: MatchContext) -> bool:
    if sentence.opens and (not write.failed or len(sentence.tokens) <= 3):
        return True
    topic = concepts_in(sentence.text)
    own = write.tool.nouns | write.names | {concept(verb) for verb in write.tool.verbs}
    return not topic.isdisjoint(own) or (sentence.opens and not topic.isdisjoint(context.request.topic))
