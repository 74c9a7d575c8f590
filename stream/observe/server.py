"""Serves /metrics, /healthz and /readyz."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest

from stream.errors import Failure
from stream.observe.metrics import Metrics
from stream.observe.monitor import Monitor


@contextmanager
def serving(host: str, port: int, monitor: Monitor) -> Iterator[str]:
    """Yields the server's address."""
    registry = CollectorRegistry()
    registry.register(Metrics(monitor))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            match self.path.partition("?")[0]:
                case "/metrics":
                    self.answer(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4)
                case "/healthz":
                    self.answer(HTTPStatus.OK if monitor.healthy else HTTPStatus.SERVICE_UNAVAILABLE)
                case "/readyz":
                    self.answer(HTTPStatus.OK if monitor.ready else HTTPStatus.SERVICE_UNAVAILABLE)
                case _:
                    self.answer(HTTPStatus.NOT_FOUND)

        def answer(self, status: HTTPStatus, body: bytes = b"", content_type: str = "text/plain") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body or f"{status.phrase}\n".encode())

        def log_message(self, *_: Any) -> None:
            """Probes and scrapes are not news."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        remedy = "Give --listen another address; port 0 picks a free one."
        raise Failure(f"Cannot listen on {host}:{port}: {error.strerror}. {remedy}") from None
    with server:
        Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}"
        finally:
            server.shutdown()
