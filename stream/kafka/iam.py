"""Amazon MSK's IAM authentication: OAUTHBEARER, with tokens from AWS's own signer."""

import logging
import os
import re
import time
from collections import deque
from threading import Lock
from typing import Any

from stream import secrets
from stream.errors import BadSetting, Failure

MECHANISM = "AWS_MSK_IAM"  # as the Java client names it
MECHANISM_SETTINGS = ("sasl.mechanism", "sasl.mechanisms")
REGION_IN_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")
LIVE_TOKENS = 4  # any earlier one has expired

log = logging.getLogger(__name__)


def with_iam(brokers: str, settings: dict[str, str]) -> dict[str, Any]:
    """The client's settings, with that mechanism, if it is asked for, put in terms that librdkafka knows."""
    if not any(settings.get(name, "").upper() == MECHANISM for name in MECHANISM_SETTINGS):
        return settings
    tokens = Tokens(region_of(brokers))
    tokens()  # so that missing credentials are an error at the start
    others = {name: value for name, value in settings.items() if name not in MECHANISM_SETTINGS}
    return {"security.protocol": "SASL_SSL", **others, "sasl.mechanism": "OAUTHBEARER", "oauth_cb": tokens.refresh}


def region_of(brokers: str) -> str:
    in_host = REGION_IN_HOST.search(brokers)
    if region := in_host[1] if in_host else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        return region
    raise BadSetting(f"{MECHANISM} needs the cluster's region, which --brokers does not show. Set AWS_REGION.")


class Tokens:
    """One token serves all the clients of a process until a third of its life is over."""

    def __init__(self, region: str) -> None:
        try:
            from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        except ImportError:
            raise BadSetting(f'{MECHANISM} needs AWS\'s signer. In the checkout, run: pip install ".[msk]"') from None
        self.sign, self.region, self.lock = MSKAuthTokenProvider.generate_auth_token, region, Lock()
        self.token, self.expires, self.renews = "", 0.0, 0.0
        self.issued: deque[str] = deque()

    def __call__(self) -> tuple[str, float]:
        """The token, and when it expires in seconds since the epoch."""
        with self.lock:
            if (now := time.time()) >= self.renews:
                try:
                    self.token, milliseconds = self.sign(self.region)
                except Exception as error:  # the signer passes on whatever botocore raises, or trips over None
                    raise Failure(
                        f"Cannot sign in to MSK with IAM ({type(error).__name__}: {error}). "
                        "Check that this process has AWS credentials."
                    ) from None
                secrets.register(self.token)
                self.issued.append(self.token)
                if len(self.issued) > LIVE_TOKENS:
                    secrets.forget(self.issued.popleft())
                self.expires = milliseconds / 1000
                self.renews = now + (self.expires - now) / 3
            return self.token, self.expires

    def refresh(self, _config: str | None) -> tuple[str, float]:
        """The client's `oauth_cb`, which it calls on a thread of its own, and again after a failure."""
        try:
            return self()
        except Failure as failure:
            log.warning("%s", failure)
            raise
