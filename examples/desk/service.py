"""A help desk with eight writes, whose reads come from a replica that lags. It knows nothing of otel-effects.

    DESK_TOKEN=example-token python examples/desk/service.py [PORT]

`PUT /fault/empty` makes every write answer 200 and do nothing, `/fault/ignore` makes each ignore one field, and
`/fault/none` mends it. It listens on loopback, and stops after ten minutes.
"""

import copy
import itertools
import os
import sys
import threading
import time
from collections import deque
from typing import Annotated, Literal

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Query, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

LAG_SECONDS = 0.2
LIFETIME_SECONDS = 600
SEEDED_TICKETS = 1_000
Priority = Literal["P1", "P2", "P3", "P4"]


class NewTicket(BaseModel):
    title: str
    priority: Priority = "P3"


class Ticket(NewTicket):
    id: int
    status: Literal["open", "closed"] = "open"
    resolution: str | None = None
    assignee: str | None = None
    tags: list[str] = []


class Change(BaseModel):
    title: str | None = None
    priority: Priority | None = None
    status: Literal["open", "closed"] | None = None


class Closing(BaseModel):
    resolution: str | None = None


class Assignment(BaseModel):
    assignee: str


class NewTag(BaseModel):
    tag: str


class NewComment(BaseModel):
    text: str
    is_internal: bool = False


class Comment(NewComment):
    id: int
    ticket_id: int


class NewRefund(BaseModel):
    ticket_id: int
    cents: int
    currency: str = "USD"


class Refund(NewRefund):
    id: int


class Store:
    """Records by table and id. Each change reaches the replica `LAG_SECONDS` after the primary."""

    def __init__(self):
        tickets = {id: Ticket(id=id, title=f"Ticket {id}") for id in range(1, SEEDED_TICKETS + 1)}
        self.primary = {"tickets": tickets, "comments": {}, "refunds": {}}
        self.ids = itertools.count(SEEDED_TICKETS + 1)
        self.fault = "none"
        self._replica = copy.deepcopy(self.primary)
        self._on_the_way = deque()

    def save(self, table, id, record):
        if self.fault == "empty":
            raise HTTPException(200)
        _apply(self.primary[table], id, record)
        self._on_the_way.append((time.monotonic() + LAG_SECONDS, table, id, record))
        return record

    def replica(self, table):
        while self._on_the_way and self._on_the_way[0][0] <= time.monotonic():
            _, changed, id, record = self._on_the_way.popleft()
            _apply(self._replica[changed], id, record)
        return self._replica[table]

    def fields(self, body, ignorable):
        return body.model_dump(exclude_none=True, exclude={ignorable} if self.fault == "ignore" else None)

    def change(self, ticket_id, fields):
        return self.save("tickets", ticket_id, found(self.primary["tickets"], ticket_id).model_copy(update=fields))


def _apply(table, id, record):
    if record is None:
        table.pop(id, None)
    else:
        table[id] = record


def found(table, id):
    if id not in table:
        raise HTTPException(404, "not found")
    return table[id]


async def signed_in(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]):
    if given.credentials != os.environ["DESK_TOKEN"]:
        raise HTTPException(401)


app, store = FastAPI(title="Desk", dependencies=[Depends(signed_in)]), Store()


@app.exception_handler(200)
async def answer_with_nothing(request, error):
    return Response()


@app.put("/fault/{fault}", include_in_schema=False)
async def set_fault(fault: Literal["none", "empty", "ignore"]):
    store.fault = fault


@app.get("/tickets")
async def list_tickets(title: str | None = None, limit: Annotated[int, Query(le=200)] = 50) -> list[Ticket]:
    return [ticket for ticket in store.replica("tickets").values() if title in (None, ticket.title)][:limit]


@app.get("/tickets/{ticket_id}")
async def get_ticket(ticket_id: int) -> Ticket:
    return found(store.replica("tickets"), ticket_id)


@app.post("/tickets", status_code=201)
async def create_ticket(body: NewTicket) -> Ticket:
    ticket = Ticket(id=next(store.ids), **store.fields(body, "priority"))
    return store.save("tickets", ticket.id, ticket)


@app.patch("/tickets/{ticket_id}")
async def update_ticket(ticket_id: int, body: Change) -> Ticket:
    return store.change(ticket_id, store.fields(body, "priority"))


@app.delete("/tickets/{ticket_id}")
async def delete_ticket(ticket_id: int) -> dict:
    found(store.primary["tickets"], ticket_id)
    if store.fault != "ignore":
        store.save("tickets", ticket_id, None)
    return {"deleted": True}


@app.post("/tickets/{ticket_id}/close")
async def close_ticket(ticket_id: int, body: Closing) -> Ticket:
    return store.change(ticket_id, {"status": "closed", **store.fields(body, "resolution")})


@app.put("/tickets/{ticket_id}/assignee")
async def assign_ticket(ticket_id: int, body: Assignment) -> Ticket:
    return store.change(ticket_id, store.fields(body, "assignee"))


@app.post("/tickets/{ticket_id}/tags")
async def add_tag(ticket_id: int, body: NewTag) -> Ticket:
    tags = {*found(store.primary["tickets"], ticket_id).tags, *store.fields(body, "tag").values()}
    return store.change(ticket_id, {"tags": sorted(tags)})


@app.get("/tickets/{ticket_id}/comments")
async def list_comments(ticket_id: int) -> list[Comment]:
    return [comment for comment in store.replica("comments").values() if comment.ticket_id == ticket_id]


@app.post("/tickets/{ticket_id}/comments", status_code=201)
async def add_comment(ticket_id: int, body: NewComment) -> Comment:
    found(store.primary["tickets"], ticket_id)
    comment = Comment(id=next(store.ids), ticket_id=ticket_id, **store.fields(body, "is_internal"))
    return store.save("comments", comment.id, comment)


@app.get("/refunds")
async def list_refunds(ticket_id: int) -> list[Refund]:
    return [refund for refund in store.replica("refunds").values() if refund.ticket_id == ticket_id]


@app.get("/refunds/{refund_id}")
async def get_refund(refund_id: int) -> Refund:
    return found(store.replica("refunds"), refund_id)


@app.post("/refunds", status_code=201, response_class=Response)
async def issue_refund(body: NewRefund):
    refund = Refund(id=next(store.ids), **store.fields(body, "currency"))
    store.save("refunds", refund.id, refund)
    return Response(status_code=201, headers={"Location": f"/refunds/{refund.id}"})


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8000
    server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_level="warning"))
    timer = threading.Timer(LIFETIME_SECONDS, setattr, (server, "should_exit", True))
    timer.daemon = True
    timer.start()
    server.run()
