"""isowatch alerts, with --alertmanager or --webhook"""

import logging
from contextlib import closing
from typing import Any

from prometheus_client import REGISTRY, start_http_server

from stream import secrets
from stream.alerts.message import hashed
from stream.cli.signals import stop_on_signals
from stream.errors import BadSetting, Failure
from stream.kafka.cluster import Cluster
from stream.kafka.topics import Topics
from stream.sinks.alertmanager import PATH, Alertmanagers
from stream.sinks.endpoint import Endpoint
from stream.sinks.forwarder import Forwarder, Outlet
from stream.sinks.selection import Filter, Selection
from stream.sinks.subscription import Subscription
from stream.sinks.webhook import Webhook
from stream.telemetry import terminal
from stream.telemetry.metrics import ForwarderMetrics
from stream.telemetry.totals import ForwarderTotals

log = logging.getLogger(__name__)


def main(
    brokers: str,
    topic: str,
    kafka: dict[str, str],
    only: dict[str, Any],
    start: str,
    exit_at_end: bool,
    subscriber: str | None,
    metrics: tuple[str, int] | None,
    **target: Any,
) -> None:
    stop, cluster, wanted, totals = stop_on_signals(), Cluster(brokers, kafka), Filter(**only), ForwarderTotals()
    outlet = _outlet(wanted, **target)
    # Forwarders that differ must not share a position, or each would skip what the other has sent.
    choices = (*target["alertmanager"], target["webhook"], wanted.least_severity, wanted.status, *wanted.keys)
    group = subscriber or f"isowatch.{topic}.{hashed(*choices)[:8]}"
    if metrics:
        _serve(*metrics, totals)
    partitions = Topics(cluster).partitions(topic)
    with closing(Subscription(cluster, topic, partitions, group, from_beginning=start == "beginning")) as subscription:
        log.info("Forwarding %s as subscriber %s.", topic, group)
        Forwarder(subscription, Selection(wanted), outlet, totals).run(stop, exit_at_end=exit_at_end)
    terminal.say(f"Alerts forwarded: {totals.forwarded:,}")


def _outlet(
    wanted: Filter, alertmanager: tuple[str, ...], webhook: str | None, header: dict[str, str], hold: float
) -> Outlet:
    def endpoint(flag: str, url: str, path: str = "") -> Endpoint:
        return Endpoint(flag, secrets.resolved({flag: url})[flag], secrets.resolved(header), path)

    if webhook and alertmanager:
        raise BadSetting("Give --alertmanager or --webhook, and run one forwarder for each: neither then waits.")
    if webhook:
        return Webhook(endpoint("--webhook", webhook))
    if wanted.status:
        raise BadSetting("Alertmanager needs both firing and resolved alerts. Remove --status.")
    return Alertmanagers([endpoint("--alertmanager", url, PATH) for url in alertmanager], hold)


def _serve(host: str, port: int, totals: ForwarderTotals) -> None:
    REGISTRY.register(ForwarderMetrics(totals))
    try:
        server, _ = start_http_server(port, host)
    except OSError as error:
        raise Failure(f"Cannot listen on {host}:{port}: {error.strerror}. Give --metrics another address.") from None
    log.info("Metrics are at http://%s:%d/metrics", f"[{host}]" if ":" in host else host, server.server_port)
