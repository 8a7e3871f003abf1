"""Write Prometheus recording rules and alerts for your settings."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from otel_effects._commands.monitoring.options import add_settings, read_settings, write_file
from otel_effects._commands.monitoring.rules.manifests import KubernetesOptions, kubernetes_objects, rule_file
from otel_effects._common.errors import InputError

_DNS_LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_LABEL_PART = "[A-Za-z0-9](?:[A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
_LABEL = re.compile(rf"((?:{_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_LABEL_PART})=({_LABEL_PART})?")
_POD_LABEL = "otel-effects/scrape=true"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="Where to write. Default: standard output")
    group = parser.add_argument_group("Kubernetes")
    group.add_argument("--kubernetes", action="store_true", help="Write a PrometheusRule and a PodMonitor.")
    group.add_argument("--namespace", help="The namespace of both objects.")
    group.add_argument("--label", action="append", metavar="KEY=VALUE", help="A label by which Prometheus finds them.")
    group.add_argument(
        "--pod-label", action="append", metavar="KEY=VALUE", help=f"Pods to scrape. Default: {_POD_LABEL}"
    )
    group.add_argument("--pod-port", metavar="NAME", help="The name of the port that serves /metrics. Default: metrics")
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    settings = read_settings(args)
    if args.kubernetes:
        text = kubernetes_objects(settings, _kubernetes_options(args))
    elif args.namespace or args.label or args.pod_label or args.pod_port:
        raise InputError("--namespace, --label, --pod-label and --pod-port need --kubernetes")
    else:
        text = rule_file(settings)
    if args.output:
        write_file(args.output, text)
    else:
        sys.stdout.write(text)
    return 0


def _kubernetes_options(args: argparse.Namespace) -> KubernetesOptions:
    port = args.pod_port or "metrics"
    if args.namespace and not re.fullmatch(_DNS_LABEL, args.namespace):
        raise InputError(f"--namespace: {args.namespace!r} is not a name of lower-case letters, digits and hyphens")
    if port.isdigit() or len(port) > 15 or not re.fullmatch(_DNS_LABEL, port):
        raise InputError(f"--pod-port: {port!r} is not a port's name; give the name from the pod's spec, not a number")
    pod_labels = _labels("--pod-label", args.pod_label or [_POD_LABEL])
    return KubernetesOptions(args.namespace, _labels("--label", args.label or []), pod_labels, port)


def _labels(option: str, pairs: list[str]) -> dict[str, str]:
    labels = {}
    for pair in pairs:
        match = _LABEL.fullmatch(pair)
        if not match:
            raise InputError(f"{option}: {pair!r} is not a Kubernetes label, such as release=monitoring")
        labels[match[1]] = match[2] or ""
    return labels
