"""`otel-effects serve`: parse the options and start the OTLP server, which judges turns and exports the metrics."""

import argparse
import asyncio
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from otel_effects._commands.shared.options import add_settings, comma_separated, settings_from
from otel_effects._common.budget import DEFAULT_MAX_BYTES
from otel_effects._common.errors import InputError
from otel_effects._common.settings import Settings, environment, number_setting
from otel_effects._common.validation import parse_address
from otel_effects._config import Config, keys
from otel_effects._export.ledger.content import KINDS
from otel_effects._export.reporter import Reporter, Sink
from otel_effects._join import JoinPolicy
from otel_effects._prober.configured import ConfiguredProbes
from otel_effects._server.listening import Address, ReceiverConfig, Tls

_HTTP, _GRPC, _METRICS = "127.0.0.1:4318", "127.0.0.1:4317", "127.0.0.1:9464"
# Twice an SDK's default export interval, so that every process in a turn has sent its spans.
_SETTLE = 10.0
_SETTLES_PER_PARENT_WAIT = 6
_MIN_PARENT_WAIT = 5.0
_PROBE_WAIT = 60.0
# An SDK's default batch of 512 spans, each with a history of 200 KB, and some room to spare.
_REQUEST_MIB = 128.0
_MAX_REQUEST_BYTES = 2**31 - 1
_LINGER = 25.0
_PUSH_INTERVAL = 15.0
_LOOPBACK = ("127.", "::1", "localhost")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "receiving", "With only one of --http and --grpc, the other stays off."
    ).add_argument
    add("--http", metavar="H:P", help=f"OTLP/HTTP, in protobuf or JSON ({_HTTP})")
    add("--grpc", metavar="H:P", help=f"OTLP/gRPC ({_GRPC})")
    add("--tls-cert", type=Path, metavar="FILE", help="a PEM certificate chain, for TLS on both")
    add("--tls-key", type=Path, metavar="FILE", help="its private key")
    add("--token-file", type=Path, metavar="FILE", help="require this bearer token; or set OTEL_EFFECTS_TOKEN")
    add("--max-request-mib", type=float, metavar="N", help=f"the largest request, decompressed ({_REQUEST_MIB:g})")
    add("--max-open-turns", type=int, metavar="N", help="the most turns that await a verdict (20000)")
    add(
        "--max-bytes",
        type=int,
        metavar="N",
        help=f"memory for requests being read, open turns and verdicts that wait ({DEFAULT_MAX_BYTES})",
    )
    add("--sharded", action="store_true", default=None, help="other replicas get some of each conversation's turns")

    add = parser.add_argument_group("waiting", "Each is in seconds.").add_argument
    add("--settle", type=float, metavar="S", help=f"after a turn's last span ({_SETTLE:g})")
    add("--parent-wait", type=float, metavar="S", help="when its parent is unseen (6 times --settle, and at least 5)")
    add("--probe-wait", type=float, metavar="S", help=f"when a write has probe.expected and no probe ({_PROBE_WAIT:g})")
    add("--turn-timeout", type=float, metavar="S", help="for a turn's own span, before it counts as abandoned (3600)")
    add("--pending-timeout", type=float, metavar="S", help="before a pending write counts as never settled (3600)")

    add = parser.add_argument_group("reporting").add_argument
    add("--metrics", metavar="H:P", help=f"serve /metrics ({_METRICS})")
    add("--linger", type=float, metavar="S", help=f"the longest wait for a last scrape when stopping ({_LINGER:g})")
    add(
        "--push", metavar="URL", help="send metrics over OTLP/HTTP in place of --metrics, such as http://collector:4318"
    )
    add("--push-interval", type=float, metavar="S", help=f"seconds between pushes ({_PUSH_INTERVAL:g})")
    add("--ledger", metavar="FILE", help="append each turn with a finding or an unknown to this file")
    add("--ledger-every-turn", action="store_true", default=None, help="append the other turns too")
    add("--ledger-content", metavar="KINDS", help=f"users' content to record there: all, or some of {', '.join(KINDS)}")
    add("--keep", action="append", metavar="NAMES", help="span or resource attributes to record with each turn")
    add("--mark-findings", metavar="URL", help="add a span to each trace with a finding, and send it over OTLP/HTTP")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    if not (find_spec("aiohttp") and find_spec("grpc")):
        raise InputError("serve needs aiohttp and grpcio: pip install 'otel-effects[server]'")
    # gRPC would log, in its own format, the errors that are reported here.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from otel_effects._server.exporters import PushExporter, ScrapeExporter
    from otel_effects._server.running import Addresses, serve
    from otel_effects._server.service import Service

    file = Config(args.config)
    _fill_in(args, file)
    try:
        settle = number_setting("settle", file.value("settle", args.settle), _SETTLE, zero=True)
        settings = settings_from(
            args,
            file,
            keep=comma_separated(args.keep) if args.keep else None,
            pending_timeout=args.pending_timeout,
            settle=settle,
            turn_timeout=args.turn_timeout,
            max_open_turns=args.max_open_turns,
            max_bytes=args.max_bytes,
        )
        addresses, config = Addresses(*_addresses(args)), _receiver_config(args, settings)
        policy = _join_policy(args, settings)
        probes = ConfiguredProbes(file, settings) if file.probes else None
        sinks = _sinks(args, file)
        exporter: PushExporter | ScrapeExporter
        if args.push:
            interval = number_setting("push_interval", args.push_interval, _PUSH_INTERVAL)
            exporter = PushExporter(_url("--push", args.push, "/v1/metrics"), interval)
        else:
            exporter = ScrapeExporter(number_setting("linger", args.linger, _LINGER, zero=True))
    except ValueError as error:
        raise InputError(str(error)) from None

    if not config.token and any(place and not place.host.startswith(_LOOPBACK) for place in addresses[:2]):
        print("otel-effects: anyone who can reach this server can send it spans; see --token-file", file=sys.stderr)
    service = Service(settings, policy, Reporter(exporter.backend, settings, "server", sinks), probes)
    asyncio.run(serve(service, exporter, addresses, config))
    return 0


