"""Adds and lookups of whole batches over RESP, HTTP and the SDK. A door is for one thread.

A batch is a number, from which its keys follow. `ask` returns a digit for each key, as in
<bloomgrid/answer.h>, and the error if any key failed.
"""

import http.client
import itertools
import json
import socket
import subprocess

from history import ABSENT, FAILED, MAYBE, NEW, SEEN, STORED
from lab import ENVIRONMENT, HTTP_PORT, RESP_PORT, RPC_PORT, TOKEN

BATCH_SIZES = (1, 10, 100, 1000, 2000, 4000, 4000)
MOST_PIPELINED = 100  # over RESP, a batch up to this size is a command for each key
SUFFIXES = [f"{index:04}" for index in range(max(BATCH_SIZES))]


def size_of(batch):
    return BATCH_SIZES[batch % len(BATCH_SIZES)]


def prefix_of(batch):
    return f"{batch:08}"


def keys_of(batch, before, after):
    """Each key between the two texts. Joining does it without a Python step for each."""
    start = before + prefix_of(batch)
    return start + (after + start).join(SUFFIXES[:size_of(batch)]) + after


def command_head(words, key_count):
    bulks = "".join(f"${len(str(word))}\r\n{word}\r\n" for word in words)
    return f"*{len(words) + key_count}\r\n{bulks}"


class RespDoor:
    def __init__(self, address, timeout, lasting=()):
        """BF.ADD and BF.MADD would make a missing filter, so they go only to `lasting` ones."""
        self.name = f"resp {address}"
        self._address, self._timeout, self._lasting = address, timeout, lasting
        self._socket = None

    def ask(self, verb, name, batch):
        size = size_of(batch)
        words = ["BF.MADD" if verb == "add" else "BF.MEXISTS", name]
        if verb == "add" and name not in self._lasting:
            words = ["BF.INSERT", name, "NOCREATE", "ITEMS"]
        if size <= MOST_PIPELINED and len(words) == 2:
            single = command_head([words[0].replace(".M", "."), name], 1)
            lines = self._exchange(keys_of(batch, f"{single}$12\r\n", "\r\n"), replies=size)
        else:
            lines = self._exchange(command_head(words, size) + keys_of(batch, "$12\r\n", "\r\n"),
                                   in_array=size)
            lines = lines[1:] or lines * size  # one error is about every key
        zero, one = (SEEN, NEW) if verb == "add" else (ABSENT, MAYBE)
        meanings = {line: STORED if "stored, but" in line else FAILED for line in set(lines)}
        meanings |= {":0": zero, ":1": one}
        error = next((line for line in meanings if line.startswith("-")), "")
        return "".join(map(meanings.get, lines)), error

    def command(self, *words):
        """Returns the error, if any."""
        [reply] = self._exchange(command_head(words, 0))
        return reply if reply.startswith("-") else ""

    def _exchange(self, request, replies=1, in_array=0):
        try:
            if not self._socket:
                self._socket = socket.create_connection((self._address, RESP_PORT), self._timeout)
                self._socket.sendall(command_head(["AUTH", TOKEN], 0).encode())
                self._read_lines(1, 0)
            self._socket.sendall(request.encode())
            return self._read_lines(replies, in_array)
        except OSError as error:
            if self._socket:
                self._socket.close()
            self._socket = None
            return [f"-{error}"] * replies

    def _read_lines(self, replies, in_array):
        text = b""
        while text.count(b"\n") < replies + (in_array if text.startswith(b"*") else 0):
            if not (more := self._socket.recv(1 << 20)):
                raise ConnectionError("closed by the router")
            text += more
        return text.decode().splitlines()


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


def every_door(lab, lasting):
    """Impatient ones go on asking while a router hangs, and patient ones hear its late answers."""
    routers = lab.router_addresses()
    ways = list(itertools.product(routers, (1, 20)))
    return [
        *(RespDoor(router, timeout, lasting) for router, timeout in ways),
        *(HttpDoor(router, timeout) for router, timeout in ways),
        *(SdkDoor(lab.build, [router], 0.7) for router in routers),
        *(SdkDoor(lab.build, order, 20) for order in (routers, routers[::-1])),
    ]
