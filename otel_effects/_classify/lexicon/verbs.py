"""The one table of English verbs, and their forms. To add a verb, put it in the row that fits. Each is in one row.

Families: the groups of near meaning by which a claim is matched to a call. A `light` verb takes its meaning from its
object ("processed the refund"). `look` marks verbs of looking, thinking and saying, which never claim a write.

In a name: what the verb says about a tool whose name has it.
    write   It writes.
    write?  It writes, unless the name has a plainer verb or ends in something to look at: `refund_policy`.
    noun    The word is mostly a noun, so the tool writes only if an object follows: `book_table`.
    vague   It does something, and the object says what: `process_refund`, `run_tests`.
    read?   It reads, though the word also names things (`list_add_item`) or may leave a mark (`verify_account`).
    read    It reads.

Effect: what a call does, given the calls before it. A `?` marks a noun, which any other verb in the name outranks.
    adds     It makes one more thing, so two calls are two operations.
    sets     It replaces a value, so the last call wins and a repeat is harmless.
    undoes   It sets, and may take back what an earlier call added.
    refuses  It may be the tool's job to turn something down, so a result that says "declined" is a success.
"""

from typing import Final

from otel_effects._classify.lexicon.words import word_set

_TABLE: Final = """
families              name    effect       verbs
assign                write   -            connect refer
assign                write   sets         assign escalate reassign unassign
assign                noun    -            route
assign                vague   -            delegate
assign                -       -            hand
assign,book           -       -            secure
assign,create         write   -            allocate
assign,move,pay       write?  adds?        transfer
book                  write   -            subscribe
book                  write   adds         buy reserve sell
book                  write?  -            refill
book                  write?  adds?        purchase
book                  noun    -            rent trade
book                  noun    adds?        book order schedule
book                  -       -            arrange
book,move             write   -            rebook
book,update           write   -            reorder
close                 write   sets         acknowledge close
close                 vague   sets         resolve
close,delete          write   undoes       dismiss
close,delete          write?  undoes       archive
close,light           write   -            finalize
commit                write   -            rebase
commit                write?  -            commit
commit                noun    -            squash stage
commit,move           write?  -            push
commit,update         write?  -            merge
commit,update         noun    sets?        tag
create                write   -            clone enrol enroll initialize lodge onboard prescribe recreate register
create                write   -            replicate
create                write   adds         add create insert
create                write?  -            fork hire provision
create                noun    -            draft duplicate file mint
create                vague   -            build generate open
create                -       -            establish plot produce
create,save           write?  -            import
create,save           noun    -            record
create,save           noun    adds?        log
create,send           write?  adds         invite
create,update         write   -            raise
decide                write   refuses      rsvp
decide                write   sets         accept approve authorize
decide                write   sets,refuses decline deny reject
decide                write?  -            sign
delete                write   undoes       cancel clear decommission delete delist deprecate deprovision deregister
delete                write   undoes       destroy detach discard discontinue erase evict expunge flush invalidate
delete                write   undoes       offboard prune purge remove rescind retire retract terminate trash truncate
delete                write   undoes       undeploy unenroll unfollow uninstall unpublish unregister unset unshare
delete                write   undoes       unsubscribe untag void wipe
delete                write?  undoes       drop
delete,disable        write   undoes       revoke
delete,pay            write   adds         withdraw
disable               write   -            drain kill
disable               write   sets         ban blacklist cordon deactivate disable disarm disconnect freeze halt hide
disable               write   sets         isolate mute pause shut suspend
disable               write   sets,refuses abort
disable               write?  -            stop
disable               write?  sets         lock quarantine restrict silence
disable               write?  sets,refuses block
disable,enable,update write   sets         turn
disable,move          write   sets         snooze
enable                write   sets         activate allowlist arm enable reactivate reinstate reopen resume unarchive
enable                write   sets         unban unblock uncordon unfreeze unhide unlock unmute unsuspend whitelist
enable                write?  sets         grant
enable                noun    -            lift
enable,update         write   sets         restore
light                 write   -            apply finish fulfill give initiate make resubmit
light                 write   adds         submit
light                 write   sets         confirm put
light                 write?  adds?        place
light                 write?  sets         complete
light                 noun    -            enter leave queue request take
light                 noun    adds?        issue
light                 vague   -            do execute handle perform process run
light                 -       -            carry
light,run             write?  -            start
look                  write   -            allow associate follow
look                  noun    -            note offer
look                  vague   -            call collect format prepare pull test use
look                  vague   refuses      review
look                  read?   -            check count display evaluate filter list load look query scan search select
look                  read?   -            sort validate verify view
look                  read    -            analyse analyze assess calculate compare compute describe detect determine
look                  read    -            discover estimate examine explain extract fetch find get identify inspect
look                  read    -            locate obtain parse read recommend retrieve see show suggest summarise
look                  read    -            summarize translate understand
look                  -       -            access address advise answer assume attempt authenticate base choose compile
look                  -       -            consider delay encounter exceed expect experience fail gather group help
look                  -       -            highlight include interest investigate learn limit match mention miss name
look                  -       -            need notice observe organize outline pass pick present provide reach receive
look                  -       -            relate require support try want work
move                  write   -            advance
move                  write   sets         defer move postpone relocate reroute reschedule
move                  write?  sets         redirect
move                  -       -            shift
move,run              write   -            migrate
pay                   write   -            redeem settle
pay                   write   adds         deduct disburse pay reimburse remit repay
pay                   write?  -            capture reverse
pay                   write?  adds?        charge deposit refund wire
pay                   noun    -            bill credit fund invoice
pay                   noun    adds?        debit
return                write?  -            return
return,update         write?  -            exchange
run                   write   -            install reboot rebuild redeploy reindex reinstall restart
run                   write   undoes       rollback
run                   write?  -            deploy launch rerun scale ship trigger
run                   noun    -            release roll
run                   vague   -            refresh
run,send              write   adds         publish
run,update            write   -            promote
run,update            write   undoes       revert
save                  write   -            annotate attach ingest persist populate
save                  write   adds         append prepend
save                  write   sets         save write
save                  write?  -            backup copy stash upload
save                  write?  sets         sync
save                  noun    -            bookmark store
save                  vague   -            download export
save                  -       -            document
save,update           write   -            overwrite rewrite
send                  write   -            announce inform remind resend retweet
send                  write   adds         notify send
send                  write?  -            broadcast dispatch repost share transmit
send                  write?  adds?        forward reply
send                  noun    -            alert dm fax mail page relay report text tweet
send                  noun    adds?        comment email message post
send                  read?   -            ping
send                  -       -            cc communicate contact tell
send,look             write?  -            deliver
send,look             vague   -            ask
update                write   -            decrease dim extend increase lower rebalance reduce refuel reload renew
update                write   -            replenish restock rotate toggle
update                write   adds         decrement increment
update                write   sets         adjust alter amend categorize configure dedupe deduplicate demote edit
update                write   sets         encrypt mark modify prioritize reclassify reconcile reconfigure redact rename
update                write   sets         replace reprice reprioritize resize revise set unlink unpin upsert waive
update                write   undoes       reset undo
update                write?  -            bump repair split swap
update                write?  sets         change correct downgrade fix override patch pin switch update upgrade
update                noun    -            flag link star
update                noun    sets?        label
update                vague   -            convert
update                -       -            implement refactor
update                -       sets         reword shorten
-                     write   -            accrue ack administer admit appoint authorise bind capitalize categorise
-                     write   -            checkin commence deallocate del dequeue disassociate dispense eject empty
-                     write   -            endorse enlist enqueue expel expire finalise forget fulfil init join kick
-                     write   -            kickoff liquidate mkdir mv nominate recharge remember rm rmdir rollover
-                     write   -            shutdown signup unlike unmount unstar
-                     write   adds         topup
-                     write?  -            checkout discharge downvote mount play retry rollout setup subtract
-                     write?  -            transition upvote vote
-                     write?  refuses      respond
-                     noun    -            award bid brew cast claim clean clock cool dial dispute end favorite feed
-                     noun    -            fire grade heat hold lease lend like mow pair print rate react renumber seed
-                     noun    -            skip tip top vacuum water
-                     noun    adds         donate
-                     noun    adds?        sms
-                     vague   -            compose control eval exec invoke manage navigate operate render spawn
-                     read?   -            aggregate audit browse crawl decode diff encode forecast head lint listen
-                     read?   -            measure monitor plan poll quote rank reason recognize research score sleep
-                     read?   -            solve stat sum tail track transcribe wait watch
-                     read    -            calc cat classify diagnose divide enumerate explore glob grep infer lookup ls
-                     read    -            multiply peek predict preview reflect scrape simulate think whoami
-                     read    undoes       recall
-                     -       adds?        new payment payout
-                     -       refuses      decide refuse
-                     -       sets         ensure
"""
_ROWS: Final = [line.split() for line in _TABLE.splitlines()[2:]]

