"""HTTP itself."""

import re
import socket
import subprocess
import time
import unittest

from served import PATIENCE, PROGRAM, Served

ADD = b"POST /v1/filters/f/add HTTP/1.1\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"


class Protocol(Served):
    def test_a_connection_outlives_errors(self):
        before = self.connection.sock
        self.expect(404, "POST", "/v1/filters/missing/add", {"keys": ["a"]})
        self.expect(400, "POST", "/v1/filters/f/add", b"{")
        self.expect(404, "GET", "/v1/other")
        self.assertIs(self.connection.sock, before)

    def test_pipelined_requests_see_the_earlier_ones(self):
        peer = self.raw()
        line = b" /v1/filters/f/keys/a HTTP/1.1\r\n\r\n"
        peer.sendall(b"GET" + line + b"PUT" + line + b"GET" + line.replace(b"1.1", b"1.0"))
        said = re.findall(rb'"answer":"(\w+)"', peer.makefile("rb").read())
        self.assertEqual(said, [b"no", b"new", b"maybe"])

    def test_head_is_get_without_the_body(self):
        for path in ["/", "/healthz", "/v1/filters/f", "/v1/filters/missing"]:
            head, get = self.call("HEAD", path), self.call("GET", path)
            self.assertEqual((head.status, head.headers.items()), (get.status, get.headers.items()))

    def test_a_body_is_asked_for_only_if_it_is_wanted(self):
        peer = self.raw()
        expecting = ADD + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n"
        peer.sendall(expecting % 12)
        self.assertEqual(peer.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
        peer.sendall(b'{"keys":[1]}')
        self.assertEqual(self.reply_on(peer).json, {"answers": ["new"]})
        peer.sendall(expecting % 2**60)
        self.assertRegex(peer.recv(100), b"^HTTP/1.1 413 ")

    def test_a_client_that_goes_on_sending_still_gets_its_refusal(self):
        self.expect(413, "POST", "/v1/filters/f/add", b" " * (2**26 + 1))
        self.expect(413, "POST", "/v1/filters/f/add", iter([b" " * 2**20] * 80))
        self.expect(400, "POST", "/v1/filters/f/clear", b"{}")

    def test_a_request_may_come_a_byte_at_a_time(self):
        peer = self.raw()
        with_trailer = b'5;x=y\r\n{"key\r\n7\r\ns":[1]}\r\n0\r\nHost: other\r\n\r\n'
        for status, chunks in [(200, with_trailer), (400, b"0\r\n\r\n")]:
            for byte in ADD + CHUNKED + chunks:
                peer.sendall(bytes([byte]))
                self.call("GET", "/healthz")  # lets the server read it alone
            self.assertEqual(self.reply_on(peer).status, status)

    def test_what_is_not_http_is_refused_and_ends_the_connection(self):
        for status, request in [
            (400, b"PING\r\n\r\n"),
            (400, ADD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n"),
            (400, ADD + b"Content-Length: 5\r\n" + CHUNKED),
            (400, ADD + b"Transfer-Encoding: gzip\r\n\r\n"),
            (400, ADD + CHUNKED + b"zz\r\n\r\n"),
            (431, ADD + b"A: b\r\n" * 3000),
            (None, ADD + CHUNKED + b"1;" + b"x" * 17_000),  # newer Beast has a limit of its own
        ]:
            peer = self.raw()
            peer.sendall(request)
            reply = self.reply_on(peer)
            self.assertIn(reply.status, [status] if status else [400, 431])
            self.assertEqual(reply.json["error"]["code"], "invalid")
            self.assertEqual(reply.headers["Connection"], "close")

    def reserve_port(self):
        """Nothing listens on it, and only a server that asks for it by number can."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def test_a_process_that_waits_for_etcd_is_alive_but_not_ready(self):
        etcd = f"--etcd=http://127.0.0.1:{self.reserve_port()}"
        for role in [["node", f"--data={self.folder}/node"], ["router", "--resp-port=0"]]:
            self.connection.close()
            self.connection.port = self.port = self.reserve_port()
            command = [PROGRAM, *role, etcd, "--rpc-port=0", f"--http-port={self.port}"]
            process = self.enterContext(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            self.addCleanup(process.kill)
            deadline = time.monotonic() + PATIENCE
            while self.curl("/healthz").stdout != b"alive\n":
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.02)
            self.expect(200, "GET", "/metrics")
            self.expect(503, "GET", "/readyz")
            self.assertIn("Retry-After", self.expect(503, "GET", "/v1/filters").headers)


if __name__ == "__main__":
    unittest.main()
