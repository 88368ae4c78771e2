"""The OpenAPI file against the server. Served.call() checks each reply's status and body."""

import pathlib
import re
import unittest

from served import SPEC, Served, example, operations, resolved, target

METHODS = {"GET", "HEAD", "PUT", "POST", "DELETE", "PATCH", "OPTIONS"}


class OpenApi(Served):
    def test_every_documented_status_can_be_had(self):
        self.create("monday")
        self.create("full", capacity=1, expansion=0)
        self.expect(409, "POST", "/v1/filters/full/add", {"keys": list(range(500))})
        for method, path, operation in operations():
            with self.subTest(operation["operationId"]):
                statuses = set()
                for name in ["f", "missing", "full"][: 3 if "409" in operation["responses"] else 2]:
                    self.call("PUT", "/v1/filters/f", {"capacity": 1000, "error_rate": 0.01})
                    reply = self.call(method, target(path, name), example(operation))
                    statuses.add(str(reply.status))
                    self.call("DELETE", "/v1/filters/missing")
                self.assertEqual(statuses, operation["responses"].keys() - {"default"})

    def test_other_methods_are_refused_with_those_that_are_allowed(self):
        for path, item in SPEC["paths"].items():
            allowed = {it.upper() for it in item} & METHODS | ({"HEAD"} if "get" in item else set())
            for method in METHODS - allowed:
                reply = self.expect(405, method, target(path))
                self.assertEqual(set(reply.headers["Allow"].split(", ")), allowed)

    def test_only_documented_parameters_are_taken(self):
        for method, path, operation in operations():
            if operation["x-role"] == "none":
                continue
            known = {resolved(it)["name"] for it in operation.get("parameters", [])}
            for name in ["answers", "raw", "estimates", "other"]:
                reply = self.call(method, f"{target(path)}?{name}=true", example(operation))
                self.assertEqual(reply.status == 400, name not in known, (path, name))

    def test_every_route_is_documented(self):
        source = (pathlib.Path(__file__).parents[2] / "router/http/api.cc").read_text()
        routes = set(re.findall(r'\{"([A-Z]+)",\s+"(/\S+)",', source))
        documented = {(method, re.sub("{.*?}", "*", path)) for method, path, _ in operations()}
        self.assertEqual(routes, {(it, path[3:]) for it, path in documented if path[:3] == "/v1"})
        for path in ["/v1", "/v1/", "/v2/filters", "/v1/filters%2F*", "/v1/filters/f/keys"]:
            self.expect(404, "GET", path)


if __name__ == "__main__":
    unittest.main()
