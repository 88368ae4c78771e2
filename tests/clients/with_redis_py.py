"""with_redis_py.py PORT PROTOCOL PASSWORD: uses an empty server, and leaves the filter "live"."""

import sys
import unittest

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

port, protocol, password = sys.argv[1:]
expect = unittest.TestCase()


def connect(secret, **options):
    # Releases before 5 speak only RESP2, and have no such option.
    if redis.VERSION[0] >= 5:
        options["protocol"] = int(protocol)
    return redis.Redis("127.0.0.1", int(port), password=secret or None, client_name="py", **options)


client = connect(password)
bloom = client.bf()

expect.assertTrue(bloom.create("next", 1e-9, 1000))
expect.assertEqual(bloom.add("next", "ant"), 1)
expect.assertEqual(bloom.madd("next", "ant", b"\0\xff\r\n", 42), [0, 1, 1])
expect.assertEqual(bloom.mexists("next", "42", "bee", b"\0\xff\r\n"), [1, 0, 1])
expect.assertEqual(bloom.insert("fixed", ["a", "a"], capacity=5, noScale=True), [1, 0])
info = bloom.info("next")
expect.assertEqual(info[b"Capacity"] if isinstance(info, dict) else info.capacity, 1000)
with expect.assertRaisesRegex(redis.ResponseError, "item exists"):
    bloom.create("next", 0.01, 10)

for pipeline in client.pipeline(), client.pipeline(transaction=False):
    for key in range(500):
        pipeline.execute_command("BF.ADD", "next", f"key {key}")
        pipeline.execute_command("BF.EXISTS", "next", f"key {key}")
    expect.assertEqual(pipeline.execute()[1::2], [1] * 500)

cursor, chunk = bloom.scandump("next", 0)
while cursor != 0:
    bloom.loadchunk("copy", cursor, chunk)
    cursor, chunk = bloom.scandump("next", cursor)
expect.assertEqual(bloom.mexists("copy", "ant", "bee", "key 499"), [1, 0, 1])

expect.assertTrue(client.rename("next", "live"))
expect.assertFalse(client.renamenx("copy", "live"))
expect.assertTrue(client.expire("live", 1000))
expect.assertIn(client.ttl("live"), range(800, 1001))
expect.assertTrue(client.persist("live"))
expect.assertEqual(client.pttl("live"), -1)
expect.assertCountEqual(client.scan_iter(), [b"copy", b"fixed", b"live"])
expect.assertEqual(client.delete("copy", "fixed", "missing"), 2)

if password:
    once = Retry(NoBackoff(), 0)
    with expect.assertRaises(redis.AuthenticationError):
        connect("", retry=once).ping()
    with expect.assertRaisesRegex(redis.RedisError, "invalid username-password pair"):
        connect("wrong", retry=once).ping()
