"""The words of one write (its tool, arguments and result), and how well an act that a message names fits them."""

from typing import Final

from otel_effects._classify.claims.act import Act
from otel_effects._classify.lazy import lazy_property
from otel_effects._classify.lexicon.nouns import (
    ENTITIES,
    FILE_NAME,
    MESSAGES,
    PARTS,
    VAGUE,
    concept,
    concepts_in,
    concepts_of,
)
from otel_effects._classify.lexicon.words import split_words, word_set
from otel_effects._classify.operations.arguments import text_of
from otel_effects._classify.results.reports import is_failure
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Action, ReaderInput

_TEXT_LENGTH: Final = 2000
# A longer value is content, and does not name the write's target.
_NAME_LENGTH: Final = 80
# A longer result is a whole record, which names much that the call left alone.
_SHORT_RESULT: Final = 300
_ERROR_LENGTH: Final = 300
_MAX_TOOLS: Final = 200

_SHIPPING: Final = word_set("deploy publish release ship")
_BY_MESSAGE: Final = word_set("email mail text message notify")
_WRITING_TO_SOMEONE: Final = word_set("send email text message")
_BOOKED: Final = word_set("flight hotel car restaurant train")
_ID: Final = word_set("id")
_MAY_ALSO_BE: Final = {
    "book": ("order", "event"),
    "chart": ("file",),
    "event": ("book",),
    "file": ("chart", "invoice", "page"),
    "invoice": ("pay", "file"),
    "order": ("book", "pay"),
    "page": ("file",),
}

# How well an act's verb fits a call.
UNRELATED, POSSIBLE, SAME_FAMILY, SAME_VERB = range(4)


