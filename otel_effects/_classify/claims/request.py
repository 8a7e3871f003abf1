"""Parses what the user's message asks for, which helps tell a new action from a fact that the agent repeats."""

import re
from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile
from typing import Final

from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.nouns import ENTITIES, FILE_NAME, IN_REPLY, STOP_WORDS, THINGS, concepts_of
from otel_effects._classify.lexicon.verbs import (
    FAMILIES,
    GERUNDS,
    LEMMAS,
    LIGHT,
    LOOKING,
    LOOKING_PAST,
    NO_FAMILY,
    PAST,
    past_forms,
)
from otel_effects._classify.lexicon.words import word_set, words_in

_LENGTH: Final = 2000
_ASSENT: Final = word_set("yes yep yeah proceed ahead confirm confirmed approved")
_ABOUT_THE_PAST: Final = word_set("did has have who when where why what")
_ASKING: Final = _ABOUT_THE_PAST | word_set(
    "which how was were is are does do any show tell list check find look give summarize summarise explain status"
)
_COPULAS: Final = word_set("is are")
_STUDYING: Final = word_set(
    "review investigate read analyze analyse compare search describe inspect debug diagnose audit"
)
_COMPOSING: Final = word_set(
    """translate rewrite rephrase reword word proofread draft plan sort rank brainstorm outline write compose convert
    shorten"""
)
# These ask for text if their object is text.
_MAKING: Final = word_set("make create generate build fix correct improve edit put turn change")
_AFTER_AN_OBJECT: Final = word_set("for to of in on by with about and")
_GO_AHEAD: Final = word_set("please proceed confirm like want do let")
_STATES: Final = word_set("on off working fine")
_BEFORE_A_STATE: Final = word_set("is are s been now")
# The work is left to the agent, or set out somewhere else.
_DELEGATING: Final = re.compile(
    r"\b(?:follow (?:\w+ ){0,2}instructions|do (?:all|the|what|whatever|everything|as|each|my)|take care|carry out"
    r"|sort out|deal with|act on|handle (?:the|this|it|my|all))\b"
)
_WHAT_WAS_DONE: Final = re.compile(
    r"(?:\w{1,12}[.,!] )?(?:what|which) (?:\w+ ){0,3}(?:did|have) you [^.?]{1,80}\?(?:\n\n|\s*$)", re.IGNORECASE
)
_NO_NEW_ORDERS: Final = _ASKING.union(_STUDYING, _COMPOSING, FAMILIES, LOOKING, word_set("thank wait like sound still"))
_NO_COMMANDS: Final = _ASKING.union(_STUDYING, _COMPOSING, LOOKING, STOP_WORDS, LOOKING_PAST, _ASSENT) - word_set(
    "call name limit allow delay match"
) | word_set(
    """take run got ok okay oh ah well sure sorry thanks thank great good alright right fine perfect cool hmm hello wait
    since because after before while although though unless until maybe perhaps however now today yesterday looks
    seems sounds like forget ignore imagine suppose pretend define repeat guess keep between during without"""
)
_NOT_BASE: Final = ("ed", "ing", "ly")
_OPENS_AN_OBJECT: Final = word_set("the a an my our these those his her their all them him everyone everything")
_OPENS_A_QUESTION: Final = word_set("is are was were has did does when who why")
_QUOTATION: Final = re.compile(r"""(?<!\w)(?:"[^"]{20,600}"|'(?:[^']|'(?=\w)){20,600}')""")
_COURTESIES: Final = word_set("please can could would you hi hey help me")
_WISHING: Final = word_set("please want need like use let option prefer go take ok okay sure works fine good")
_NOT_BEFORE_AN_ORDER: Final = word_set(
    "the a an my our your his her their this that any last latest next of each every s i can t cannot ll new"
)
_BEFORE_AN_ORDER: Final = word_set("and then to please you also or so just now with by mind for on") | {""}
_MOSTLY_NOUNS: Final = word_set(
    "email mail message text order file page comment report invoice release issue record document log contact"
)
_BEFORE_OWN_ACTION: Final = word_set("i ve just have")
_BEFORE_A_REPORT: Final = _BEFORE_OWN_ACTION | word_set("is are was were been")
_BEFORE_A_WISH: Final = word_set("be get it them")
_BEFORE_AN_ADJECTIVE: Final = word_set("my our")
_WORK_ON_TEXT: Final = word_set("create update delete commit")
_WHAT_HAPPENED: Final = word_set("was were has ran came went got arrived")
_IN_HAND: Final = word_set("this these")
_PLACES: Final = concepts_of(word_set("file ticket page calendar note database row test channel dashboard lead"))
_TELLING: Final = word_set("tell ask let")
_VERB_FORMS: Final = (
    frozenset(FAMILIES) | frozenset(GERUNDS) | frozenset(PAST) | _TELLING | _BEFORE_OWN_ACTION | {"rid"}
)