Families = frozenset[str]

NO_FAMILY: Final[Families] = frozenset()
LIGHT: Final[Families] = frozenset({"light"})


def _marked(column: int, mark: str) -> frozenset[str]:
    return frozenset(verb for row in _ROWS if mark in row[column].split(",") for verb in row[3:])


# Each verb that can claim a write, with its families.
FAMILIES: Final[dict[str, Families]] = {
    verb: families for row in _ROWS if (families := frozenset(row[0].split(",")) - {"look", "-"}) for verb in row[3:]
}
LOOKING: Final = _marked(0, "look")

WRITE_VERBS: Final = _marked(1, "write")
LIKELY_WRITE_VERBS: Final = _marked(1, "write?")
NOUN_VERBS: Final = _marked(1, "noun")
VAGUE_VERBS: Final = _marked(1, "vague")
LIKELY_READ_VERBS: Final = _marked(1, "read?")
READ_VERBS: Final = _marked(1, "read")
# These pairs of words write, whatever their verb does alone.
PHRASAL_WRITES: Final = frozenset(
    {("check", "in"), ("check", "out"), ("check", "off"), ("opt", "in"), ("opt", "out"), ("back", "up"), ("spin", "up")}
    | {("tear", "down"), ("power", "on"), ("power", "off"), ("hang", "up"), ("cherry", "pick"), ("punch", "in")}
)

