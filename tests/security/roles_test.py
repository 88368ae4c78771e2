"""Every operation on every door, with every kind of token. cluster_test.py has the nodes' port."""

import re
import unittest

import redis
import yaml
from lab import ROLES, ROOT, Lab, bloomgrid, identity

ALLOWED, UNAUTHENTICATED, FORBIDDEN = "allowed", "unauthenticated", "forbidden"

EXPORT = ROOT / "tests/fixtures/format-1/backup/2-grown.bloom"

COMMANDS = {
    "read": ["check f k", "info f", "list", "cluster status", "overlap f f",
             "export f /dev/null"],
    "write": ["create g --capacity 100 --error-rate 1%", "add f new", "dedupe f", "copy f g",
              "merge g f f", f"import g {EXPORT}"],
    "admin": [
        "clear f -y", "drop f -y", "rename f g -y", "expire f 1h -y", "cluster init",
        "cluster rebalance --dry-run", "cluster rebalance --cancel", "cluster drain x -y",
        "cluster weight x 2 -y", "cluster remove x -y", "cluster verify", "cluster recover -y",
        "copy f g --replace", f"import f {EXPORT} --replace",
    ],
}

RESP = {
    "read": [
        "PING", "ECHO x", "CLIENT GETNAME", "SELECT 0", "INFO", "CONFIG GET save", "MULTI", "EXEC",
        "DISCARD", "WATCH f", "BF.EXISTS f k", "BF.MEXISTS f k", "BF.CARD f", "BF.INFO f",
        "BF.DEBUG f", "BF.SCANDUMP f 0", "EXISTS f", "KEYS *", "SCAN 0", "DBSIZE", "TYPE f",
        "MEMORY USAGE f", "TTL f", "PTTL f", "BF.OVERLAP f f",
    ],
    "write": [
        "BF.ADD f new", "BF.MADD g new", "BF.RESERVE g 0.01 100", "BF.INSERT f ITEMS new",
        "BF.LOADCHUNK g 1 x", "COPY f g", "BF.MERGE g 1 f",
    ],
    "admin": [
        "DEL f", "UNLINK f", "FLUSHDB", "FLUSHALL", "RENAME f g", "RENAMENX f g", "EXPIRE f 3600",
        "PEXPIRE f 3600000", "PERSIST f", "COPY f g REPLACE", "BF.MERGE g 1 f REPLACE",
    ],
}

BATCH = '{"keys": ["new"]}'
HTTP = {
    "read": [
        "GET /v1/filters", "GET /v1/filters/f", "HEAD /v1/filters/f", "GET /v1/filters/f/keys/k",
        f"POST /v1/filters/f/check {BATCH}", "POST /v1/filters/f/check-lines k", "GET /v1/cluster",
        "GET /metrics", "GET /v1/filters/f/overlap/f",
    ],
    "write": [
        'PUT /v1/filters/g {"capacity": 100, "error_rate": 0.01}', "PUT /v1/filters/f/keys/new",
        f"POST /v1/filters/f/add {BATCH}", "POST /v1/filters/f/add-lines new",
        'POST /v1/filters/g/merge {"sources": ["f"]}',
    ],
    "admin": [
        "DELETE /v1/filters/f", "POST /v1/filters/f/clear", 'POST /v1/filters/f/rename {"to": "g"}',
        'PUT /v1/filters/f/expiry {"expires_in_millis": 3600000}', "DELETE /v1/filters/f/expiry",
        'POST /v1/filters/g/merge {"sources": ["f"], "replace": true}',
    ],
}
HTTP_OPEN = ["GET /", "GET /healthz", "GET /readyz"]


def every(operations):
    return [operation for group in operations.values() for operation in group]