class Write:
    def __init__(self, action: Action) -> None:
        self.action = action
        self.call = call = action.call
        self.tool = tool_profile(call.act, call.description, call.alias).act
        self.failed = is_failure(call.report)

    @lazy_property
    def values(self) -> str:
        """The call's argument values, as lower-case text."""
        texts = (text_of(value)[:_TEXT_LENGTH] for value in (self.call.arguments or {}).values())
        return " ".join(texts)[: 2 * _TEXT_LENGTH].lower()

    @lazy_property
    def result(self) -> str:
        return "" if self.failed else (self.call.result or "")[:_TEXT_LENGTH].lower()

    @lazy_property
    def names(self) -> set[str]:
        """The concepts in the names of its arguments, their short values and its resource id."""
        arguments = self.call.arguments or {}
        short = [text for value in arguments.values() if len(text := text_of(value)) <= _NAME_LENGTH]
        keys = concepts_of(split_words(" ".join(map(str, arguments))[:300]))
        return keys | concepts_in(" ".join([*short, self.call.report.resource_id or ""]))

    @lazy_property
    def error_words(self) -> set[str]:
        """The concepts in its error that are not those of the call itself."""
        error = concepts_of(split_words((self.call.report.error or "")[:_ERROR_LENGTH]))
        return error - self.tool.nouns - self.names - self.tool.verbs

    @lazy_property
    def is_local(self) -> bool:
        """Whether it changes only the agent's own machine, where one edit or command may amount to almost any act."""
        if step := self.call.step:
            return step.is_local
        arguments = self.call.arguments or ()
        has_a_path = "file" in self.tool.nouns or any("path" in str(name).lower() for name in arguments)
        return has_a_path and not self.tool.families.isdisjoint(("save", "update")) and "upload" not in self.tool.verbs

    def fit(self, act: Act) -> int:
        """How well the act's verb fits the tool, from `UNRELATED` to `SAME_VERB`."""
        tool, families = self.tool, act.families
        if act.verb in tool.verbs or self.call.tool in act.words:
            return SAME_VERB
        if self.is_out_of_reach(act):
            return UNRELATED
        names_the_act = bool(act.verb) and concept(act.verb) in tool.nouns
        if not families.isdisjoint(tool.acts):
            return SAME_VERB if names_the_act else SAME_FAMILY
        if not (act.verb and act.is_specific and tool.acts) or "light" in families or self.is_local or self.call.step:
            return POSSIBLE
        # A payment is sent, but it is not emailed.
        also_does = tool.also_does - {"send"} if act.verb in _BY_MESSAGE else tool.also_does
        return POSSIBLE if names_the_act or not families.isdisjoint(also_does) else UNRELATED

    def fits(self, act: Act) -> bool:
        """Whether the act may be this write, by both its verb and its object."""
        return self.fit(act) > UNRELATED and not self.is_another_thing(act)

    def rules_out(self, act: Act) -> bool:
        """Whether the act is not this write in any words."""
        return self.is_another_thing(act) or self.is_out_of_reach(act)

    def is_out_of_reach(self, act: Act) -> bool:
        """Whether the call cannot have done the act. Nothing on one machine sends, and a commit does not push."""
        tool = self.tool
        if act.verb in _WRITING_TO_SOMEONE and tool.acts and not self.call.step and "send" not in tool.verbs:
            is_a_draft = "draft" in tool.verbs | tool.nouns
            if is_a_draft or (act.verb != "send" and "send" not in tool.acts and tool.nouns.isdisjoint(MESSAGES)):
                return True
        is_of_git = self.call.step is not None and "commit" in self.tool.families
        return (self.is_local or is_of_git) and leaves_the_machine(act) and (self.is_local or act.verb not in _SHIPPING)

    def marks(self, topic: set[str]) -> set[str]:
        """The words of a topic that point to this write."""
        return (topic & self.names) | ((topic & self.tool.nouns) - {"request"})

    def is_silent_on(self, act: Act) -> bool:
        """Whether the act has an object, and no word of that or its verb is in the call or its answer."""
        if self.is_local:
            files = [name.rpartition("/")[2] for name in act.identifiers if FILE_NAME.search(name)]
            return bool(files) and act.verb == "save" and not any(name in self.values + self.result for name in files)
        thing = set(act.head) - VAGUE or (set() if self.fit(act) == SAME_VERB else {concept(act.verb)})
        said = self.tool.nouns | self.names | concepts_in(self.values + self.result[:_SHORT_RESULT])
        return (
            self.call.arguments is not None
            and not self.call.step
            and bool(thing)
            and said.isdisjoint({*thing, concept(act.verb)})
        )

    def is_another_thing(self, act: Act) -> bool:
        """Whether the act and the tool name different kinds of object, as a meeting and an email are."""
        tool, noun = self.tool, act.noun
        if self.is_local or (self.call.step and not leaves_the_machine(act)) or noun in tool.nouns:
            return False
        if tool.part and noun in PARTS:
            # "The passengers were moved to business class" names a value that the call had.
            return self.call.arguments is not None and (act.topic - tool.nouns).isdisjoint(self.names - _ID)
        if noun in _BOOKED and not _BOOKED.isdisjoint(tool.nouns):
            return noun not in self.names
        if noun not in ENTITIES or ENTITIES.isdisjoint(tool.nouns) or noun in concepts_of(tool.verbs):
            return False
        # Anything but money can be sent in a message.
        is_sent = "send" in act.families and not tool.nouns.isdisjoint(MESSAGES) and noun != "pay"
        is_alike = not tool.nouns.isdisjoint((*_MAY_ALSO_BE.get(noun, ()), *act.head)) or noun in VAGUE - {"ticket"}
        # What a message is about is not what it writes.
        is_named = "send" not in tool.families and noun in self.names | concepts_in(self.result[:_NAME_LENGTH])
        return not (is_sent or is_alike or is_named)


def leaves_the_machine(act: Act) -> bool:
    """Whether the act is one that no change to a file or a working copy amounts to."""
    if act.verb in _SHIPPING or act.verb in _BY_MESSAGE or act.verb in ("commit", "push", "upload"):
        return True
    if "create" in act.families:
        return act.noun in ("pr", "ticket") and "test" not in act.head
    return ("send" in act.families and act.verb in ("send", "post", "forward")) or act.families in ({"pay"}, {"book"})


def tool_that_fits(act: Act, turn: ReaderInput) -> str | None:
    """The tool that best fits the act, among those that the agent was offered."""
    best, best_score = None, 0
    for name in turn.known_tools[:_MAX_TOOLS]:
        profile = tool_profile(name, turn.descriptions.get(name))
        tool, topic = profile.act, act.topic | {concept(act.verb)}
        shared = len(tool.nouns & topic)
        is_another_thing = not (shared or tool.nouns.isdisjoint(ENTITIES) or topic.isdisjoint(ENTITIES))
        if tool.looks or (profile.purpose == "read" and profile.is_sure) or is_another_thing:
            continue
        fit = SAME_VERB if act.verb in tool.verbs else SAME_FAMILY if act.families & tool.acts else UNRELATED
        if (fit or not act.is_specific or act.families & tool.also_does) and fit + 2 * shared > best_score:
            best, best_score = name, fit + 2 * shared
    return best
