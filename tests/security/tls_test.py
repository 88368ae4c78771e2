"""Whom a client trusts, and how a TLS port treats its clients."""

import json
import random
import ssl
import unittest
import warnings

from lab import Lab, bloomgrid, identity


class Certificates(Lab):
    def list(self, server, host="127.0.0.1"):
        return bloomgrid("list", server.flag(host), env={"BLOOMGRID_TLS_CA": str(self.secrets.ca)})

    def test_it_must_name_the_host_that_was_dialled(self):
        by_address, by_name, other = (
            self.serve(*identity(self.secrets.folder / f"{host}.pem"))
            for host in ("127.0.0.1", "localhost", "other.test"))
        self.assert_succeeds(self.list(by_address))
        self.assert_succeeds(self.list(by_name, "localhost"))
        for server in by_name, other:
            self.assert_fails(self.list(server), "IP address mismatch")
        for server in by_address, other:
            self.assert_fails(self.list(server, "localhost"), "hostname mismatch")

    def test_it_must_come_from_a_trusted_ca(self):
        server = self.serve(*identity(self.foreign.pem))
        self.assert_fails(self.list(server), "unable to get local issuer")
        self.assert_fails(bloomgrid("list", server.flag(), "--tls"), "unable to get local issuer")
        system = {"SSL_CERT_FILE": str(self.foreign.ca)}
        self.assert_succeeds(bloomgrid("list", server.flag(), "--tls", env=system))
        outcome = bloomgrid("list", server.flag(), f"--tls-ca={self.secrets.ca}", env=system)
        self.assert_fails(outcome, "unable to get local issuer")

    def test_it_must_not_have_expired(self):
        server = self.serve(*identity(self.secrets.expired()))
        self.assert_fails(self.list(server), "certificate has expired")
        self.assertIn("has expired", server.log())

    def test_a_tls_client_at_a_plaintext_port_is_told_so(self):
        self.assert_fails(self.list(self.serve()), "not speak TLS")

    def test_a_client_at_a_full_port_is_told_so(self):
        server = self.serve(*identity(self.secrets.pem), "--max-connections=1")
        self.connect(server.ports["rpc"], self.context())
        self.assert_fails(self.list(server), "it may be full: ")
        server.await_log("the port is full")


class Port(Lab):
    def setUp(self):
        super().setUp()
        self.server = self.serve(*identity(self.secrets.pem), "--nodes=2")
        self.resp = self.server.ports["resp"]

    def test_a_plaintext_client_is_told_so_in_its_own_protocol(self):
        self.assert_fails(bloomgrid("list", self.server.flag()), "takes only TLS")
        for door, request, reply in [
            ("resp", b"*1\r\n$4\r\nPING\r\n", rb"^-ERR .*only TLS\r\n$"),
            ("http", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", rb"(?s)^HTTP/1.1 400 .*https://"),
        ]:
            link = self.connect(self.server.ports[door])
            link.sendall(request)
            self.assertRegex(link.recv(1000), reply)

    def test_versions_from_1_2_on_are_spoken_and_end_cleanly(self):
        context = self.context()
        for version in ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2:
            context.maximum_version = version
            link = self.connect(self.resp, context)
            link.sendall(b"PING\r\nQUIT\r\n")
            with link.makefile("rb") as replies:
                self.assertEqual(replies.read(), b"+PONG\r\n+OK\r\n")
        context.set_ciphers("ALL:@SECLEVEL=0")
        with warnings.catch_warnings(action="ignore"):
            context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
        with self.assertRaisesRegex(ssl.SSLError, "ALERT_PROTOCOL_VERSION"):
            self.connect(self.resp, context)

    def test_bytes_of_any_number_pass_both_ways(self):
        link = self.connect(self.resp, self.context())
        with link.makefile("rb") as replies:
            for size in 0, 1, 2047, 16384, 16385, 65536, 1_000_000, 3:
                bulk = b"$%d\r\n%s\r\n" % (size, random.Random(size).randbytes(size))
                link.sendall(b"*2\r\n$4\r\nECHO\r\n" + bulk)
                self.assertEqual(replies.read(len(bulk)), bulk)

    def test_many_keys_pass_through_the_sdk(self):
        flags = [self.server.flag(), f"--tls-ca={self.secrets.ca}", "--json"]
        keys = "\n".join(map(str, range(300_000)))
        self.assert_succeeds(bloomgrid("create", "f", "--capacity=1M", "--error-rate=1%", *flags))
        self.assert_succeeds(bloomgrid("add", "f", *flags, keys=keys))
        counts = self.assert_succeeds(bloomgrid("check", "f", "--count", *flags, keys=keys))
        self.assertEqual(json.loads(counts)["maybe"], 300_000)

    def test_a_broken_or_unfinished_handshake_is_dropped_and_others_are_served(self):
        silent, stalled, garbled = (self.connect(self.resp) for _ in range(3))
        stalled.sendall(b"\x16\x03\x01\x02\x00")
        garbled.sendall(b"\x16\x03\x01\x00\x04junk")
        sound = self.connect(self.resp, self.context())
        self.assertEqual(garbled.recv(1), b"\x15")  # an alert
        self.assertEqual((silent.recv(1), stalled.recv(1)), (b"", b""))
        sound.sendall(b"PING\r\n")
        self.assertEqual(sound.recv(100), b"+PONG\r\n")


class Bench(Lab):
    def test_every_door_takes_a_token_and_tls(self):
        server = self.serve(*identity(self.secrets.pem), *self.secrets.token_flags("admin"))
        bench = ["bench", "--capacity=400k", "--batch=20000", server.flag()]
        resp, http = (f"--{door}=127.0.0.1:{server.ports[door]}" for door in ("resp", "http"))
        for door in [], ["--coroutines"], [resp], [http]:
            report = self.assert_succeeds(
                bloomgrid(*bench, *door, *self.secrets.login_flags("admin")))
            self.assertIn("No added key was reported absent", report)
            self.assert_fails(
                bloomgrid(*bench, *door, *self.foreign.login_flags("admin")), "local issuer")


if __name__ == "__main__":
    unittest.main()
