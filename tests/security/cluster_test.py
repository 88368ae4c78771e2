"""The links within a cluster: to nodes, and to etcd."""

import json
import unittest

from lab import ROLES, Lab, bloomgrid, eventually, identity


class Etcd(Lab):
    def assert_cannot_reach(self, url, cause, *flags):
        router = self.start("router", f"--etcd={url}", *flags)
        self.assertIn(cause, router.await_log(r"waiting for etcd.*\n")[0])
        self.assertNotIn("ready:", router.log())
        router.kill()

    def test_both_ends_must_show_a_good_certificate(self):
        port = self.etcd(self.secrets.pem)
        url, ca = f"https://127.0.0.1:{port}", f"--etcd-ca={self.secrets.ca}"
        ours, expired = identity(self.secrets.pem, "etcd"), self.secrets.expired()
        self.start("router", f"--etcd={url}", ca, *ours).await_ready()

        self.assert_cannot_reach(url, "local issuer", f"--etcd-ca={self.foreign.ca}", *ours)
        self.assert_cannot_reach(url, "local issuer", *ours)
        self.assert_cannot_reach(f"https://localhost:{port}", "hostname mismatch", ca, *ours)
        stale = f"https://127.0.0.1:{self.etcd(expired)}"
        self.assert_cannot_reach(stale, "has expired", ca, *ours)
        for flags in [], identity(self.foreign.pem, "etcd"), identity(expired, "etcd"):
            self.assert_cannot_reach(url, " alert ", ca, *flags)

        self.assert_cannot_reach(f"http://127.0.0.1:{port}", "https://")
        self.assert_cannot_reach(f"https://127.0.0.1:{self.etcd()}", "not speak TLS", ca)


class Cluster(Lab):
    def setUp(self):
        super().setUp()
        secrets = self.secrets
        self.shared = [
            f"--etcd=https://127.0.0.1:{self.etcd(secrets.pem)}", f"--etcd-ca={secrets.ca}",
            *identity(secrets.pem, "etcd"), *identity(secrets.pem),
        ]
        self.trust, self.token = [f"--tls-ca={secrets.ca}"], secrets.token_flags("cluster")
        # The last is half way through a change of token, and has no read token.
        changing = {"BLOOMGRID_CLUSTER_TOKEN": f"{secrets.token('cluster')}\n{'n' * 16}"}
        flags = [*self.shared, *self.trust]
        self.nodes = [self.start("node", *flags, *self.token, *secrets.token_flags("read"))
                      for _ in range(2)] + [self.start("node", *flags, env=changing)]
        self.router = self.start_router(*self.trust, *self.token)
        for node in self.nodes:
            node.await_ready()
        self.assert_succeeds(self.run_as("admin", "cluster", "init"))
        eventually(lambda: self.run_as("read", "cluster", "status").returncode == 0)
        create = ["create", "f", "--capacity=5M", "--error-rate=1%"]
        self.assert_succeeds(self.run_as("write", *create))

    def start_router(self, *flags):
        tokens = self.secrets.token_flags(*ROLES)
        return self.start("router", *self.shared, *tokens, *flags).await_ready()

    def run_as(self, role, *command, at=None, keys=""):
        login = self.secrets.login_flags(role)
        return bloomgrid(*command, (at or self.router).flag(), *login, keys=keys)

    def test_it_keeps_every_key_through_the_loss_of_a_node(self):
        keys = [str(key) for key in range(100_000)]
        self.assert_succeeds(self.run_as("write", "add", "f", keys="\n".join(keys[:50_000])))
        self.assert_succeeds(self.run_as("admin", "cluster", "verify"))
        self.nodes[0].kill()
        self.assert_succeeds(self.run_as("write", "add", "f", keys="\n".join(keys[50_000:])))
        counts = self.run_as("read", "check", "f", "--count", "--json", keys="\n".join(keys))
        self.assertEqual(json.loads(self.assert_succeeds(counts))["maybe"], len(keys))

    def test_each_port_takes_only_its_own_kind_of_token(self):
        cluster, read = self.secrets.token("cluster"), self.secrets.token("read")
        node = self.nodes[0]
        self.assert_fails(bloomgrid("list", node.flag(), *self.trust), "a token is required")
        for role in ROLES:
            self.assert_fails(self.run_as(role, "list", at=node), "the token is not accepted")
        # Let in, it finds a Node where it wants a Router.
        for token, at in (cluster, node), ("n" * 16, self.nodes[2]):
            outcome = bloomgrid("list", at.flag(), *self.trust, env={"BLOOMGRID_TOKEN": token})
            self.assert_fails(outcome, "is another kind of server")
        self.assert_fails(self.run_as("cluster", "list"), "the token is not accepted")
        link = self.connect(self.router.ports["resp"], self.context())
        link.sendall(f"AUTH {cluster}\r\n".encode())
        self.assertRegex(link.recv(100), b"^-WRONGPASS")

        for server, token, status in [
            (self.router, cluster, 401), (node, None, 401), (node, cluster, 401), (node, read, 200),
            (self.nodes[2], None, 401), (self.nodes[2], read, 401),
        ]:
            self.assertEqual(self.https(server, token, "GET", "/metrics")[0], status)
            self.assertEqual(self.https(server, None, "GET", "/readyz")[0], 200)

    def test_a_router_with_the_wrong_credentials_gets_no_answer_and_logs_why(self):
        for flags, cause in [
            (self.trust, "a token is required"),
            (self.trust + self.foreign.token_flags("cluster"), "the token is not accepted"),
            ([f"--tls-ca={self.foreign.ca}", *self.token], "its certificate is refused"),
            (self.token, "takes only TLS"),
        ]:
            router = self.start_router(*flags)
            outcome = self.run_as("read", "check", "f", "k", "--timeout=1s", at=router)
            self.assertEqual(outcome.returncode, 1, outcome.stdout)
            self.assertNotIn("k\tno", outcome.stdout)
            router.await_log(cause)
            router.kill()


if __name__ == "__main__":
    unittest.main()
