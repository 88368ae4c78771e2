"""Fresh secrets, and real servers on loopback that use them."""

import http.client
import os
import re
import socket
import ssl
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ["BLOOMGRID_BINARY"]
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("BLOOMGRID_", "ETCD"))}
PATIENCE = 120  # seconds; only a hang reaches it
ROLES = ["read", "write", "admin"]
PORTS = ["--rpc-port=0", "--http-port=0", "--threads=2"]


def bloomgrid(*arguments, env=None, keys=""):
    """Runs a command to its end. Its stdout has its stderr too."""
    return subprocess.run(
        [BINARY, *arguments], input=keys, env=ENVIRONMENT | (env or {}), text=True, check=False,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE,
    )


def eventually(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up: {describe()}"
        time.sleep(0.05)
    return value


class Secrets:
    """A folder made by cluster/deploy/secrets."""

    def __init__(self, folder):
        self.folder = folder
        subprocess.run(
            [ROOT / "cluster/deploy/secrets", folder, "127.0.0.1", "localhost", "other.test"],
            check=True, stdout=subprocess.DEVNULL,
        )
        self.ca = folder / "ca.crt"
        self.pem = folder / "127.0.0.1.pem"

    def token(self, role):
        return (self.folder / f"{role}.token").read_text().strip()

    def token_flags(self, *roles):
        return [f"--{role}-token-file={self.folder}/{role}.token" for role in roles]

    def login_flags(self, role):
        return [f"--tls-ca={self.ca}", f"--token-file={self.folder}/{role}.token"]

    def expired(self):
        """A certificate for 127.0.0.1 whose only fault is its dates."""
        request = subprocess.check_output(
            ["openssl", "req", "-new", "-key", self.pem, "-subj", "/O=Expired",
             "-addext", "subjectAltName=IP:127.0.0.1"])
        certificate = subprocess.run(
            ["openssl", "x509", "-req", "-copy_extensions", "copy", "-days", "-1",
             "-CA", self.ca, "-CAkey", self.folder / "ca.key"],
            input=request, capture_output=True, check=True).stdout
        key = subprocess.check_output(["openssl", "pkey", "-in", self.pem])
        path = self.folder / "expired.pem"
        path.write_bytes(certificate + key)
        return path


def identity(pem, prefix="tls"):
    return [f"--{prefix}-cert={pem}", f"--{prefix}-key={pem}"]


class Daemon:
    def __init__(self, argv, log, env):
        self.log_file = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *argv], env=ENVIRONMENT | (env or {}),
                stdin=subprocess.DEVNULL, stdout=output, stderr=output,
            )
        self.ports = {}

    def log(self):
        return self.log_file.read_text(errors="replace")

    def await_log(self, pattern):
        def found():
            assert self.process.poll() is None, self.log()
            return re.search(pattern, self.log())

        return eventually(found, self.log)

    def await_ready(self):
        line = self.await_log(r"ready: .*\n")[0]
        self.ports = {door: int(port) for door, port in re.findall(r"(\w+) \S+:(\d+)", line)}
        return self

    def flag(self, host="127.0.0.1", door="rpc"):
        return f"--server={host}:{self.ports[door]}"

    def kill(self):
        self.process.kill()
        self.process.wait()


class Lab(unittest.TestCase):
    """After each test, no server's log may show a token."""

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="bloomgrid-")))
        self.secrets = Secrets(self.scratch / "ours")
        self.foreign = Secrets(self.scratch / "foreign")
        self.daemons = []

    def tearDown(self):
        for daemon in self.daemons:
            self.assert_no_token(daemon.log())

    def assert_no_token(self, text):
        for secrets in self.secrets, self.foreign:
            for role in [*ROLES, "cluster"]:
                self.assertNotIn(secrets.token(role)[:16], text)

    def assert_succeeds(self, outcome):
        self.assertEqual(outcome.returncode, 0, outcome.stdout)
        return outcome.stdout

    def assert_fails(self, outcome, cause):
        self.assertNotEqual(outcome.returncode, 0, outcome.stdout)
        self.assertIn(cause, outcome.stdout)
        self.assert_no_token(outcome.stdout)

    def launch(self, *argv, env=None):
        daemon = Daemon(argv, self.scratch / f"{len(self.daemons)}.log", env)
        self.daemons.append(daemon)
        self.addCleanup(daemon.kill)
        return daemon

    def data(self):
        return tempfile.mkdtemp(dir=self.scratch)

    def command(self, kind, *flags):
        storage = [] if kind == "router" else [f"--data={self.data()}", "--max-memory=256MiB"]
        return [kind, *PORTS, *storage, *([] if kind == "node" else ["--resp-port=0"]), *flags]

    def start(self, kind, *flags, env=None):
        return self.launch(BINARY, *self.command(kind, *flags), env=env)

    def serve(self, *flags, env=None):
        return self.start("serve", *flags, env=env).await_ready()

    def reserve_port(self):
        """Only a listener that sets SO_REUSEADDR can take it, so no chance connection does."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def etcd(self, pem=None):
        """Its client port. With a certificate, it takes only clients who have one of our CA's."""
        port, peer = self.reserve_port(), f"http://127.0.0.1:{self.reserve_port()}"
        url = f"{'https' if pem else 'http'}://127.0.0.1:{port}"
        tls = [f"--cert-file={pem}", f"--key-file={pem}", "--client-cert-auth",
               f"--trusted-ca-file={self.secrets.ca}"]
        self.launch(
            "etcd", f"--data-dir={self.data()}", f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}", f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}",
            *(tls if pem else []),
        ).await_log("ready to serve client requests")
        return port

    def context(self):
        return ssl.create_default_context(cafile=self.secrets.ca)

    def connect(self, port, context=None):
        plain = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.addCleanup(plain.close)
        if not context:
            return plain
        return self.enterContext(
            context.wrap_socket(plain, server_hostname="127.0.0.1", suppress_ragged_eofs=False))

    def https(self, server, token, method, path, body=None):
        """The status and the body."""
        link = http.client.HTTPSConnection(
            "127.0.0.1", server.ports["http"], timeout=PATIENCE, context=self.context())
        link.request(method, path, body, {"Authorization": f"Bearer {token}"} if token else {})
        reply = link.getresponse()
        text = reply.read().decode()
        link.close()
        self.assert_no_token(text)
        return reply.status, text
