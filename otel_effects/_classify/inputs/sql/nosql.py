"""Reads Cypher, MongoDB's shell and Redis commands."""

import re
from typing import Final

from otel_effects._classify.inputs.sql.functions import CALLS_UNKNOWN, calls_unknown
from otel_effects._classify.inputs.sql.values import HEAD, UNKNOWN, named, pairs_in, unmasked
from otel_effects._classify.patterns import lazy
from otel_effects._model.evidence import Step

REDIS: Final[dict[str, str]] = {
    command: verb
    for verb, commands in {
        "get": """get mget getrange strlen exists type ttl pttl keys scan dbsize info ping hget hmget hgetall hkeys
            hvals hlen hexists hscan lrange llen lindex smembers sismember scard sscan sinter sunion zrange zrevrange
            zrangebyscore zscore zrank zcard zcount xrange xread xlen json.get ft.search""",
        "set": "set setex psetex setnx mset getset hset hmset hsetnx lset expire pexpire expireat persist json.set",
        "add": "lpush rpush sadd zadd xadd pfadd geoadd append",
        "increment": "incr incrby incrbyfloat hincrby zincrby decr decrby",
        "delete": "del unlink getdel hdel srem zrem lrem ltrim xdel lpop rpop spop flushdb flushall json.del",
        "publish": "publish",
    }.items()
    for command in commands.split()
}
_CYPHER = lazy(r"(?:optional )?(?:match|merge|create) ?(?:\w+ ?= ?)?\(\w* ?[:){]|unwind \S+ as ")
_CYPHER_WRITE = lazy(r"(?<![\w.:])(create|merge|set|delete|remove|call)\b")
_LABEL = lazy(r"\(\w* ?: ?(\w+)")
_MONGO = lazy(r"""db\.(?:getcollection\(('\d+")\)\.|([\w$]+)\.)?(\w+) ?\(""")


def step_of_other_language(statement: str, word: str, quoted: list[str], is_code: bool) -> Step | None:
    if found := _MONGO().match(statement):
        return _mongo(found, statement, quoted)
    if _CYPHER().match(statement):
        return _cypher(statement, quoted)
    return _redis(statement, word, quoted, is_code) if word in REDIS else None


def _cypher(statement: str, quoted: list[str]) -> Step:
    acts, label = _CYPHER_WRITE().findall(statement), _LABEL().search(statement, 0, HEAD)
    thing, arguments = label[1] if label else "nodes", pairs_in(statement, quoted) or None
    if writes := [act for act in acts if act != "call"]:
        verb = {"set": "update", "remove": "update", "merge": "upsert"}.get(writes[0], writes[0])
        return Step("write", named(verb, thing), "it changes a graph", arguments)
    is_read = not (acts or calls_unknown(statement))
    return Step("read", named("get", thing), "it runs a query", arguments) if is_read else CALLS_UNKNOWN


def _redis(statement: str, word: str, quoted: list[str], is_code: bool) -> Step | None:
    """None if it may be a sentence or an HTTP request that opens with the same word."""
    _, key, value, *_ = *statement[:HEAD].split(" ", 3), "", ""
    verb = REDIS[word]
    is_sentence = word in ("get", "set", "keys", "type", "info", "scan", "append", "publish") and (
        value == "to" or key in ("global", "persist", "password") or bool(value and verb == "get" and word != "scan")
    )
    if is_sentence or not (is_code or ":" in key) or key.startswith(("/", "http")):
        return None
    arguments = {"key": unmasked(key, quoted)} if key else None
    if verb == "get":
        return Step("read", "get_key", "it runs a Redis command that reads", arguments)
    idempotent = True if verb in ("set", "delete") and "pop" not in word else None
    return Step("write", f"{verb}_key", "it sends a Redis command that writes", arguments, idempotent)


def _mongo(found: re.Match[str], statement: str, quoted: list[str]) -> Step:
    thing, method = unmasked(found[1] or found[2] or "database", quoted), found[3]
    arguments = pairs_in(statement[found.end() - 1 :], quoted) or None
    act = next((verb for verb in ("insert", "update", "replace", "delete", "remove", "drop") if verb in method), None)
    if act or method.startswith(("create", "bulkwrite", "save", "findandmodify", "rename")):
        verb = "create" if act == "insert" or method.startswith("create") else act or "update"
        return Step("write", named(verb, thing), "it changes a collection", arguments)
    if method == "aggregate" and any(stage in statement or stage in "".join(quoted) for stage in ("$out", "$merge")):
        return Step("write", named("save", thing), "it changes a collection")
    looks = method.startswith(("find", "count", "estimated", "distinct", "aggregate", "get", "list", "stats"))
    is_read = looks and not calls_unknown(statement[found.end() :].replace(".", " "))
    return Step("read", named("get", thing), "it runs a query", arguments) if is_read else UNKNOWN
