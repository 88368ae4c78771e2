"""What a process takes, and refuses, before it serves or sends anything."""

import subprocess
import unittest

from lab import Lab, Secrets, bloomgrid, identity

TOKEN = "0123456789abcdef"
# Reserved for documentation: a server that passes the checks fails to bind it, and opens nothing.
UNBINDABLE = "--bind=203.0.113.1"
PASSED = "cannot listen on 203.0.113.1"


class Startup(Lab):
    def setUp(self):
        super().setUp()
        self.etcd_port = self.reserve_port()

    def refused(self, cause, kind, *flags, env=None):
        if kind != "serve" and not any(flag.startswith("--etcd=") for flag in flags):
            flags = [*flags, f"--etcd=127.0.0.1:{self.etcd_port}"]
        outcome = bloomgrid(*self.command(kind, *flags), env=env)
        self.assert_fails(outcome, cause)
        self.assertNotIn(TOKEN[:15], outcome.stdout)

    def file(self, content):
        path = self.scratch / "given"
        path.write_bytes(content)
        return path

    def test_a_listener_off_loopback_needs_tokens_and_tls(self):
        tls = identity(self.secrets.pem)
        for kind, role in ("serve", "read"), ("router", "admin"), ("node", "cluster"):
            token = self.secrets.token_flags(role)
            self.refused("token: give --", kind, UNBINDABLE, "--allow-plaintext")
            self.refused("token: give --", kind, UNBINDABLE, *tls)
            self.refused("or else --allow-plaintext", kind, UNBINDABLE, *token)
            self.refused(PASSED, kind, UNBINDABLE, *token, "--allow-plaintext")
        self.refused(PASSED, "serve", UNBINDABLE, *self.secrets.token_flags("admin"), *tls)
        self.refused("the cluster's token", "node", UNBINDABLE, *self.secrets.token_flags("read"))
        self.refused("a token", "router", UNBINDABLE, *self.secrets.token_flags("cluster"))

    def test_loopback_is_judged_by_the_resolved_address(self):
        for host in "0.0.0.0", "0", "::", "", "::ffff:203.0.113.1":
            self.refused("is not a loopback address", "serve", "--bind", host)
        for host in "localhost", "127.0.0.2", "127.1":
            self.assertIn("rpc", self.serve(f"--bind={host}").ports)

    def test_nothing_leaves_the_machine_in_plaintext_unless_allowed(self):
        # 0.0.0.0 is no loopback address, yet a connection to it comes to this machine.
        server = self.serve(env={"BLOOMGRID_READ_TOKEN": TOKEN})
        login = {"BLOOMGRID_TOKEN": TOKEN}
        self.assert_fails(bloomgrid("list", server.flag("0.0.0.0"), env=login), "in plaintext")
        self.assert_succeeds(
            bloomgrid("list", server.flag("0.0.0.0"), "--allow-plaintext", env=login))
        etcd = f"--etcd=http://0.0.0.0:{self.etcd_port}"
        self.refused("needs https://", "router", etcd)
        self.refused("needs https://", "node", etcd)
        self.start("router", etcd, "--allow-plaintext").await_log("waiting for etcd")

    def test_a_token_is_the_same_however_its_file_was_saved(self):
        saved = f"\ufeff{TOKEN}\r\n\r\n#{TOKEN}-retired\r\n {TOKEN}-next ".encode()
        server = self.serve(f"--read-token-file={self.file(saved)}")
        for text in TOKEN, f"{TOKEN}\n", f"\ufeff{TOKEN}\r\n", f"{TOKEN}-next\n{TOKEN}-unknown":
            self.assert_succeeds(bloomgrid("list", server.flag(), env={"BLOOMGRID_TOKEN": text}))
            self.assert_succeeds(
                bloomgrid("list", server.flag(), f"--token-file={self.file(text.encode())}"))
        for retired in f"{TOKEN}-retired", f"#{TOKEN}-retired":
            outcome = bloomgrid("list", server.flag(), env={"BLOOMGRID_TOKEN": retired})
            self.assert_fails(outcome, "cannot log in")

    def test_unfit_tokens_are_refused(self):
        for content, cause in [
            (b"", "holds no token"),
            (b"\xef\xbb\xbf\r\n# none\n", "holds no token"),
            (TOKEN[:15].encode(), "not 16 to 256"),
            (b"x" * 257, "not 16 to 256"),
            (f"admin {TOKEN}".encode(), "no spaces"),
            (TOKEN.encode("utf-16"), "printable ASCII"),
            (self.secrets.pem.read_bytes(), "one token on each line"),
            (f"{TOKEN}\n".encode() * 4000, "is over 64"),
        ]:
            self.refused(cause, "serve", f"--admin-token-file={self.file(content)}")
        self.refused("No such file", "serve", f"--admin-token-file={self.scratch}/missing")
        self.refused("Is a directory", "serve", f"--admin-token-file={self.scratch}")
        self.refused("give a file's name", "serve", "--admin-token-file", "")
        self.refused("BLOOMGRID_ADMIN_TOKEN holds no token", "serve",
                     env={"BLOOMGRID_ADMIN_TOKEN": ""})
        self.refused("two roles", "serve",
                     env={"BLOOMGRID_READ_TOKEN": TOKEN, "BLOOMGRID_ADMIN_TOKEN": TOKEN})
        for kind in "router", "node":
            self.refused("must differ", kind,
                         env={"BLOOMGRID_READ_TOKEN": TOKEN, "BLOOMGRID_CLUSTER_TOKEN": TOKEN})

    def test_unfit_certificates_are_refused(self):
        pem, ca = self.secrets.pem, f"--tls-ca={self.secrets.ca}"
        locked = self.file(subprocess.check_output(
            ["openssl", "pkey", "-in", pem, "-aes128", "-passout", "pass:word"]))
        self.refused("go together", "serve", f"--tls-cert={pem}")
        self.refused("No such file", "serve", *identity(self.scratch / "missing"))
        self.refused("as a certificate", "serve", *identity(self.secrets.folder / "read.token"))
        self.refused("mismatch", "serve", f"--tls-cert={pem}", f"--tls-key={self.foreign.pem}")
        self.refused("unencrypted key", "serve", f"--tls-cert={pem}", f"--tls-key={locked}")
        self.refused("as a CA's certificate", "router", f"--tls-ca={locked}")
        self.refused("--tls-cert and --tls-ca together", "node", *identity(pem))
        self.refused("does not name", "node", ca, *identity(self.secrets.folder / "localhost.pem"))
        self.refused("need https://", "router", *identity(pem, "etcd"))

    def test_generated_secrets_are_private_and_are_kept(self):
        folder = self.secrets.folder
        before = {path: path.read_bytes() for path in folder.iterdir()}
        self.assertEqual([it for it in [folder, *before] if it.stat().st_mode & 0o077], [])
        Secrets(folder)
        self.assertEqual({path: path.read_bytes() for path in folder.iterdir()}, before)

    def test_a_new_ca_is_trusted_beside_the_old_and_an_expired_certificate_is_renewed(self):
        folder = self.secrets.folder
        self.secrets.expired().replace(self.secrets.pem)
        (folder / "ca.key").unlink()
        Secrets(folder)
        for host in "127.0.0.1", "localhost":
            server = self.serve(*identity(folder / f"{host}.pem"))
            self.assert_succeeds(
                bloomgrid("list", server.flag(host), f"--tls-ca={self.secrets.ca}"))


if __name__ == "__main__":
    unittest.main()
