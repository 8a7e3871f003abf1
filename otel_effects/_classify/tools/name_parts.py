"""The words of tool names, by what they say about a tool's purpose."""

from __future__ import annotations

from typing import Final


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs wherever they stand in a name.
WRITE_VERBS: Final = _words(
    """accept acknowledge ack activate add adjust administer admit allocate allow amend annotate append apply appoint
    approve arm assign associate attach authorize authorise ban bind buy cancel clear clone close configure confirm
    connect cordon create deactivate deallocate decline decommission decrease decrement dedupe deduplicate deduct del
    delete demote deny deprecate deprovision dequeue deregister destroy detach dim disable disarm disassociate disburse
    discard disconnect discontinue dismiss dispense drain edit eject empty enable encrypt enqueue enrol enroll erase
    escalate evict expire extend finalize finalise finish flush follow freeze give hide increase increment ingest init
    initialize initiate insert install invalidate join kick kill liquidate lower make mark migrate mkdir modify move
    mute mv notify nominate offboard onboard overwrite pause pay persist populate postpone prepend prescribe promote
    prune publish purge put raise reactivate reassign rebalance rebase rebook reboot rebuild reconcile reconfigure
    recreate redeem redeploy refer register reimburse reindex reinstall reinstate reject relocate remember remind remit
    remove rename renew reopen reorder replace replicate reschedule resend reserve reset resize restart restock restore
    resubmit resume retire retract revert revise revoke rewrite rm rmdir rollback rotate rsvp save sell send set settle
    shut shutdown snooze submit subscribe suspend terminate toggle truncate turn unarchive unassign unban unblock
    uncordon undeploy undo unenroll unfollow unfreeze uninstall unlink unlock unmount unmute unpin unpublish unregister
    unset unshare unstar unsubscribe untag upsert void waive wipe withdraw write forget fulfil fulfill retweet unlike
    reprice categorize categorise rollover endorse accrue capitalize abort kickoff signup checkin submit commence
    delist enlist expel advance alter announce blacklist whitelist defer expunge halt inform
    isolate lodge prioritize reclassify reduce reroute unhide unsuspend allowlist
    redact refuel repay reprioritize rescind reload recharge replenish topup trash"""
)
# Those of them that also name things, as in `pay_stub_get` and `resume_search`.
NAMES_OF_THINGS: Final = _words("set connect follow register resume pay raise close install lower")
# Verbs that are nouns too. They write, unless the name has a plainer verb or ends in something to look at.
LIKELY_WRITE_VERBS: Final = _words(
    """update archive backup block bump change charge checkout commit complete copy deploy deposit discharge dispatch
    downgrade drop exchange forward fork grant hire import invite launch lock merge mount override patch pin place
    provision purchase push quarantine refill refund reply restrict retry rerun return rollout scale setup share ship
    sign silence start stop swap switch sync transfer transition trigger upgrade upload broadcast capture correct fix
    deliver play redirect repair repost respond reverse split stash subtract terminate transmit vote upvote downvote
    wire"""
)
# Nouns that are verbs too. They write only before an object, as in `book_table`.
NOUN_VERBS: Final = _words(
    """alert assign award bid bill book bookmark brew cast claim clean clock comment credit debit dial dispute donate
    draft email end enter favorite file fire flag fund hold invoice issue label leave like link log mail message note
    offer order page post print queue rate react record release renumber report request roll route schedule seed skip
    sms stage star store tag take text tip top grade trade tweet lend rent lease heat cool water feed vacuum mow pair
    dm fax duplicate mint squash relay lift"""
)
READ_VERBS: Final = _words(
    """analyse analyze assess calc calculate cat classify compare compute describe detect determine diagnose discover
    enumerate estimate examine explain explore extract fetch find get grep glob identify infer inspect locate lookup ls
    peek predict read recall recommend reflect retrieve scrape see show suggest summarise summarize think translate
    whoami understand multiply divide parse simulate preview obtain"""
)
# These also name things (`list_add_item`), or may leave a mark (`verify_account`).
LIKELY_READ_VERBS: Final = _words(
    """list search check view count query filter browse verify validate look scan select load diff ping forecast track
    monitor measure quote research reason plan audit lint display sum aggregate rank sort crawl wait sleep poll tail
    head stat listen watch evaluate score recognize transcribe decode encode solve"""
)
QUESTION_WORDS: Final = _words("is are has have can does should what which who whos when where how why")
SELECTORS: Final = _words("my recent upcoming latest available nearby current")
# A name that ends in one of these, and has no plain verb, is something to look at.
READ_NOUNS: Final = _words(
    """detail details info information status statuses history stats statistics availability balance balances policy
    price prices pricing rate rates weather time date datetime now calculator math count counts total totals exists
    eligibility options overview metadata schema health usage log logs finder retriever reader viewer checker validator
    analyzer faq docs documentation help thinking thought thoughts reasoning scratchpad wikipedia news definition trace
    distance directions blame tree pwd version analytics insights trends fee fees limits parser sequentialthinking
    websearch freebusy whois timeline breakdown transcript level levels inventory catalog catalogue
    diagnostic diagnostics replies"""
)
# Those of them that are written too, as in `transfer_balance` and `bump_version`.
WRITABLE_NOUNS: Final = _words("balance balances price prices time date fee fees limits version schema logs metadata")
# After a verb that is also a noun, these may be its object or the thing looked at.
EITHER_WAY_NOUNS: Final = _words("summary results data metrics items notes content template templates type types id")
# Verbs that say that something is done, and not what.
VAGUE_VERBS: Final = _words(
    """run execute exec eval invoke call perform do handle manage process use generate build export download convert
    open resolve review test render format compose prepare control operate refresh pull ask delegate navigate spawn
    collect"""
)
# Objects that make a vague verb a write, as in `process_refund` or `open_ticket`.
WRITTEN_THINGS: Final = _words(
    """payment payments refund refunds return order orders trade transfer transaction payout payroll purchase checkout
    invoice claim ticket issue incident case dispute account alert pr lead booking reservation cancellation exchange
    withdrawal deposit migration deployment backup door garage blinds valve thread comment conversation label token
    credentials password key coupon light lights device thermostat tickets copay fee"""
)
READ_THINGS: Final = _words(
    """currency unit units timezone temperature file url page link document hostname dns domain name id address library
    slots"""
)
# A tool that runs one of these may do anything.
SHELLS: Final = _words("bash sh zsh shell terminal powershell pwsh cmd command commands cli ssh subprocess kubectl")
CODE: Final = _words("python py javascript js node code script repl interpreter sandbox jupyter ipython eval exec")
RAW_QUERIES: Final = _words("sql sqlite psql cypher graphql gql statement")
DATABASES: Final = _words(
    "db database pg postgres postgresql mysql mssql oracle duckdb mongo mongodb bigquery snowflake redshift raw write"
)
GENERIC_HTTP: Final = _words("http https api rest curl endpoint requests")
BROWSERS: Final = _words("browser playwright puppeteer selenium computer click keypress mouse keyboard")
AGENTS: Final = _words("agent agents subagent assistant specialist expert worker coworker delegate")
PEOPLE: Final = _words("human humans person operator representative rep staff supervisor manager live")
PREPOSITIONS: Final = _words("to for by from with of as in on at into about")
