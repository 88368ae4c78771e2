"""Bodies of lines."""

import http.client
import json
import unittest

from served import Served

ADD = "/v1/filters/f/add-lines"
CHECK = "/v1/filters/f/check-lines"
BOM = b"\xef\xbb\xbf"
# Enough that the answers are streamed, and more of them than the sockets' buffers hold.
MANY = 4_000_000


class Lines(Served):
    flags = ["--nodes=2"]

    def test_lines_are_the_keys_that_the_command_line_reads_however_they_are_cut(self):
        text = BOM + b"a\r\n b \n\n\r\n" + BOM + b"c\rd\r\r" + "é".encode()
        self.cli("add", "f", "--file=-", stdin=text)
        expected = b"maybe\nmaybe\n\n\nmaybe\nmaybe\n\nmaybe\n"
        self.assertEqual(self.call("POST", CHECK, text).body, expected)
        self.assertEqual(self.call("POST", CHECK, (bytes([it]) for it in text)).body, expected)

    def test_either_verb_gives_counts_or_answers(self):
        counts = self.call("POST", ADD, b"a\nb\n\na\n").json
        self.assertEqual(counts, {"lines": 4, "new": 2, "seen": 1, "stored": 0})
        self.assertEqual(self.call("POST", ADD + "?answers=true", b"a\nc").body, b"seen\nnew\n")
        counts = self.call("POST", CHECK + "?answers=false", b"a\nz\ny").json
        self.assertEqual(counts, {"lines": 3, "no": 2, "maybe": 1})
        self.assertEqual(self.expect(200, "POST", CHECK, b"").body, b"")

    def test_bytes_that_are_not_text_need_raw(self):
        for key in [b"\xe9", b"a\0"]:
            self.assertIn(b"line 2 ", self.expect(400, "POST", ADD, b"\n" + key).body)
            self.expect(200, "POST", ADD + "?raw=true", key)
            self.assertEqual(self.answers("check", [key.hex()], field="keys_hex"), ["maybe"])

    def test_a_line_may_be_as_long_as_a_key(self):
        longest = b"x" * 2**20
        self.assertEqual(self.call("POST", ADD, (BOM + longest + b"\r\n") * 3).json["seen"], 2)
        self.expect(400, "POST", ADD, longest + b"x\n")
        self.expect(400, "POST", ADD, longest * 20)

    def test_a_body_that_would_give_other_keys_is_refused(self):
        (self.folder / "keys").write_bytes(b"a\nb\n")
        self.assertIn(b"strips line ends", self.curl(ADD, "-d", f"@{self.folder}/keys").stdout)
        self.expect(415, "POST", ADD + "?raw=true", b"a", {"Content-Encoding": "gzip"})
        self.assertEqual(self.inserted(), 0)
        self.expect(200, "POST", ADD, b"a", {"Content-Type": "Text/Plain; charset=utf-8"})

    def test_a_body_may_pass_the_limit_of_a_request(self):
        block = (b"k" * 1023 + b"\n") * 1024
        self.assertEqual(self.call("POST", ADD, iter([block] * 70)).json["lines"], 70 * 1024)

    def test_a_client_may_send_everything_before_it_reads(self):
        self.answers("add", ["a"])
        reply = self.call("POST", CHECK, b"a\nbbbbbb\n" * MANY)
        self.assertEqual(reply.headers["Transfer-Encoding"], "chunked")
        self.assertTrue(reply.body == b"maybe\nno\n" * MANY)
        self.assertIsNotNone(self.connection.sock)

    def test_a_client_that_never_reads_is_not_read_for_ever(self):
        peer = self.raw()
        peer.sendall(f"POST {CHECK} HTTP/1.1\r\nContent-Length: {2**50}\r\n\r\n".encode())
        peer.settimeout(2)
        with self.assertRaises(TimeoutError):
            for _ in range(100):
                peer.sendall(b"a\n" * 10**6)
        self.expect(200, "GET", "/v1/filters/f/keys/a")

    def test_a_failed_add_says_how_many_lines_are_stored(self):
        self.create("g", capacity=100, expansion=0, partitions=4)
        text = b"\n" + b"".join(b"%d\n" % key for key in range(MANY // 4))
        reply = self.expect(409, "POST", "/v1/filters/g/add-lines?answers=true", text).json
        stored = reply["lines"] - 1
        self.assertGreaterEqual(stored, 100)
        self.assertEqual(reply["answers"], [""] + ["new"] * stored)
        found = self.answers("check", list(range(stored + 1)), "g")
        self.assertEqual(found, ["maybe"] * stored + ["no"])

    def test_a_failure_in_mid_stream_breaks_the_transfer(self):
        text = b"a\n" * MANY + b"\xff\n" + b"a\n" * MANY
        self.connection.request("POST", CHECK, text)
        with self.assertRaises(http.client.IncompleteRead):
            self.connection.getresponse().read()

        (self.folder / "keys").write_bytes(text)
        curl = self.curl(CHECK, "-X", "POST", "-T", self.folder / "keys")
        self.assertEqual(curl.returncode, 18)
        *answers, last = curl.stdout.splitlines()
        self.assertEqual((set(answers), len(answers)), ({b"no"}, json.loads(last)["lines"]))

    def test_the_cut_line_of_a_broken_upload_is_no_key(self):
        peer = self.raw()
        peer.sendall(f"POST {ADD} HTTP/1.1\r\nContent-Length: 9\r\n\r\na\nb".encode())
        peer.shutdown(1)
        self.assertEqual(peer.recv(100), b"")
        self.assertEqual(self.answers("add", ["b"]), ["new"])


if __name__ == "__main__":
    unittest.main()
