"""Who may do what: web pages where there are no tokens, and roles where there are."""

import unittest

from served import Served, example, operations, target


class WithoutTokens(Served):
    def test_a_foreign_page_reaches_no_data(self):
        hosts = ["example.org", "localhost.example.org", "127.0.0.1.example.org", "0.0.0.0", ""]
        origins = ["null", "http://example.org", "http://127.0.0.1:1", "http://127.0.0.1"]
        foreign = [{"Host": it} for it in hosts] + [{"Origin": it} for it in origins]
        foreign += [{"Sec-Fetch-Site": it} for it in ["cross-site", "same-site"]]
        for headers in foreign:
            for method, path, operation in operations():
                status = 200 if operation["x-role"] == "none" else 403
                self.expect(status, method, target(path), example(operation), headers)
        self.assertEqual(self.inserted(), 0)

    def test_its_own_page_and_the_address_bar_do(self):
        for host in ["localhost", "LOCALHOST:80", "127.0.0.2:7480", "[::1]:7480"]:
            own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
            self.expect(200, "POST", "/v1/filters/f/check", {"keys": []}, own)
        self.expect(200, "GET", "/v1/filters", headers={"Sec-Fetch-Site": "none"})

    def test_no_reply_may_be_shared_cached_sniffed_or_framed(self):
        for path in ["/", "/v1/filters", "/other"]:
            headers = self.call("GET", path).headers
            self.assertEqual(headers["Cache-Control"], "no-store")
            self.assertEqual(headers["X-Content-Type-Options"], "nosniff")
            self.assertRegex(
                headers["Content-Security-Policy"], "default-src 'self';.*frame-ancestors 'none'"
            )
            self.assertNotIn("Access-Control-Allow-Origin", headers)


ROLES = ["none", "read", "write", "admin"]
TOKENS = {role: f"the-{role}-token-0123456789abcdef" for role in ROLES}


def bearer(role):
    return {"Authorization": f"Bearer {TOKENS[role]}"}


class WithTokens(Served):
    environment = {f"BLOOMGRID_{role.upper()}_TOKEN": TOKENS[role] for role in ROLES[1:]}
    headers = bearer("admin")

    def test_each_operation_takes_its_documented_role(self):
        for method, path, operation in operations():
            for role, headers in [("none", {})] + [(it, bearer(it)) for it in ROLES]:
                with self.subTest(operation["operationId"], role=role):
                    reply = self.call(method, target(path), example(operation), headers)
                    if ROLES.index(role) >= ROLES.index(operation["x-role"]):
                        self.assertNotIn(reply.status, [401, 403])
                    else:
                        self.assertEqual(reply.status, 401 if role == "none" else 403)

    def test_the_page_needs_no_token_and_a_token_needs_no_host(self):
        self.expect(200, "GET", "/", headers={})
        headers = {"Host": "example.org", "Authorization": f"bearer  {TOKENS['read']}"}
        self.expect(200, "GET", "/v1/filters", headers=headers)

    def test_a_refusal_does_not_wait_for_the_body(self):
        peer = self.raw()
        peer.sendall(b"POST /v1/filters/f/add HTTP/1.1\r\nContent-Length: 100\r\n\r\n")
        reply = self.reply_on(peer)
        self.assertEqual((reply.status, reply.headers["WWW-Authenticate"]), (401, "Bearer"))

    def test_keys_and_tokens_are_not_logged(self):
        for role in ROLES:
            self.call("PUT", "/v1/filters/f/keys/private", headers=bearer(role))
        self.assertNotRegex(self.log.read_text(), "private|0123456789abcdef")


if __name__ == "__main__":
    unittest.main()
