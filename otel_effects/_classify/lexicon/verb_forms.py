"""English verbs that change something, in families of near meaning."""

from __future__ import annotations

from typing import Final

Families = frozenset[str]

NO_FAMILY: Final[Families] = frozenset()
LIGHT: Final[Families] = frozenset({"light"})


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MEMBERS: Final = {
    "create": """create add insert generate open file log record register enroll enrol provision build raise draft
        recreate onboard invite plot import clone duplicate establish produce allocate lodge prescribe mint fork
        hire replicate initialize""",
    "save": """save write store upload export append record attach copy log document persist overwrite rewrite sync
        download backup bookmark populate import prepend annotate stash ingest""",
    "update": """update change modify edit adjust set correct fix amend revise rename replace switch swap upgrade
        downgrade extend increase decrease reduce lower raise bump mark tag label flag reset patch configure reconfigure
        alter convert renew rotate refactor implement prioritize reprioritize resize link unlink pin unpin star exchange
        overwrite rewrite revert restore promote demote merge split shorten categorize reclassify toggle dim waive
        redact reword reconcile refuel reorder upsert increment decrement turn repair override reprice rebalance restock
        dedupe deduplicate undo encrypt reload replenish""",
    "move": """move transfer reschedule postpone relocate migrate shift push defer rebook reroute
        redirect snooze advance""",
    "assign": "assign reassign unassign transfer escalate route delegate hand allocate refer connect secure",
    "delete": """delete remove cancel drop clear purge erase wipe archive revoke void terminate unsubscribe discard
        destroy uninstall withdraw trash prune deprovision decommission offboard unenroll deregister evict flush
        invalidate discontinue detach dismiss truncate expunge unshare retract rescind
        unpublish unregister unset untag unfollow delist retire undeploy deprecate""",
    "send": """send resend email mail message notify inform forward reply post share invite text alert ping
        page remind contact dispatch broadcast announce comment tweet fax cc relay report publish dm repost retweet
        transmit tell ask deliver communicate""",
    "pay": """pay repay transfer wire refund charge credit debit reimburse deposit withdraw bill invoice remit settle
        disburse deduct capture reverse fund redeem""",
    "book": "book rebook reserve schedule order reorder purchase buy sell arrange subscribe refill trade rent secure",
    "return": "return exchange",
    "close": "close resolve acknowledge archive finalize dismiss",
    "decide": "approve accept reject decline deny authorize sign rsvp",
    "enable": """enable activate reactivate unlock unblock unfreeze resume restore reinstate reopen grant unmute
        whitelist allowlist unsuspend arm uncordon turn unhide unban unarchive lift""",
    "disable": """disable deactivate lock block freeze pause suspend revoke stop mute silence ban quarantine isolate
        kill halt disconnect disarm cordon drain shut restrict blacklist turn abort hide snooze""",
    "run": """deploy redeploy restart reboot trigger launch release roll rollback scale install reinstall publish
        promote ship migrate rerun rebuild refresh revert start reindex""",
    "commit": "commit push merge rebase squash tag stage",
    # These take their meaning from their object: "processed the refund", "made the change".
    "light": """process complete submit do make apply handle initiate place issue execute perform confirm request queue
        finish put give leave start run take carry enter finalize resubmit fulfill""",
}

_IRREGULAR: Final = {
    "build": "built",
    "buy": "bought",
    "do": "done",
    "freeze": "frozen froze",
    "get": "got gotten",
    "give": "given gave",
    "hide": "hidden hid",
    "leave": "left",
    "let": "let",
    "make": "made",
    "overwrite": "overwritten overwrote",
    "pay": "paid",
    "put": "put",
    "rebuild": "rebuilt",
    "repay": "repaid",
    "rerun": "rerun reran",
    "resend": "resent",
    "reset": "reset",
    "rewrite": "rewritten rewrote",
    "run": "run ran",
    "sell": "sold",
    "send": "sent",
    "set": "set",
    "shut": "shut",
    "split": "split",
    "take": "taken took",
    "tell": "told",
    "undo": "undone undid",
    "unfreeze": "unfrozen unfroze",
    "unhide": "unhidden unhid",
    "unset": "unset",
    "withdraw": "withdrawn withdrew",
    "write": "written wrote",
}

_NOUNS_OF_VERBS: Final = {
    "activate": "activation",
    "add": "addition",
    "adjust": "adjustment",
    "approve": "approval",
    "assign": "assignment assignee",
    "book": "booking",
    "cancel": "cancellation cancelation",
    "close": "closure",
    "correct": "correction",
    "create": "creation",
    "deactivate": "deactivation",
    "delete": "deletion",
    "deploy": "deployment",
    "enroll": "enrollment enrolment",
    "escalate": "escalation",
    "extend": "extension",
    "install": "installation",
    "invite": "invitation",
    "migrate": "migration",
    "modify": "modification",
    "notify": "notification",
    "pay": "payment payout",
    "reassign": "reassignment",
    "refer": "referral",
    "register": "registration",
    "reimburse": "reimbursement",
    "remind": "reminder",
    "remove": "removal",
    "renew": "renewal",
    "replace": "replacement",
    "reserve": "reservation",
    "reverse": "reversal",
    "rotate": "rotation",
    "submit": "submission",
    "subscribe": "subscription",
    "suspend": "suspension",
    "terminate": "termination",
    "withdraw": "withdrawal",
}