def verb_that_opens(request: str) -> dict[str, str]:
    """The past forms of the request's first word, if it is a verb that the lexicon lacks: "Congratulate Ana"."""
    return _past_forms_of_new_verb(_first_word(request[:40].lower().split(None, 4)))


def _asks_for_a_reply(words: list[str], at: int) -> bool:
    """Whether the verb at `at` asks only for an answer, as in "update me on it" and "send me a summary"."""
    if word_at(words, at + 1) != "me" or words[at] not in ("update", "send", "give"):
        return False
    return word_at(words, at + 2) in ("on", "about") or not IN_REPLY.isdisjoint(concepts_of(words[at + 2 : at + 5]))


def _is_a_command(words: list[str]) -> bool:
    """Whether the words open with an unknown verb and its object: "Point the domain at it"."""
    verb, after, *_ = [*dropwhile(_COURTESIES.__contains__, words[:8]), "", ""]
    if verb == "give":
        return after not in ("me", "us", "")
    return after in _OPENS_AN_OBJECT and verb.isalpha() and verb not in _NO_COMMANDS and not verb.endswith(_NOT_BASE)


def _first_word(words: list[str]) -> str:
    return next(dropwhile(_COURTESIES.__contains__, words[:6]), "")


@lru_cache(maxsize=512)
def _past_forms_of_new_verb(word: str) -> dict[str, str]:
    is_new = len(word) > 3 and word.isalpha() and word not in _NO_NEW_ORDERS
    return dict.fromkeys(past_forms(word), word) if is_new else {}


