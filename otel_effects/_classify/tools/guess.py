"""A guess at a tool's purpose, and the groups of words by which its name and description are read."""

from typing import Final, Literal, NamedTuple

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import word_set
from otel_effects._model.vocabulary import Purpose

# Verbs of writing that also name things, as in `pay_stub_get` and `resume_search`.
NAMES_OF_THINGS: Final = word_set("set connect follow register resume pay raise close install lower")
QUESTION_WORDS: Final = word_set("is are has have can does should what which who whos when where how why")
SELECTORS: Final = word_set("my recent upcoming latest available nearby current")
# A name that ends in one of these, and has no plain verb, is something to look at.
READ_NOUNS: Final = word_set(
    """detail details info information status statuses history stats statistics availability balance balances policy
    price prices pricing rate rates weather time date datetime now calculator math count counts total totals exists
    eligibility options overview metadata schema health usage log logs finder retriever reader viewer checker validator
    analyzer faq docs documentation help thinking thought thoughts reasoning scratchpad wikipedia news definition trace
    distance directions blame tree pwd version analytics insights trends fee fees limits parser sequentialthinking
    websearch freebusy whois timeline breakdown transcript level levels inventory catalog catalogue
    diagnostic diagnostics replies"""
)
# The READ_NOUNS that can also be written, as in `transfer_balance` and `bump_version`.
WRITABLE_NOUNS: Final = word_set("balance balances price prices time date fee fees limits version schema logs metadata")
# After a verb that is also a noun, these may be its object or the thing looked at.
EITHER_WAY_NOUNS: Final = word_set("summary results data metrics items notes content template templates type types id")
# Objects that make a vague verb a write, as in `process_refund` or `open_ticket`.
WRITTEN_THINGS: Final = word_set(
    """payment payments refund refunds return order orders trade transfer transaction payout payroll purchase checkout
    invoice claim ticket issue incident case dispute account alert pr lead booking reservation cancellation exchange
    withdrawal deposit migration deployment backup door garage blinds valve thread comment conversation label token
    credentials password key coupon light lights device thermostat tickets copay fee"""
)
READ_THINGS: Final = word_set(
    """currency unit units timezone temperature file url page link document hostname dns domain name id address library
    slots"""
)
# A tool that runs one of these may do anything.
SHELLS: Final = word_set("bash sh zsh shell terminal powershell pwsh cmd command commands cli ssh subprocess kubectl")
CODE: Final = word_set("python py javascript js node code script repl interpreter sandbox jupyter ipython eval exec")
RAW_QUERIES: Final = word_set("sql sqlite psql cypher graphql gql statement")
DATABASES: Final = word_set(
    "db database pg postgres postgresql mysql mssql oracle duckdb mongo mongodb bigquery snowflake redshift raw write"
)
GENERIC_HTTP: Final = word_set("http https api rest curl endpoint requests")
BROWSERS: Final = word_set("browser playwright puppeteer selenium computer click keypress mouse keyboard")
AGENTS: Final = word_set("agent agents subagent assistant specialist expert worker coworker delegate")
PEOPLE: Final = word_set("human humans person operator representative rep staff supervisor manager live")
PREPOSITIONS: Final = word_set("to for by from with of as in on at into about")
# Adding one of these twice leaves one, or is how a user gets two.
REPEATABLE_THINGS: Final = word_set(
    """label labels tag tags member members user participant participants assignee assignees reviewer reviewers watcher
    collaborator role permission reaction star favorite directory dir folder file branch plot chart graph cart basket
    row slide page tab session key keys command input signal human agents log"""
)

WRITES: Final = verbs.WRITE_VERBS | verbs.LIKELY_WRITE_VERBS
MAY_WRITE: Final = WRITES | verbs.NOUN_VERBS
READS: Final = verbs.READ_VERBS | verbs.LIKELY_READ_VERBS
VERBS: Final = MAY_WRITE | READS | verbs.VAGUE_VERBS
# Any tool that runs what it is given could have one of these: `send_command`, `make_request`.
GENERIC_VERBS: Final = verbs.VAGUE_VERBS | {"make", "send", "query", "post", "request", "evaluate", "start", "launch"}

# What an open-ended tool is given to run.
Runs = Literal["shell", "query", "code", "http", "agent", "browser", "action"]

# The things that make a tool open-ended, each with the phrase that `check --explain` shows.
OPEN_ENDED_THINGS: Final[tuple[tuple[frozenset[str], Runs, str], ...]] = (
    (SHELLS, "shell", "runs shell commands"),
    (RAW_QUERIES, "query", "runs raw queries"),
    (CODE, "code", "runs code"),
    (GENERIC_HTTP, "http", "makes any HTTP request"),
    (AGENTS, "agent", "hands work to an agent"),
)
BROWSING: Final[tuple[frozenset[str], Runs, str]] = (BROWSERS, "browser", "drives a browser or a screen")


class Guess(NamedTuple):
    purpose: Purpose
    why: str
    # A description that says otherwise outranks a guess that is not sure.
    sure: bool = True
    runs: Runs | None = None


def open_ended(runs: Runs, why: str, *, sure: bool = True) -> Guess:
    return Guess("opaque", why, sure, runs)


RAW_QUERY: Final = open_ended("query", "it runs raw queries")
