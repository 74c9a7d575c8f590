"""Posts each alert as it was published, in order."""

from collections import deque
from urllib.parse import quote

from stream.sinks.endpoint import Endpoint
from stream.sinks.selection import Published


class Webhook:
    hold = 0.0

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.waiting: deque[Published] = deque()

    def recall(self, published: Published) -> None:
        pass

    def take(self, published: Published) -> None:
        self.waiting.append(published)

    def flush(self) -> None:
        if self.waiting:
            first = self.waiting[0]
            self.endpoint.post(first.value, {"Idempotency-Key": quote(first.alert.id)})
            self.waiting.popleft()

    def undelivered(self) -> deque[Published]:
        return self.waiting
