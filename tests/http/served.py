"""A real server, and a stock client that holds every reply against the OpenAPI file."""

import http.client
import json
import os
import pathlib
import re
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.parse

import jsonschema
import yaml

PROGRAM = os.environ["BLOOMGRID_PROGRAM"]
SPEC = yaml.safe_load((pathlib.Path(__file__).parents[2] / "schema/openapi.yaml").read_bytes())
PATIENCE = 120


def resolved(node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return SPEC["components"][section][name]


def validate(value, schema):
    jsonschema.Draft202012Validator({**schema, "components": SPEC["components"]}).validate(value)


def escaped(name):
    return urllib.parse.quote(name, safe="")


def operations():
    for path, item in SPEC["paths"].items():
        for method, operation in item.items():
            if method != "parameters":
                yield method.upper(), path, operation


def example(operation):
    """Its body, checked against its schema; or None."""
    for media in resolved(operation.get("requestBody", {})).get("content", {}).values():
        validate(media["example"], media["schema"])
        return media["example"]
    return None


def target(path, name="f"):
    return path.format(name=name, key="k", other=name)


class Reply:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()
        self.media_type = response.headers.get_content_type()
        is_json = self.body and self.media_type == "application/json"
        self.json = json.loads(self.body.decode()) if is_json else None

    def hold_against(self, responses):
        listed = str(self.status) in responses
        assert listed or self.status not in range(200, 400), f"{self.status} is not documented"
        content = resolved(responses[str(self.status) if listed else "default"]).get("content")
        if content is None:
            assert not self.body
        elif len(self.body) < 100_000:  # jsonschema takes seconds for a megabyte
            value = self.body.decode() if self.json is None else self.json
            validate(value, content[self.media_type]["schema"])


class Served(unittest.TestCase):
    """The tests of a class share a server. Each has a connection and an empty filter "f"."""

    environment = {}
    flags = []
    headers = {}

    @classmethod
    def setUpClass(cls):
        cls.folder = pathlib.Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.log = cls.folder / "log"
        ports = ["--rpc-port=0", "--resp-port=0", "--http-port=0"]
        with cls.log.open("w") as log:
            server = subprocess.Popen(
                [PROGRAM, "serve", f"--data={cls.folder}/data", "--threads=2", *ports, *cls.flags],
                stderr=log,
                env={**os.environ, **cls.environment},
            )
        cls.addClassCleanup(cls.stop, server)
        deadline = time.monotonic() + PATIENCE
        while not (ready := re.search(r"ready: rpc (\S+),.* http \S+:(\d+)", cls.log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, cls.log.read_text()
            time.sleep(0.02)
        cls.rpc_address, cls.port = ready[1], int(ready[2])

    @classmethod
    def stop(cls, server):
        server.terminate()
        assert server.wait(PATIENCE) == 0, cls.log.read_text()

    def setUp(self):
        self.connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        self.addCleanup(self.connection.close)
        for info in self.call("GET", "/v1/filters").json:
            name = bytes.fromhex(info["name_hex"]) if "name_hex" in info else info["name"]
            self.expect(204, "DELETE", f"/v1/filters/{escaped(name)}")
        self.create("f")

    def call(self, method, target, body=None, headers=None):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        self.connection.request(method, target, body, self.headers if headers is None else headers)
        reply = Reply(self.connection.getresponse())
        path = target.partition("?")[0]
        for documented, pattern, operation in operations():
            if documented == method and re.fullmatch(re.sub("{.*?}", "[^/]*", pattern), path):
                reply.hold_against(operation["responses"])
        if reply.status >= 400 and method != "HEAD":
            reply.hold_against({"default": SPEC["components"]["responses"]["Error"]})
        return reply

    def expect(self, status, *request, **options):
        reply = self.call(*request, **options)
        self.assertEqual(reply.status, status, reply.body[:300])
        return reply

    def create(self, name, **fields):
        spec = {"capacity": 1000, "error_rate": 1e-9, **fields}
        return self.expect(201, "PUT", f"/v1/filters/{escaped(name)}", spec).json

    def answers(self, verb, keys, name="f", field="keys"):
        target = f"/v1/filters/{escaped(name)}/{verb}"
        return self.expect(200, "POST", target, {field: keys}).json["answers"]

    def inserted(self):
        return self.expect(200, "GET", "/v1/filters/f").json["inserted"]

    def cli(self, *words, stdin=b""):
        command = [PROGRAM, *words, "--server", self.rpc_address]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout

    def curl(self, path, *flags):
        command = ["curl", "-q", "-s", "--noproxy", "*", f"http://127.0.0.1:{self.port}{path}"]
        return subprocess.run([*command, *flags], capture_output=True, check=False)

    def raw(self):
        peer = self.enterContext(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return peer

    @staticmethod
    def reply_on(peer):
        response = http.client.HTTPResponse(peer)
        response.begin()
        return Reply(response)
