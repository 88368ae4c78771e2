import assert from "node:assert/strict";
import { test } from "node:test";
import { HOSTILE_NAMES, binary, run, serve } from "./support.mjs";

const TOKEN = "right-secret-0123456789abcdef";
const FORGERY = 'x"}\n2030-01-01T00:00:00.000+00:00 info forged\r\u001b[2J\u2028\\';

// Each gives a line's message, and fails if the line is malformed.
const READERS = {
  text: (line) => line.match(/^\d{4}-\S+ (?:info|warning|error) (.*)$/)[1],
  json(line) {
    const { time, level, message, ...rest } = JSON.parse(line);
    assert.ok(Date.parse(time) > 0 && ["info", "warning", "error"].includes(level), line);
    assert.deepEqual(rest, {});
    return message;
  },
};

for (const [format, read] of Object.entries(READERS)) {
  test(`${format}: keys and tokens are not logged, and names forge no line`, async (t) => {
    const server = await serve(t, { flags: ["--log-format", format], token: TOKEN, folder: FORGERY });
    const { api } = server;
    for (const name of [FORGERY, ...HOSTILE_NAMES]) {
      await assert.rejects(api.check(name, ["secret-key"]), /not_found/);
      await api.create(name, { capacity: 1, expansion: 0 });
      await assert.rejects(api.add(name, [..."abcdefgh"].map((it) => `secret-key-${it}`)), /full/);
    }
    await assert.rejects(api.request("GET", "/v1/filters/none/keys/secret-key"), /not_found/);
    api.headers.Authorization = "Bearer wrong-secret-0123456789abcdef";
    await assert.rejects(api.metrics(), /unauthenticated/);
    await server.stop("SIGTERM");
    const messages = server.log.trimEnd().split("\n").map(read);
    assert.ok(messages.some((message) => message.includes("forged")), "the folder's name is logged");
    for (const message of messages) assert.doesNotMatch(message, /^forged|[\p{Cc}\p{Zl}]/u);
    assert.doesNotMatch(server.log, /secret/);
  });
}

test("an unknown format is refused", async () => {
  const words = ["router", "--etcd", "http://127.0.0.1:1", "--log-format", "xml"];
  await assert.rejects(run(binary, words), /--log-format: choose text or json, not "xml"/);
});
