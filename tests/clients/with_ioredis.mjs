// with_ioredis.mjs PORT PROTOCOL PASSWORD: uses an empty server, and leaves the filter "live".
import assert from "node:assert/strict";
import { once } from "node:events";
import Redis from "ioredis";

const [port, protocol, password] = process.argv.slice(2);

function connect(secret) {
  const options = { password: secret, protocol: Number(protocol), connectionName: "node" };
  return new Redis(Number(port), "127.0.0.1", { ...options, retryStrategy: null });
}

const client = connect(password);
const answers = async (...command) => (await client.call(...command)).map(Number);

assert.match(JSON.stringify(await client.call("HELLO")), new RegExp(`"proto".${protocol}`));
assert.equal(await client.call("BF.RESERVE", "next", 1e-9, 1000), "OK");
const binary = Buffer.from([0, 255, 13, 10]);
assert.deepEqual(await answers("BF.MADD", "next", "ant", binary, "ant"), [1, 1, 0]);
assert.deepEqual(await answers("BF.MEXISTS", "next", binary, "bee"), [1, 0]);
await assert.rejects(client.call("BF.RESERVE", "next", 0.01, 10), /item exists/);

for (const [key, batch] of [client.pipeline(), client.multi()].entries()) {
  for (const command of ["BF.EXISTS", "BF.ADD", "BF.EXISTS"]) batch.call(command, "next", key);
  const replies = await batch.exec();
  assert.deepEqual(replies.map(([error, value]) => error ?? Number(value)), [0, 1, 1]);
}

for (let cursor = 0, chunk; ; ) {
  [cursor, chunk] = await client.callBuffer("BF.SCANDUMP", "next", cursor);
  if (cursor === 0) break;
  await client.call("BF.LOADCHUNK", "copy", cursor, chunk);
}
assert.equal(await client.rename("copy", "live"), "OK");
assert.equal(await client.pexpire("live", 1e6), 1);
assert.ok((await client.ttl("live")) > 0);
assert.equal(await client.persist("live"), 1);
assert.equal(await client.unlink("next"), 1);
assert.deepEqual(await client.keys("*"), ["live"]);
await client.quit();

if (password) {
  const stranger = connect("wrong").on("error", () => {});
  const [error] = await once(stranger, "error");
  assert.match(error.message, /^WRONGPASS/);
  stranger.disconnect();
}