class Roles(Lab):
    def setUp(self):
        super().setUp()
        self.server = self.serve(*identity(self.secrets.pem), *self.secrets.token_flags(*ROLES))
        self.admin = self.enterContext(self.redis(self.secrets.token("admin")))

    def redis(self, token=None):
        return redis.Redis("127.0.0.1", self.server.ports["resp"], password=token, ssl=True,
                           ssl_ca_certs=self.secrets.ca)

    def reset(self):
        self.admin.flushall()
        self.admin.execute_command("BF.ADD", "f", "k")
        self.admin.expire("f", 10**6)

    def assert_untouched(self):
        self.assertEqual(self.admin.keys(), [b"f"])
        self.assertEqual(self.admin.execute_command("BF.MEXISTS", "f", "k", "new"), [1, 0])
        self.assertGreater(self.admin.ttl("f"), 10**5)

    def check_door(self, operations, attempt):
        strangers = [None, self.foreign.token("admin"), self.secrets.token("admin")[:-1]]
        for needed, group in operations.items():
            rank = ROLES.index(needed)
            for operation in group:
                with self.subTest(operation):
                    self.reset()
                    for token in strangers:
                        self.assertEqual(attempt(token, operation), UNAUTHENTICATED)
                    for role in ROLES[:rank]:
                        self.assertEqual(attempt(self.secrets.token(role), operation), FORBIDDEN)
                    self.assert_untouched()
                    for role in ROLES[rank:]:
                        self.assertEqual(attempt(self.secrets.token(role), operation), ALLOWED)

    def test_rpc(self):
        def attempt(token, command):
            outcome = bloomgrid(*command.split(), self.server.flag(), f"--tls-ca={self.secrets.ca}",
                                env={"BLOOMGRID_TOKEN": token or ""}, keys="new\n")
            self.assert_no_token(outcome.stdout)
            self.assertNotEqual(outcome.returncode, 2, outcome.stdout)
            if "cannot log in" in outcome.stdout:
                verdict = UNAUTHENTICATED
            elif " role, and the token has " in outcome.stdout:
                verdict = FORBIDDEN
            else:
                return ALLOWED
            self.assertEqual(outcome.returncode, 1, outcome.stdout)
            return verdict

        self.check_door(COMMANDS, attempt)

    def test_resp(self):
        context = self.context()

        def attempt(token, command):
            with self.connect(self.server.ports["resp"], context) as link:
                link.sendall(f"AUTH {token or 'none'}\r\n{command}\r\n".encode())
                with link.makefile(errors="replace") as replies:
                    login, reply = replies.readline(), replies.readline()
            self.assert_no_token(login + reply)
            self.assertNotIn("unknown command", reply)
            self.assertEqual(login.startswith("-WRONGPASS"), reply.startswith("-NOAUTH"))
            return {"-NOAUTH": UNAUTHENTICATED, "-NOPERM": FORBIDDEN}.get(reply[:7], ALLOWED)

        self.check_door(RESP, attempt)
        with self.redis() as stranger, self.assertRaises(redis.AuthenticationError):
            stranger.dbsize()

    def test_a_transaction_gives_no_more_rights(self):
        self.reset()
        with self.redis(self.secrets.token("write")) as writer, self.assertRaises(redis.RedisError):
            writer.pipeline().execute_command("BF.ADD", "f", "new").delete("f").execute()
        self.assert_untouched()

    def test_http(self):
        def attempt(token, request):
            status, body = self.https(self.server, token, *request.split(" ", 2))
            self.assertIn(status, [200, 201, 204, 401, 403, 409], body)
            return {401: UNAUTHENTICATED, 403: FORBIDDEN}.get(status, ALLOWED)

        self.check_door(HTTP, attempt)
        for request in HTTP_OPEN:
            self.assertEqual(attempt(None, request), ALLOWED)


class Coverage(unittest.TestCase):
    def test_every_resp_command_is_in_the_matrix(self):
        tables = "".join(path.read_text() for path in ROOT.glob("router/resp/*_commands.cc"))
        self.assertEqual(set(re.findall(r'\{"([a-z.]+)",\s+Role::k(?!None)', tables)),
                         {command.split()[0].lower() for command in every(RESP)})

    def test_every_http_operation_is_in_the_matrix(self):
        tried = [" ".join(request.split()[:2]) for request in every(HTTP) + HTTP_OPEN]
        api = yaml.safe_load((ROOT / "schema/openapi.yaml").read_text())
        for path, item in api["paths"].items():
            for method in item.keys() & {"get", "put", "post", "delete"}:
                pattern = f"{method.upper()} {re.sub(r'{[a-z]+}', '[a-z]+', path)}"
                self.assertTrue(any(re.fullmatch(pattern, it) for it in tried), pattern)


if __name__ == "__main__":
    unittest.main()