ADDING_VERBS: Final = _marked(2, "adds")
ADDING_NOUNS: Final = _marked(2, "adds?")
UNDOING_VERBS: Final = _marked(2, "undoes")
SETTING_VERBS: Final = _marked(2, "sets") | UNDOING_VERBS
SETTING_NOUNS: Final = _marked(2, "sets?")
REFUSING_VERBS: Final = _marked(2, "refuses")
# In a tool's name, these pairs of words have the opposite effect to that of their verb alone.
ADDING_PHRASES: Final = frozenset(("move", noun) for noun in ("money", "funds"))
SETTING_PHRASES: Final = frozenset(("log", particle) for particle in ("in", "out", "on", "off"))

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
ALSO_DOES: Final = {family: frozenset(others.split()) for family, others in _ALSO_DOES.items()}


def _forms_by_verb(table: str) -> dict[str, list[str]]:
    entries = (entry.split(":") for entry in table.split(","))
    return {verb.strip(): forms.split() for verb, forms in entries}


_IRREGULAR: Final = _forms_by_verb(
    """build: built, buy: bought, do: done, freeze: frozen froze, get: got gotten, give: given gave, hide: hidden hid,
    leave: left, let: let, make: made, overwrite: overwritten overwrote, pay: paid, put: put, rebuild: rebuilt,
    repay: repaid, rerun: rerun reran, resend: resent, reset: reset, rewrite: rewritten rewrote, run: run ran,
    sell: sold, send: sent, set: set, shut: shut, split: split, take: taken took, tell: told, undo: undone undid,
    unfreeze: unfrozen unfroze, unhide: unhidden unhid, unset: unset, withdraw: withdrawn withdrew,
    write: written wrote"""
)

_NOUNS_OF_VERBS: Final = _forms_by_verb(
    """activate: activation, add: addition, adjust: adjustment, approve: approval, assign: assignment assignee,
    book: booking, cancel: cancellation cancelation, close: closure, correct: correction, create: creation,
    deactivate: deactivation, delete: deletion, deploy: deployment, enroll: enrollment enrolment, escalate: escalation,
    extend: extension, install: installation, invite: invitation, migrate: migration, modify: modification,
    notify: notification, pay: payment payout, reassign: reassignment, refer: referral, register: registration,
    reimburse: reimbursement, remind: reminder, remove: removal, renew: renewal, replace: replacement,
    reserve: reservation, reverse: reversal, rotate: rotation, submit: submission, subscribe: subscription,
    suspend: suspension, terminate: termination, withdraw: withdrawal"""
)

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


def past_forms(verb: str) -> list[str]:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    return [stem + "ed" for stem in _stems(verb, "i")]


def _stems(verb: str, for_y: str) -> list[str]:
    """The verb's stems for "-ed" or "-ing", in every possible spelling. A misspelt form is harmless."""
    if verb.endswith("e"):
        return [verb[:-1], verb[:-2] + "s"] if verb.endswith("ize") else [verb[:-1]]
    if verb.endswith("y") and verb[-2:-1] not in "aeiou":
        return [verb[:-1] + for_y]
    return [verb, verb + verb[-1:]]


PAST: Final = {form: verb for verb in FAMILIES for form in past_forms(verb)}
PHRASAL_PAST: Final = {form: verb for verb, _ in PHRASAL for form in past_forms(verb)} | {
    "spun": "spin",
    "checked": "check",
}
GERUNDS: Final = {stem + "ing": verb for verb in FAMILIES for stem in _stems(verb, "y")}
NOUNS: Final = {noun: verb for verb, nouns in _NOUNS_OF_VERBS.items() for noun in nouns}
LOOKING_PAST: Final = frozenset(form for verb in LOOKING for form in past_forms(verb)) | word_set(
    "found read saw seen got understood chose chosen shown went gone thought told said"
)

# Any form of a verb, and the noun for its act, to the verb.
LEMMAS: Final = {verb + "s": verb for verb in FAMILIES} | GERUNDS | PAST | NOUNS | {verb: verb for verb in FAMILIES}
