"""A loopback proxy in front of the tests' own broker, which can hold back or cut off requests."""

import socket
import struct
from contextlib import suppress
from threading import Thread

END_TXN, DESCRIBE_CONFIGS = 26, 32
TRANSACTION_APIS = (22, 24, 25, END_TXN, 28)
UNUSED_API = 9999


class Proxy:
    """`meddle(api, request, broker)` sees each request. If it returns true, the client is cut off instead.

    The APIs in `unsupported` are left out of those that the broker says it has.
    """

    def __init__(self, node):
        self.address, self.target = f"127.0.0.1:{node.proxy_port}", ("127.0.0.1", node.behind_proxy)
        self.listener, self.sockets = socket.create_server(("127.0.0.1", node.proxy_port)), []
        self.meddle = lambda api, request, broker: False
        self.unsupported = set()
        Thread(target=self._accept, daemon=True).start()

    def cut_all(self):
        while self.sockets:
            _shut(self.sockets.pop())

    def close(self):
        _shut(self.listener)
        self.cut_all()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, broker = self.listener.accept()[0], socket.create_connection(self.target)
                self.sockets += [client, broker]
                Thread(target=self._requests, args=(client, broker), daemon=True).start()
                Thread(target=self._replies, args=(client, broker), daemon=True).start()

    def _requests(self, client, broker):
        with suppress(OSError, struct.error), client.makefile("rb") as stream:
            while size := stream.read(4):
                request = size + stream.read(*struct.unpack(">i", size))
                if self.meddle(struct.unpack_from(">h", request, 4)[0], request, broker):
                    return client.shutdown(socket.SHUT_RDWR)
                broker.sendall(request)
        return None

    def _replies(self, client, broker):
        with suppress(OSError, struct.error), broker.makefile("rb") as stream:
            if self.unsupported:  # a connection's first request is ApiVersions, version 3
                size = stream.read(4)
                client.sendall(size + self._without_unsupported(stream.read(*struct.unpack(">i", size))))
            while data := stream.read1(65_536):
                client.sendall(data)

    def _without_unsupported(self, reply):
        reply = bytearray(reply)
        for start in range(7, 7 * reply[6], 7):  # after the correlation id, an error code and the count
            if (api := struct.unpack_from(">h", reply, start)[0]) in self.unsupported:
                struct.pack_into(">h", reply, start, UNUSED_API + api)
        return reply


def _shut(connection):
    with connection, suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