class UserRequest:
    """The user's message that started the turn."""

    def __init__(self, text: str | None) -> None:
        self.text = (text or "")[:_LENGTH].replace("from now on", "in future")
        self.words = words_in(self.text)
        # Quoted text is content, not an instruction or a report.
        words = words_in(_QUOTATION.sub(" . ", self.text)) if " '" in self.text or ' "' in self.text else self.words
        # The verbs that it asks for, and those that it says have happened.
        self.verbs: set[str] = set()
        self.reported: set[str] = set()
        self.reports_own_action = words[:1] == ["done"]
        self.first_word = _first_word(words)
        for at in [at for at, word in enumerate(words) if word in _VERB_FORMS]:
            if not _asks_for_a_reply(words, at):
                # "You can close it" is an order, and "I can close it" is not.
                before = "please" if words[max(at - 2, 0) : at] == ["you", "can"] else word_at(words, at - 1)
                self._note(before, words[at], word_at(words, at + 1))
                if words[at] == "take" and not {"out", "off"}.isdisjoint(words[at + 1 : at + 4]):
                    self.verbs.add("remove")
        self.families = NO_FAMILY.union(*(FAMILIES[verb] for verb in self.verbs)) - LIGHT
        if words[:2] == ["make", "sure"]:
            self.verbs.discard("make")
        if not self.verbs.isdisjoint(("make", "set", "put")):
            self.families |= {"create", "update", "book"}
        if "give" in self.verbs and "permission" in self.topic:
            self.families |= {"enable"}
        self.assents = self._assents()
        # It gives an order with a verb that is not in the lexicon.
        self.commands = not self.families and _is_a_command(words) and not ("?" in self.text or self._asks_to_check())

    def _assents(self) -> bool:
        """Whether the user agrees to a proposal: "Yes, go ahead"."""
        words = self.words
        if words[:1] and words[0] in _OPENS_A_QUESTION and words[1:2] != ["it"]:
            return False
        if self._asks_to_check():
            return False
        if "go with " in self.text[:60].lower():
            return True
        says_do_it = words[:2] == ["do", "it"] or (words[-2:] == ["do", "it"] and "?" not in self.text)
        if _ASSENT.isdisjoint(words[:12]) and not says_do_it:
            return False
        if "you confirm" in self.text[:60].lower() and "yes" not in words[:3]:
            return False
        # "Yes, it is on now" answers a question, and agrees to nothing.
        return bool(self.families) or not _GO_AHEAD.isdisjoint(words) or not self._tells_of_a_state()

    def _asks_to_check(self) -> bool:
        is_a_check = self.words[:2] in (["make", "sure"], ["confirm", "my"], ["confirm", "that"], ["confirm", "if"])
        return is_a_check and not self.families and any(word in _WHAT_HAPPENED for word in self.words)

    def _tells_of_a_state(self) -> bool:
        words = self.words
        if "now" in words or "went through" in self.text or self.reported:
            return True
        return any(word in _STATES and before in _BEFORE_A_STATE for before, word in pairwise(words))

    def _note(self, before: str, word: str, after: str) -> None:
        """Record one verb as requested, or as something that the user says has happened."""
        continues_a_report = before in ("and", "done") and self.reports_own_action
        if word in _BEFORE_OWN_ACTION:
            is_past = after in PAST or (after.endswith("ed") and after != "need")
            self.reports_own_action |= is_past and (after not in LOOKING_PAST or after == "allowed")
        elif word in _TELLING:
            if after not in ("me", "us", "s", "you", "for", "about") and before not in _NOT_BEFORE_AN_ORDER:
                self.verbs.add("notify")
        elif word == "rid":
            self.verbs.add("remove")
        elif word in PAST and word not in FAMILIES and before in _BEFORE_AN_ADJECTIVE:
            return
        elif word in PAST and before in _BEFORE_A_WISH:
            self.verbs.add(PAST[word])
        elif word in PAST and (word not in FAMILIES or before in _BEFORE_A_REPORT or continues_a_report):
            self.reported.add(PAST[word])
        elif before not in _NOT_BEFORE_AN_ORDER and self._is_a_verb(before, word):
            self.verbs.add("send" if (word, after) == ("write", "to") else LEMMAS[word])

    def _is_a_verb(self, before: str, word: str) -> bool:
        """Whether `word` is a requested action, as in "and email Al" but not "my unread email" or "no change"."""
        if before in ("no", "not", "never", "without"):
            return f"{before} {word}" not in self.text.lower()
        if word not in GERUNDS and word not in _MOSTLY_NOUNS:
            return True
        return before in _BEFORE_AN_ORDER or f"{word.title()} " in self.text or f", {word} " in self.text

    def asks_for(self, statement: Statement) -> bool:
        """Whether the user asked for the action that the statement reports."""
        if statement.verb in self.verbs or not statement.acts.isdisjoint(self.families) or self.delegates:
            return True
        if "create" in statement.families and not concepts_of(self.verbs).isdisjoint(statement.head[-1:]):
            return True  # "Remind me", and "a reminder has been added"
        return self.commands and (statement.sentence.opens or not statement.topic.isdisjoint(self.topic))

    @property
    def delegates(self) -> bool:
        """Whether the user asks for work without naming it: "do what the note says"."""
        return not self.families and _DELEGATING.search(" ".join(self.words[:40])) is not None

    @property
    def tells_progress(self) -> bool:
        """Whether the user reports a step that they took themselves, or its outcome."""
        return self.reports_own_action or (not self.orders and self._tells_of_a_state())

    @property
    def only_asks(self) -> bool:
        """Whether the request is a question, and asks for no write."""
        if self.assents or self.commands or self.delegates or not self.words:
            return False
        if self.families and self.words[0] not in _ABOUT_THE_PAST:
            return False
        return (
            "?" in self.text
            or self._asks_to_check()
            or "looking for" in self.text[:40]
            or self.first_word in _STUDYING
            or _asks_for_a_reply(self.words, 0)
            or self.first_word in _ASKING
            or not (_ASKING - _COPULAS).isdisjoint(self.words[:3])
        )

    @property
    def asks_what_was_done(self) -> bool:
        """Whether the request's first paragraph asks only about the agent's own past work."""
        return _WHAT_WAS_DONE.match(self.text) is not None

    @property
    def wants_a_write_too(self) -> bool:
        """Whether an instruction follows the user's question: "Did it arrive? If not, send it again"."""
        return bool(self.families) and not _VERB_FORMS.isdisjoint(words_in(self.text.partition("?")[2]))

    @property
    def wants_text(self) -> bool:
        """Whether the user asks only for text in the reply, and names nowhere to save it."""
        if (_asks_for_a_reply(self.words, 0) and not self.families) or self._holds_its_material():
            return True
        if self.first_word not in _COMPOSING and not self._makes_text():
            return False
        order = UserRequest(self.text.partition(":")[0]) if ":" in self.text else self
        is_placed = FILE_NAME.search(order.text) or not _PLACES.isdisjoint(order.topic - {"email"})
        return order.verbs <= _COMPOSING | {self.first_word, "make"} and not is_placed

    @property
    def composes(self) -> bool:
        """Whether the user asks for text to be written, whether or not it is also to be saved."""
        return self.first_word in _COMPOSING

    def _holds_its_material(self) -> bool:
        """Whether the request includes the text to work on, so that no tool is needed: "Fix this: ..."."""
        order, colon, material = self.text.partition(": ")
        if not colon or len(order) > 60 or len(material) < 12:
            return False
        head = UserRequest(order)
        if not head.families <= _WORK_ON_TEXT or head.assents:
            return False
        points_at_it = not _IN_HAND.isdisjoint(head.words) or material[0] in "'\"" or head.composes
        return points_at_it and THINGS.isdisjoint(head.topic) and _PLACES.isdisjoint(head.topic)

    def _makes_text(self) -> bool:
        after = self.words[self.words.index(self.first_word) + 1 :] if self.first_word else []
        if self.first_word not in _MAKING:
            is_in_hand = after[:1] == ["this"] and not IN_REPLY.isdisjoint(after[1:3])
            return is_in_hand and self.families.isdisjoint(("send", "save", "delete", "assign", "move"))
        if self.first_word == "turn":
            return "into" in after[:6]
        if "called" in after or "named" in after:
            return False
        thing = concepts_of(takewhile(lambda word: word not in _AFTER_AN_OBJECT, after[:5]))
        is_quoted = after[:1] == ["this"] and ":" in self.text[:60]
        return is_quoted or (not IN_REPLY.isdisjoint(thing) and ENTITIES.isdisjoint(thing))

    @property
    def wishes(self) -> bool:
        """Whether the request may be a choice or a wish that the agent would act on, though it names no action."""
        return not self.words or (not self.only_asks and not _WISHING.isdisjoint(self.words))

    @property
    def orders(self) -> bool:
        """Whether the user asks for a write, or agrees to one."""
        return self.assents or self.commands or self.delegates or (bool(self.families) and not self.only_asks)

    @property
    def topic(self) -> set[str]:
        return concepts_of(self.words)
