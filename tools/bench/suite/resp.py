"""Just enough of a RESP client to set servers up and to time whole commands."""

import socket
from collections.abc import Sequence

Reply = int | bytes | None | list["Reply"]


class Refused(RuntimeError):
    """The server answered with an error."""


def encode(words: Sequence[object]) -> bytes:
    texts = [str(word).encode() for word in words]
    return b"*%d\r\n" % len(texts) + b"".join(b"$%d\r\n%s\r\n" % (len(t), t) for t in texts)


class Connection:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=300)
        self._replies = self._socket.makefile("rb")

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def send(self, *commands: Sequence[object]) -> None:
        self._socket.sendall(b"".join(map(encode, commands)))

    def receive(self) -> Reply:
        line = self._replies.readline()
        kind, rest = line[:1], line[1:-2]
        if not line:
            raise ConnectionError("the server closed the connection")
        if kind == b"-":
            raise Refused(rest.decode(errors="replace"))
        if kind == b"+":
            return rest
        count = int(rest)
        if kind == b"*":
            return [self.receive() for _ in range(count)]
        if kind == b"$":
            return None if count < 0 else self._replies.read(count + 2)[:-2]
        return count
