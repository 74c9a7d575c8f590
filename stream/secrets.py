"""Reads settings from the environment or a file, and keeps the secret ones out of all output.

Secrets are registered for the whole process, because libraries quote them in their own logs and errors.
"""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from stream.errors import BadSetting

HIDDEN = "[hidden]"
REFERENCE = re.compile(r"\$\{(env|file):(.+)\}")  # as Kafka's own config providers spell it
SECRET_NAME = re.compile(
    r"password|passphrase|secret|token$|user\.info|key\.pem|jaas|oauthbearer\.(config|extensions)|authorization|api.?key",
    re.IGNORECASE,
)
USER_INFO = re.compile(r"^(?:\w+://)?[^:]*:(?!//)(.+)@", re.DOTALL)  # captures the password of user:password@host
URL_USER_INFO = re.compile(r"(?<=://)[^\s/@]+(?=@)")

_secrets: frozenset[str] = frozenset()  # replaced and never changed, since other threads read it


def resolved(settings: Mapping[str, str]) -> dict[str, str]:
    """The settings with `${env:NAME}` and `${file:PATH}` filled in. Registers the secret ones."""
    values = {name: _value(name, text) for name, text in settings.items()}
    for name, value in values.items():
        if value != settings[name] or SECRET_NAME.search(name):
            register(value)
        if name.endswith("user.info"):
            register(value.partition(":")[2])
        register_urls(value)
    return values


def register(secret: str) -> None:
    global _secrets
    _secrets |= _spellings(secret)


def forget(secret: str) -> None:
    """One that has expired."""
    global _secrets
    _secrets -= _spellings(secret)


def _spellings(secret: str) -> set[str]:
    """As it is, in a URL and in a Python string, and its long words, which may be quoted alone."""
    spellings = {secret, quote(secret, safe="", errors="replace"), unquote(secret), repr(secret)[1:-1]}
    return {each for each in spellings if each.strip()} | {word for word in secret.split() if len(word) >= 8}


def register_urls(urls: str) -> None:
    """The passwords of one address, or of several with commas between."""
    for url in re.split(r",\s*(?=\w+://)", urls):
        if found := USER_INFO.match(url):
            register(found[1])


def is_secret(text: str) -> bool:
    return text in _secrets


def redacted(text: str) -> str:
    return URL_USER_INFO.sub(HIDDEN, _without(_secrets, text))


def redacted_by_word(text: str) -> str:
    """For the Kafka client's errors, which may quote any part of a value."""
    return _without({word for secret in _secrets for word in re.split(r"[\s,=]+", secret) if word}, redacted(text))


def _without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted((secret for secret in secrets if secret in text), key=len, reverse=True):
        # A short secret inside a longer word is a coincidence, and hiding it would give it away.
        pattern = re.escape(secret) if len(secret) >= 12 else rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
        text = re.sub(pattern, HIDDEN, text)
    return text


def _value(name: str, text: str) -> str:
    if not (reference := REFERENCE.fullmatch(text)):
        return text
    kind, place = reference.groups()
    try:
        return os.environ[place] if kind == "env" else Path(place).read_text("utf-8-sig").rstrip("\r\n")
    except KeyError:
        raise BadSetting(f"The setting {name} refers to the variable {place}, which is not set.") from None
    except (OSError, UnicodeError):
        raise BadSetting(f"The setting {name} refers to the file {place}, which cannot be read as text.") from None
