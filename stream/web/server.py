"""Serves the status page, /metrics, /healthz and /readyz."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any
from urllib.parse import parse_qs

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest

from stream.errors import Failure
from stream.telemetry.health import State
from stream.telemetry.metrics import Metrics
from stream.telemetry.monitor import Monitor

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@contextmanager
def serving(host: str, port: int, monitor: Monitor) -> Iterator[str]:
    """Yields the server's address."""
    registry = CollectorRegistry()
    registry.register(Metrics(monitor))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            match path:
                case "/":
                    from stream.web import rendering, status  # slow to load, and many workers are never looked at

                    page = status.status_page(monitor, parse_qs(query).get("incident", [""])[0])
                    policy = {"Content-Security-Policy": rendering.policy(live=True)}
                    self.answer(HTTPStatus.OK, page, "text/html; charset=utf-8", policy)
                case "/plotly.js":
                    from stream.web.rendering import PLOTLY

                    keep = {"Cache-Control": "max-age=86400"}
                    self.answer(HTTPStatus.OK, PLOTLY.encode(), "text/javascript; charset=utf-8", keep)
                case "/metrics":
                    self.answer(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4)
                case "/healthz":
                    self.answer(HTTPStatus.OK if monitor.health.alive else HTTPStatus.SERVICE_UNAVAILABLE)
                case "/readyz":
                    state, detail = monitor.health.diagnosis
                    code = HTTPStatus.OK if state is State.WATCHING else HTTPStatus.SERVICE_UNAVAILABLE
                    self.answer(code, f"{state}: {detail}\n".encode())
                case _:
                    self.answer(HTTPStatus.NOT_FOUND)

        def answer(
            self,
            status: HTTPStatus,
            body: bytes = b"",
            content_type: str = "text/plain",
            headers: dict[str, str] | None = None,
        ) -> None:
            self.send_response(status)
            for name, value in (HEADERS | {"Content-Type": content_type} | (headers or {})).items():
                self.send_header(name, value)
            with suppress(ConnectionError, TimeoutError):  # a browser's tab may close at any moment
                self.end_headers()
                self.wfile.write(body or f"{status.phrase}\n".encode())

        def log_message(self, *_: Any) -> None:
            """Requests are not logged."""

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    shown = f"[{host}]" if ":" in host else host
    try:
        server = Server((host, port), Handler)
    except OSError as error:
        remedy = "Give --listen another address; port 0 picks a free one."
        raise Failure(f"Cannot listen on {shown}:{port}: {error.strerror}. {remedy}") from None
    with server:
        Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield f"http://{shown}:{server.server_port}"
        finally:
            server.shutdown()
