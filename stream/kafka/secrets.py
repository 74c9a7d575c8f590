"""Client settings that come from the environment or a file, and must not be shown."""

import os
import re
from pathlib import Path

from stream.errors import BadSetting

REFERENCE = re.compile(r"\$\{(env|file):(.+)\}")  # as Kafka's own config providers spell it
SECRET_NAME = re.compile(r"password|passphrase|secret|key\.pem|jaas|oauthbearer\.config")


def resolved(settings: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The settings with `${env:NAME}` and `${file:PATH}` filled in, and the values that are secret."""
    values = {name: _value(name, text) for name, text in settings.items()}
    return values, [value for name, value in values.items() if value != settings[name] or SECRET_NAME.search(name)]


def hidden(text: str, secrets: list[str]) -> str:
    # The client may quote any word of a value that it cannot parse.
    for word in sorted({word for secret in secrets for word in secret.split()}, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "[hidden]", text)
    return text


def _value(name: str, text: str) -> str:
    if not (reference := REFERENCE.fullmatch(text)):
        return text
    kind, place = reference.groups()
    try:
        return os.environ[place] if kind == "env" else Path(place).read_text().rstrip("\r\n")
    except KeyError:
        raise BadSetting(f"The setting {name} refers to the variable {place}, which is not set.") from None
    except (OSError, UnicodeError):
        raise BadSetting(f"The setting {name} refers to the file {place}, which cannot be read as text.") from None