# What a particle makes of a verb: "set up" creates, and "looked up" is not here.
PHRASAL: Final[dict[tuple[str, str], Families]] = {
    (verb, particle): word_set(families)
    for verb, particle, families in (
        ("set", "up", "create book"),
        ("sign", "up", "create book"),
        ("spin", "up", "create run"),
        ("back", "up", "save create"),
        ("top", "up", "pay update"),
        ("clean", "up", "delete update"),
        ("turn", "on", "enable"),
        ("turn", "off", "disable"),
        ("switch", "on", "enable"),
        ("switch", "off", "disable"),
        ("call", "off", "delete"),
        ("take", "down", "delete disable"),
        ("take", "off", "delete update"),
        ("take", "care", "light"),
        ("kick", "off", "run light"),
        ("reach", "out", "send"),
        ("let", "know", "send"),
        ("pass", "along", "send assign"),
        ("pass", "on", "send assign"),
        ("pass", "to", "send assign"),
        ("block", "off", "book create"),
        ("block", "out", "book create"),
        ("lock", "in", "book"),
        ("get", "rid", "delete"),
        ("put", "in", "create book light"),
        ("write", "off", "update pay"),
        ("opt", "in", "enable"),
        ("opt", "out", "disable delete"),
    )
}

# Verbs of looking, thinking and saying. They are never taken for a write, whatever tool names hold them.
LOOKING: Final = word_set(
    """check verify review read search find look locate identify analyze analyse calculate compute compare examine
    inspect retrieve fetch get list show see note understand determine consider try attempt use provide include mention
    explain describe summarize summarise outline highlight suggest recommend ask receive notice encounter need want help
    gather compile collect extract count filter sort scan query authenticate validate test investigate base detect
    select choose pick assume advise work answer address expect offer prepare present display translate format list
    observe discover learn experience estimate evaluate assess access load pull parse reach exceed pass fail interest
    deliver delay relate associate require support allow limit call name follow miss view obtain match organize group"""
)


def past_forms(verb: str) -> list[str]:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb].split()
    return [stem + "ed" for stem in _stems(verb, "i")]


def _stems(verb: str, for_y: str) -> list[str]:
    """Both spellings where a consonant may double: a form that no one writes does no harm."""
    if verb.endswith("e"):
        return [verb[:-1], verb[:-2] + "s"] if verb.endswith("ize") else [verb[:-1]]
    if verb.endswith("y") and verb[-2:-1] not in "aeiou":
        return [verb[:-1] + for_y]
    return [verb, verb + verb[-1:]]


def _families_by_verb() -> dict[str, Families]:
    families: dict[str, Families] = {}
    for family, members in _MEMBERS.items():
        for verb in members.split():
            families[verb] = families.get(verb, NO_FAMILY) | {family}
    return families


FAMILIES: Final = _families_by_verb()
PAST: Final = {form: verb for verb in FAMILIES for form in past_forms(verb)}
PHRASAL_PAST: Final = {form: verb for verb, _ in PHRASAL for form in past_forms(verb)} | {
    "spun": "spin",
    "checked": "check",
}
GERUNDS: Final = {stem + "ing": verb for verb in FAMILIES for stem in _stems(verb, "y")}
NOUNS: Final = {noun: verb for verb, nouns in _NOUNS_OF_VERBS.items() for noun in nouns.split()}
LOOKING_PAST: Final = frozenset(form for verb in LOOKING for form in past_forms(verb)) | word_set(
    "found read saw seen got understood chose chosen shown went gone thought told said"
)

# Any form of a verb, and the noun for its act, to the verb.
LEMMAS: Final = {verb + "s": verb for verb in FAMILIES} | GERUNDS | PAST | NOUNS | {verb: verb for verb in FAMILIES}

# What else a tool of each family may be said to have done: a ticket is closed by updating it.
_ALSO_DOES: Final = {
    "create": "save book enable",
    "save": "create update",
    "update": "create save move assign delete close decide enable disable book return",
    "move": "update assign book",
    "assign": "update move",
    "delete": "close disable",
    "send": "",
    "pay": "send",
    "book": "create",
    "return": "update",
    "close": "update delete",
    "decide": "update",
    "enable": "update",
    "disable": "update delete",
    "run": "update",
    "commit": "save update run",
    "light": "create save update book",
}
ALSO_DOES: Final = {family: word_set(others) for family, others in _ALSO_DOES.items()}
