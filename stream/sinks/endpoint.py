"""An HTTP address that takes JSON. Its path, query and password may be secret, so only its host is ever shown."""

import logging
import re
from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlsplit

import requests

from stream.errors import BadSetting, Failure

TIMEOUT = 10.0  # seconds
TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n(?! )[ -~]*", re.ASCII)  # a name and a value, on two lines

logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote the whole URL


class Outage(Exception):
    """Trying again may help."""


class Endpoint:
    def __init__(self, flag: str, url: str, headers: Mapping[str, str], path: str = "") -> None:
        """The URL's own path is made to end in `path`."""
        try:
            parts = urlsplit(url)
            requests.Request("POST", url).prepare()
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https"):
            raise BadSetting(f"{flag} takes a URL that begins with http:// or https://, such as http://localhost:9093.")
        if not all(HEADER.fullmatch(f"{name}\n{value}") for name, value in headers.items()):
            raise BadSetting("--header takes NAME=VALUE in plain ASCII on one line, as in 'Authorization=Bearer abc'.")
        self.flag, self.host = flag, parts.netloc.rpartition("@")[2]
        self.url = parts._replace(path=parts.path.rstrip("/").removesuffix(path) + path).geturl() if path else url
        self.session = requests.Session()
        self.session.headers.update({"Content-Type": "application/json", "User-Agent": "isowatch", **headers})

    def post(self, body: bytes, headers: Mapping[str, str] = {}) -> None:
        try:
            # A redirect would turn the POST into a GET, whose success means nothing.
            answer = self.session.post(self.url, body, headers=headers, timeout=TIMEOUT, allow_redirects=False)
        except OSError as error:
            raise Outage(f"Cannot reach {self.host}: {_cause(error)}") from None
        if answer.status_code >= 500 or answer.status_code in TRY_LATER:
            raise Outage(f"{self.host} answers with HTTP status {answer.status_code}")
        if answer.status_code >= 300:
            remedy = f"Check {self.flag} and --header. The next start sends the alert again."
            raise Failure(f"{self.host} refuses an alert with HTTP status {answer.status_code}. {remedy}")


def _cause(error: BaseException) -> str:
    """The operating system's message. The HTTP library's own quotes the URL."""
    while error.__context__:
        error = error.__context__
    return getattr(error, "strerror", None) or type(error).__name__