def _fill_in(args: argparse.Namespace, file: Config) -> None:
    """Take from the file's `serve` each option that no flag or variable gives or rules out."""
    ruled_out = {"metrics": args.push, "push": args.metrics, "token_file": environment("token")}
    for name in keys.SERVE:
        if not ruled_out.get(name):
            setattr(args, name, file.serve_value(name, getattr(args, name)))


def _addresses(args: argparse.Namespace) -> list[Address | None]:
    if args.metrics and args.push:
        raise ValueError("give --metrics or --push, and not both: each turn counts once")
    http, grpc = (_HTTP, _GRPC) if args.http is None and args.grpc is None else (args.http, args.grpc)
    given = {"--http": http, "--grpc": grpc, "--metrics": None if args.push else args.metrics or _METRICS}
    return [None if text is None else Address(*parse_address(flag, text)) for flag, text in given.items()]


def _join_policy(args: argparse.Namespace, settings: Settings) -> JoinPolicy:
    parent_wait = max(settings.settle * _SETTLES_PER_PARENT_WAIT, _MIN_PARENT_WAIT)
    return JoinPolicy.for_server(
        settings,
        parent_wait=number_setting("parent_wait", args.parent_wait, parent_wait),
        probe_wait=number_setting("probe_wait", args.probe_wait, max(_PROBE_WAIT, settings.settle)),
        sharded=bool(args.sharded),
    )


def _receiver_config(args: argparse.Namespace, settings: Settings) -> ReceiverConfig:
    if bool(args.tls_cert) != bool(args.tls_key):
        raise ValueError("TLS needs both --tls-cert and --tls-key")
    mebibytes = number_setting("max_request_mib", args.max_request_mib, _REQUEST_MIB)
    max_bytes = min(int(mebibytes * 2**20), _MAX_REQUEST_BYTES)
    token = _token_in(args.token_file) if args.token_file else environment("token")
    if token is not None and not (token and token.isascii() and token.isprintable()):
        raise ValueError("the bearer token must be one line of ASCII text, and not empty")
    tls = Tls(args.tls_cert, args.tls_key) if args.tls_cert else None
    return ReceiverConfig(max_bytes, settings.budget.queue, token, tls)


def _token_in(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    # Windows shells save text as UTF-16.
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace").strip()


def _sinks(args: argparse.Namespace, file: Config) -> list[Sink]:
    sinks: list[Sink] = []
    content = args.ledger_content and (args.ledger_content == "all" or comma_separated([args.ledger_content]))
    if ledger := file.ledger(path=args.ledger or None, every_turn=args.ledger_every_turn, content=content or None):
        sinks.append(ledger)
    elif args.ledger_every_turn or content:
        raise ValueError(f"--ledger-{'content' if content else 'every-turn'} needs --ledger")
    if args.mark_findings:
        from otel_effects._server.exporters import FindingSpanSink

        sinks.append(FindingSpanSink(_url("--mark-findings", args.mark_findings, "/v1/traces")))
    return sinks


def _url(flag: str, given: str, path: str) -> str:
    parts = urlsplit(given)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{flag} must be a URL such as http://127.0.0.1:4318, not {given!r}")
    return given.rstrip("/").removesuffix(path) + path
