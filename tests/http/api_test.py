"""Filters, single keys and JSON batches."""

import json
import subprocess
import unittest

from served import PROGRAM, Served, escaped

HOSTILE = [b"<script>", b"\"'", b"a\r\nb: c", b"a/b", b"a/clear", b"\0", b"\xff\xfe", b"a+b c"]
HOSTILE += [b"%41", b"?#", b".", b"..", b"*", "é😀".encode(), b"\xfe" * 1024]


class Filters(Served):
    def test_a_name_is_taken_until_it_is_dropped(self):
        again = self.expect(409, "PUT", "/v1/filters/f", {"capacity": 5, "error_rate": 0.1})
        self.assertEqual(again.json["error"]["code"], "exists")
        self.expect(204, "DELETE", "/v1/filters/f")
        self.assertEqual(self.create("f", capacity=1.4e3)["capacity"], 1400)

    def test_clear_forgets_the_keys_and_keeps_the_filter(self):
        self.answers("add", ["a"])
        self.expect(204, "POST", "/v1/filters/f/clear")
        self.assertEqual(self.answers("check", ["a"]), ["no"])

    def test_a_rename_replaces_a_filter_only_on_request(self):
        self.create(b"\xff", seed="1")
        self.answers("add", ["a"])
        rename = ("POST", "/v1/filters/f/rename")
        for body in [{}, {"to": 1}, {"to": "g", "to_hex": "67"}, {"to": "g", "replace": "false"}]:
            self.expect(400, *rename, body)
        self.expect(409, *rename, {"to_hex": "ff"})
        self.expect(204, *rename, {"to_hex": "ff", "replace": True})
        self.assertEqual(self.answers("check", ["a"], b"\xff"), ["maybe"])
        self.expect(404, "GET", "/v1/filters/f")

    def test_an_expiry_can_be_set_and_taken_away(self):
        expiry = "/v1/filters/f/expiry"
        for body in [{}] + [{"expires_in_millis": it} for it in [0, -1, 2**63 - 1, None]]:
            self.expect(400, "PUT", expiry, body)
        self.expect(204, "PUT", expiry, {"expires_in_millis": 10**9})
        left = self.call("GET", "/v1/filters/f").json["expires_in_millis"]
        self.assertAlmostEqual(left, 10**9, delta=10**6)
        self.expect(204, "DELETE", expiry)
        self.assertNotIn("expires_in_millis", self.call("GET", "/v1/filters/f").json)

    def test_every_parameter_is_kept(self):
        fields = {"layout": "fast", "expansion": 4, "partitions": 3, "hash": "siphash"}
        fields |= {"seed": str(2**64 - 1), "error_rate": 0.002}
        self.assertLessEqual(fields.items(), self.create("g", **fields).items())
        shaped = self.expect(201, "PUT", "/v1/filters/h", {"bits": 4096, "hashes": 3}).json
        self.assertEqual((shaped["bits"], shaped["hashes"]), (4096, 3))

    def test_a_bad_spec_makes_nothing(self):
        good = {"capacity": 10, "error_rate": 0.1}
        faults = [{"capacity": -1}, {"capacity": 1.5}, {"capacity": "10"}, {"capacity": 1e30}]
        faults += [{"error_rate": 1}, {"eror_rate": 0.1}, {"layout": "slow"}, {"seed": 1}]
        faults += [{"expansion": 2**32}, {"bits": 512, "hashes": 1}]
        bodies = [good | fault for fault in faults] + [{}, b"", b"[]", b"{", b"[" * 9000]
        for body in [*bodies, {"bits": 512, "hashes": 1, "expansion": 2}]:
            self.expect(400, "PUT", "/v1/filters/g", body)
        self.expect(400, "PUT", "/v1/filters/" + "g" * 1025, good)
        self.assertEqual(len(self.call("GET", "/v1/filters").json), 1)

    def test_the_json_is_the_command_lines(self):
        self.answers("add", ["a"])
        self.assertEqual(self.call("GET", "/v1/filters/f").body, self.cli("info", "f", "--json"))
        self.assertEqual(self.call("GET", "/v1/filters").body, self.cli("list", "--json"))
        status = self.call("GET", "/v1/cluster").json
        self.assertEqual(status["health"], "healthy")
        self.assertEqual(status.keys(), json.loads(self.cli("cluster", "status", "--json")).keys())

    def test_estimates_can_be_left_out(self):
        self.assertIn("fill_ratio", self.call("GET", "/v1/filters/f").json)
        self.assertNotIn("fill_ratio", self.call("GET", "/v1/filters/f?estimates=false").json)
        for query in ["estimates=0", "estimates", "estimates=true&estimates=false", "=true"]:
            self.expect(400, "GET", f"/v1/filters/f?{query}")

    def test_any_bytes_make_a_name(self):
        for name in [*HOSTILE, b""]:
            info = self.create(name)
            shown = bytes.fromhex(info["name_hex"]) if "name_hex" in info else info["name"].encode()
            self.assertEqual(shown, name)
            self.assertEqual(self.answers("add", ["a"], name), ["new"])
            self.expect(204, "DELETE", f"/v1/filters/{escaped(name)}")
            self.expect(404, "GET", f"/v1/filters/{escaped(name)}")


