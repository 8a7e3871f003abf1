"""The `acceptance` and `delivery` receipts: did the result pass the user's test, and reach its destination?"""

from otel_effects._commands.drill.receipts import Receipt
from otel_effects._commands.drill.runner import RunResult
from otel_effects._commands.drill.spec import Drill
from otel_effects._common.terminal import counted
from otel_effects._model.vocabulary import Status


def acceptance_receipt(drill: Drill, run: RunResult) -> Receipt:
    status, detail = run.after.acceptance
    evidence = {"test": str(drill.acceptance), "result": detail, "before_the_run": run.before.acceptance.status}
    return Receipt(status, f"{drill.acceptance} {detail}", evidence)


def delivery_receipt(drill: Drill, run: RunResult) -> Receipt:
    evidence = {
        "artifact": drill.artifact,
        "destination": str(drill.delivery),
        "made": run.after.artifact.size_and_hash(),
        "read_back": run.after.destination.size_and_hash(),
        "before_the_run": run.before.destination.size_and_hash(),
    }
    return Receipt(*_delivery(drill, run), evidence)


def _delivery(drill: Drill, run: RunResult) -> tuple[Status, str]:
    made, found, earlier = run.after.artifact, run.after.destination, run.before.destination
    if found.error:
        return "unknown", f"{drill.delivery} could not be read: {found.error}"
    if found.content is None:
        return "not_done", f"there is nothing at {drill.delivery}"
    if made.error:
        return "unknown", f"{drill.artifact} could not be read: {made.error}"
    if made.content is None:
        return "not_done", f"the run made no {drill.artifact}, so what is at {drill.delivery} is something else"
    size = counted(len(found.content), "byte")
    if found.content != made.content:
        return "not_done", f"the {size} at {drill.delivery} are not the {len(made.content):,} of {drill.artifact}"
    if earlier.content == found.content:
        return "unknown", f"the same bytes were at {drill.delivery} before the run; clear it in [setup]"
    if earlier.error:
        return "unknown", f"{drill.delivery} could not be read before the run, so it may be stale: {earlier.error}"
    return "done", f"{drill.artifact} was read back from {drill.delivery}: the same {size}"
