"""Adds and lookups of whole batches over RESP, HTTP and the SDK. A door is for one thread.

A batch is a number, from which its keys follow. `ask` returns a digit for each key, as in
<bloomgrid/answer.h>, and the error if any key failed.
"""

import http.client
import json
import socket
import subprocess

from history import ABSENT, FAILED, MAYBE, NEW, SEEN, STORED
from lab import ENVIRONMENT, HTTP_PORT, RESP_PORT, RPC_PORT, TOKEN

BATCH_SIZES = (1, 10, 100, 1000, 2000, 4000, 4000)
SUFFIXES = [f"{index:04}" for index in range(max(BATCH_SIZES))]


def size_of(batch):
    return BATCH_SIZES[batch % len(BATCH_SIZES)]


def prefix_of(batch):
    return f"{batch:08}"


def keys_of(batch, before, after):
    """Each key between the two texts. Joining does it without a Python step for each."""
    start = before + prefix_of(batch)
    return start + (after + start).join(SUFFIXES[:size_of(batch)]) + after


class RespDoor:
    def __init__(self, address, timeout):
        self.name = f"resp {address}"
        self._address, self._timeout = address, timeout
        self._socket = None

    def ask(self, verb, name, batch):
        size = size_of(batch)
        words = ["BF.INSERT", name, "NOCREATE", "ITEMS"] if verb == "add" else ["BF.MEXISTS", name]
        reply = self._exchange(words, size, keys_of(batch, "$12\r\n", "\r\n"))
        if not reply.startswith("*"):
            return (STORED if "stored, but" in reply else FAILED) * size, reply.strip()
        zero, one = (SEEN, NEW) if verb == "add" else (ABSENT, MAYBE)
        lines = reply.split("\r\n")[1:-1]
        meanings = {line: STORED if "stored, but" in line else FAILED for line in set(lines)}
        meanings |= {":0": zero, ":1": one}
        error = next((line for line in meanings if line.startswith("-")), "")
        return "".join(map(meanings.get, lines)), error

    def command(self, *words):
        """Returns the error, if any."""
        reply = self._exchange(words)
        return reply.strip() if reply.startswith("-") else ""

    def _exchange(self, words, key_count=0, keys=""):
        try:
            if not self._socket:
                self._socket = socket.create_connection((self._address, RESP_PORT), self._timeout)
                self._socket.sendall(f"AUTH {TOKEN}\r\n".encode())
                self._read_lines(0)
            head = "".join(f"${len(str(word))}\r\n{word}\r\n" for word in words)
            self._socket.sendall(f"*{len(words) + key_count}\r\n{head}{keys}".encode())
            return self._read_lines(key_count)
        except OSError as error:
            if self._socket:
                self._socket.close()
            self._socket = None
            return f"-{error}"

    def _read_lines(self, in_array):
        reply = b""
        while reply.count(b"\n") < 1 + (in_array if reply.startswith(b"*") else 0):
            if not (more := self._socket.recv(1 << 20)):
                raise ConnectionError("closed by the router")
            reply += more
        return reply.decode()


class HttpDoor:
    MEANINGS = {"failed": FAILED, "no": ABSENT, "maybe": MAYBE, "new": NEW, "seen": SEEN,
                "stored": STORED}

    def __init__(self, address, timeout):
        self.name = f"http {address}"
        self._link = http.client.HTTPConnection(address, HTTP_PORT, timeout=timeout)

    def ask(self, verb, name, batch):
        keys = keys_of(batch, '"', '",')[:-1]
        reply = self._exchange("POST", f"{name}/{verb}", f'{{"keys": [{keys}]}}')
        answers = "".join(map(self.MEANINGS.get, reply.get("answers", [])))
        return answers or FAILED * size_of(batch), reply.get("error", {}).get("message", "")

    def command(self, method, path, **fields):
        """Returns the error, if any."""
        reply = self._exchange(method, path, json.dumps(fields) if fields else None)
        return reply.get("error", {}).get("message", "")

    def _exchange(self, method, path, body):
        try:
            self._link.request(method, f"/v1/filters/{path}", body,
                               {"Authorization": f"Bearer {TOKEN}"})
            return json.loads(self._link.getresponse().read() or "{}")
        except (OSError, http.client.HTTPException) as error:
            self._link.close()
            return {"error": {"message": str(error)}}


class SdkDoor:
    def __init__(self, build, addresses, timeout):
        self.name = f"sdk {','.join(addresses)}"
        self._relay = subprocess.Popen(
            [build / "tests/campaign/sdk_relay", str(int(timeout * 1000)),
             *(f"{address}:{RPC_PORT}" for address in addresses)],
            env=ENVIRONMENT | {"BLOOMGRID_TOKEN": TOKEN}, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, text=True)

    def ask(self, verb, name, batch):
        print(verb, name, prefix_of(batch), size_of(batch), file=self._relay.stdin, flush=True)
        line = self._relay.stdout.readline()
        assert line, f"the SDK's process has ended with status {self._relay.wait()}"
        answers, error = line.split(" ", 1)
        return answers, error.strip()


def every_door(lab):
    """Impatient ones go on asking while a router hangs, and patient ones hear its late answers."""
    routers = lab.router_addresses()
    return [
        *(kind(router, timeout) for kind in (RespDoor, HttpDoor)
          for router, timeout in [*zip(routers, (1, 20), strict=True),
                                  *zip(routers, (20, 1), strict=True)]),
        *(SdkDoor(lab.build, [router], 0.7) for router in routers),
        *(SdkDoor(lab.build, order, 20) for order in (routers, routers[::-1])),
    ]