class Keys(Served):
    def test_a_key_in_a_path_is_its_exact_bytes(self):
        for key in HOSTILE:
            target = f"/v1/filters/f/keys/{escaped(key)}"
            said = [self.call(it, target).json["answer"] for it in ["GET", "PUT", "PUT", "GET"]]
            self.assertEqual(said, ["no", "new", "seen", "maybe"])
            self.assertEqual(self.answers("check", [key.hex()], field="keys_hex"), ["maybe"])
        self.expect(200, "PUT", "/v1/filters/f/keys/+86")
        self.assertEqual(self.answers("check", ["+86", " 86"]), ["maybe", "no"])

    def test_a_key_that_was_not_escaped_is_refused_not_cut_short(self):
        for status, key in [(404, "a/b"), (404, "a/"), (400, "a?b"), (400, "a?"), (400, "a#b")]:
            self.expect(status, "PUT", f"/v1/filters/f/keys/{key}")
        for key in ["", "100%"]:
            self.expect(400, "PUT", f"/v1/filters/f/keys/{key}")
        self.assertEqual(self.inserted(), 0)

    def test_a_batch_is_answered_in_order(self):
        self.assertEqual(self.answers("add", ["a", "", "a"]), ["new", "new", "seen"])
        self.assertEqual(self.answers("check", ["b", "a", ""]), ["no", "maybe", "maybe"])
        self.assertEqual(self.answers("check", []), [])

    def test_escapes_and_integers_give_the_keys_of_the_command_line(self):
        keys = [0, -1, 42, -(2**63), 2**64 - 1, 'é"\\😀', "x" * 9000 + "\té" * 9000]
        self.answers("add", keys)
        lines = "\n".join(map(str, keys)).encode()
        self.assertEqual(self.cli("check", "f", "--file=-", stdin=lines).count(b"\tmaybe\n"), 7)

    def test_a_bad_batch_adds_nothing(self):
        values = [b"1.0", b"1e3", b"18446744073709551616", b"-9223372036854775809", b"007", b"null"]
        values += [b"true", b"[]", b"{}", b'"\xff"', b'"\\ud800"', b'"%s"' % (b"x" * (2**20 + 1))]
        bodies = [b'{"keys":["a",%s]}' % value for value in values]
        bodies += [b"", b"{}", b'["a"]', b'"a"', b'{"keys":"a"}', b'{"key":["a"]}', b'{"keys":["a"']
        bodies += [b'{"keys":["a"],"keys":["b"]}', b'{"keys":["a"]}{"keys":["b"]}']
        bodies += [{"keys_hex": ["61", it]} for it in ["6", "zz", 61]]
        for body in bodies:
            self.expect(400, "POST", "/v1/filters/f/add", body)
        self.assertEqual(self.inserted(), 0)

    def test_a_batch_may_reach_the_limits(self):
        self.assertEqual(self.answers("add", ["x" * 2**20]), ["new"])
        self.assertEqual(self.answers("check", [1] * 10**6), ["no"] * 10**6)
        self.expect(400, "POST", "/v1/filters/f/check", {"keys": [1] * (10**6 + 1)})

    def test_keys_fail_one_by_one(self):
        self.create("g", capacity=10, expansion=0)
        reply = self.expect(409, "POST", "/v1/filters/g/add", {"keys": list(range(500))}).json
        self.assertEqual(reply["error"]["code"], "full")
        self.assertEqual(set(reply["answers"]), {"new", "failed"})
        stored = [key for key, answer in enumerate(reply["answers"]) if answer == "new"]
        self.assertEqual(set(self.answers("check", stored, "g")), {"maybe"})
        self.expect(409, "PUT", "/v1/filters/g/keys/more")

    def test_a_custom_hash_is_refused(self):
        self.create("g", hash="custom", hash_name="mine")
        self.assertIn(b"mine", self.expect(400, "GET", "/v1/filters/g/keys/a").body)

    def test_plain_curl_needs_no_header(self):
        said = self.curl("/v1/filters/f/add", "-d", '{"keys": ["a"]}').stdout
        self.assertEqual(said, b'{"answers":["new"]}\n')

    def test_the_benchmark_measures_the_error_rate_and_leaves_nothing(self):
        bench = [PROGRAM, "bench", f"--http=127.0.0.1:{self.port}", "--json", "--capacity=10k"]
        singly = ["--batch=1", "--pipeline=2", "--connections=200"]
        for flags in [[], singly, ["--batch=3001", "--key-size=500"]]:
            report = json.loads(subprocess.check_output([*bench, "--error-rate=5%", *flags]))
            self.assertAlmostEqual(report["lookups"]["false_positive_rate"], 0.04, delta=0.025)
        self.assertEqual(len(self.call("GET", "/v1/filters").json), 1)

    def test_windows_and_unions(self):
        for name, keys in {"a": ["ant", "bee"], "b": ["bee", "cat"]}.items():
            self.create(name, window_millis=3_600_000)
            self.expect(200, "POST", f"/v1/filters/{name}/add", {"keys": keys})
        self.expect(400, "POST", "/v1/filters/c/merge", {"sources": "a"})
        self.expect(404, "POST", "/v1/filters/c/merge", {"sources": ["a", "missing"]})
        self.expect(204, "POST", "/v1/filters/c/merge", {"sources_hex": ["61", "62"]})
        self.assertEqual(self.expect(200, "GET", "/v1/filters/c").json["window_millis"], 3_600_000)
        reply = self.expect(200, "POST", "/v1/filters/c/check", {"keys": ["ant", "cat", "dog"]})
        self.assertEqual(reply.json["answers"], ["maybe", "maybe", "no"])


if __name__ == "__main__":
    unittest.main()
