"""The function words of English that the grammar depends on: auxiliaries, determiners, conjunctions."""

from typing import Final

from otel_effects._classify.lexicon.words import word_set

ADVERBS: Final = word_set(
    """successfully now also just already then all both finally additionally automatically immediately officially fully
    actually indeed since permanently safely correctly properly therefore yet still currently previously originally
    recently first subsequently even accordingly completely temporarily manually promptly securely quickly initially
    instead each again definitely unfortunately simply"""
)
MODALS: Final = word_set("will would can could may might should must shall")
AUXILIARIES: Final = MODALS | word_set("have has had been being be is are am was were 's got get gets did do does")
NEGATIONS: Final = word_set("not never")
FINITE: Final = (AUXILIARIES - word_set("'s be being been get")) | word_set(
    "needs shows includes requires seems appears remains stays contains applies"
)
SPEAKER: Final = word_set("i we")
OTHER_PERSONS: Final = word_set("you he she they someone who")
DETERMINERS: Final = word_set("the a an your all both it them this that these those their his her its two three you")
RELATIVES: Final = word_set("that which who whose where what")
CONTRASTS: Final = word_set("but however although though")
BREAKS: Final = CONTRASTS | word_set("; : - so while whereas")
JOINS: Final = word_set("and , then &")
CONDITIONS: Final = word_set(
    "if unless whether once when whenever assuming suppose imagine ensure ensures ensuring why how"
)
REASONS: Final = word_set("since because as given")
CHECKING: Final = word_set("verify check confirm guarantee tell know determine sure certain say")
DOUBT: Final = word_set("unclear unsure uncertain unknown unconfirmed unverified")
# Words that follow a participle with no object.
NO_OBJECT: Final = word_set(
    "successfully to for with and from in on as at into , : - ( ; via under per off up back out"
)
# Words that may come before a main clause.
OPENERS: Final = BREAKS | JOINS | REASONS | word_set("that ok okay yes done sure ( ) today earlier")

_VERB_GROUP: Final = ADVERBS | AUXILIARIES | NEGATIONS
_BEFORE_AN_ADVERB: Final = word_set("been have was were i")


def group_start(tokens: list[str], at: int) -> int:
    """Where the auxiliaries, adverbs and negations before the verb at `at` begin."""
    while at:
        word = tokens[at - 1]
        # A name may end as adverbs do, so one that is not listed counts only after an auxiliary or the speaker.
        if word not in _VERB_GROUP and not (word[-2:] == "ly" and at > 1 and tokens[at - 2] in _BEFORE_AN_ADVERB):
            break
        at -= 1
    return at


def word_at(tokens: list[str], at: int) -> str:
    return tokens[at] if 0 <= at < len(tokens) else ""
