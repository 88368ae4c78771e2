import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { HOSTILE_NAMES, eventually, numbers, root, serve, startCluster } from "./support.mjs";

const RULES = join(root, "tools/monitor/alerts.yml");

function promtool(command, input) {
  const { status, stdout, stderr, error } = spawnSync("promtool", command, { input, encoding: "utf8" });
  assert.equal(status, 0, error ?? stdout + stderr);
}

// The samples by series, less the prefix, of a text that promtool accepts.
async function scrape(api) {
  const text = await api.metrics();
  promtool(["check", "metrics"], text);
  const lines = [...text.matchAll(/^(?:bloomgrid_)?(\w.*) (\S+)$/gm)];
  const samples = new Map(lines.map(([, series, value]) => [series, Number(value)]));
  assert.equal(samples.size, lines.length, "a series is repeated");
  return samples;
}

const scrapeWhen = (api, series, value) =>
  eventually(async () => {
    const samples = await scrape(api);
    assert.equal(samples.get(series), value, series);
    return samples;
  });

const sumOf = (samples, pattern) => [...samples].reduce((sum, [it, value]) => sum + (pattern.test(it) ? value : 0), 0);
const filterLabels = (samples) => [...samples.keys()].flatMap((it) => it.match(/^filter_keys\{filter="(.*)"\}/)?.[1] ?? []);
const countOf = (answers, wanted) => answers.filter((answer) => answer === wanted).length;

test("the example alerts are valid, and fire when they should", () => {
  promtool(["check", "rules", RULES]);
  promtool(["test", "rules", join(root, "tests/monitoring/alerts_test.yml")]);
});

test("the counters agree with what clients were told, over all loops", async (t) => {
  const { api } = await serve(t);
  await api.create("f");
  const added = (await Promise.all(numbers(0, 4).map(() => api.add("f", numbers(0, 500))))).flat();
  const checked = await api.check("f", numbers(400, 300));
  await api.create("fixed", { capacity: 10, expansion: 0 });
  await assert.rejects(api.add("fixed", numbers(0, 100)), /"full"/);
  const samples = await scrape(api);

  const accepted = 100 - samples.get('router_failed_keys_total{operation="add"}');
  assert.ok(accepted >= 10 && accepted < 20, `${accepted} were accepted`);
  const expected = {
    'router_keys_total{operation="add"}': 2100,
    'router_hits_total{operation="add"}': countOf(added, "seen") + accepted - (await api.info("fixed")).inserted,
    'router_batch_seconds_bucket{operation="add",le="+Inf"}': 5,
    'router_errors_total{operation="add",code="full"}': 1,
    'router_keys_total{operation="lookup"}': 300,
    'router_hits_total{operation="lookup"}': countOf(checked, "maybe"),
    'router_batch_seconds_count{operation="lookup"}': 1,
    'router_failed_keys_total{operation="lookup"}': 0,
    'node_keys_total{operation="add"}': 2100,
    'node_keys_total{operation="lookup"}': 300,
  };
  for (const [series, value] of Object.entries(expected)) assert.equal(samples.get(series), value, series);
  for (const pattern of [/^node_sync_seconds_sum/, /^node_disk_bytes/, /^node_memory_bytes/, /^connections$/]) {
    assert.ok(sumOf(samples, pattern) > 0, `${pattern}`);
  }
});

test("fill and error rate from the counters are close to those from the bits", async (t) => {
  const { api } = await serve(t);
  const specs = {
    half: { capacity: 200_000 },
    full: { capacity: 100_000, error_rate: 0.002, layout: "fast", partitions: 4 },
    grown: { capacity: 20_000 },
    loose: { capacity: 100_000, error_rate: 0.3 },
    shaped: { capacity: undefined, error_rate: undefined, bits: 400_000, hashes: 3 },
  };
  for (const [name, spec] of Object.entries(specs)) {
    await api.create(name, spec);
    await api.add(name, numbers(0, 100_000));
  }
  await api.create("empty");
  const samples = await scrapeWhen(api, 'filter_estimated_error_rate{filter="empty"}', 0);
  for (const name of Object.keys(specs)) {
    const info = await api.info(name);
    for (const [field, tolerance] of Object.entries({ fill_ratio: 0.05, estimated_error_rate: 0.25 })) {
      const ratio = samples.get(`filter_${field}{filter="${name}"}`) / info[field];
      assert.ok(Math.abs(ratio - 1) < tolerance, `${field} of ${name} is off by a factor of ${ratio}`);
    }
  }
  assert.equal(samples.get("filters_grown"), 1);
});

test("hostile names are harmless, and stay distinct", async (t) => {
  const { api } = await serve(t);
  for (const name of HOSTILE_NAMES) await api.create(name);
  const labels = filterLabels(await scrapeWhen(api, "filters", HOSTILE_NAMES.length));
  const decode = (label) => (label.includes("%") ? Buffer.from(unescape(label), "latin1") : Buffer.from(label));
  assert.deepEqual(labels.map(decode).sort(Buffer.compare), [...HOSTILE_NAMES].sort(Buffer.compare));
  assert.ok(labels.includes("电话号码"));
  assert.doesNotMatch(await api.metrics(), /<|^bloomgrid_forged/m);
});

test("of many filters, only the 60 that matter most have series", async (t) => {
  const { api } = await serve(t);
  const crowd = (index) => api.create(`crowd-${index}`, { capacity: 2 }).then(() => api.add(`crowd-${index}`, numbers(0, 9)));
  await Promise.all(numbers(0, 100).map(crowd));
  await api.create("z-large", { capacity: 1e6 });
  await api.create("z-fixed", { capacity: 20, expansion: 0 });
  await api.add("z-fixed", numbers(0, 19));
  const samples = await scrapeWhen(api, "filters_nearly_full", 1);
  const labels = filterLabels(samples);
  assert.equal(samples.get("filters"), 102);
  assert.equal(labels.length, 60);
  assert.ok(labels.includes("z-large") && labels.includes("z-fixed"));
});

test("a cluster", async (t) => {
  const cluster = await startCluster(t);
  const router = cluster.api("router-1");
  const nodes = ["node-1", "node-2", "node-3"].map(cluster.api);
  await router.create("f");
  await router.add("f", numbers(0, 100));

  await t.test("has every metric that the alerts and the manual name, and no other", async () => {
    await scrapeWhen(router, 'filter_keys{filter="f"}', (await router.info("f")).inserted);
    const live = (await router.metrics()) + (await nodes[0].metrics());
    const families = [...new Set([...live.matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name))];
    const used = readFileSync(RULES, "utf8").match(/bloomgrid_\w+/g);
    for (const name of used) assert.match(live, new RegExp(`^${name}[ {]`, "m"));
    const table = readFileSync(join(root, "docs/monitoring.md"), "utf8").match(/^\| `[^|]+/gm).join();
    assert.deepEqual(table.match(/(bloomgrid|process)_\w+/g).sort(), families.sort());
  });

  await t.test("counts an add once on its primary, and once on each backup", async () => {
    const samples = (await Promise.all(nodes.map(scrape))).flatMap((it) => [...it]);
    assert.equal(sumOf(samples, /^node_keys_total.*"add"/), 100);
    assert.equal(sumOf(samples, /^node_keys_total.*"replicate"/), 200);
    assert.equal(sumOf(samples, /^node_slots.*"primary"/), 1024);
  });

  await t.test("shows the slots that a dead node leaves short", async () => {
    const healthy = await scrapeWhen(router, 'cluster_health{state="healthy"}', 1);
    assert.equal(healthy.get("cluster_under_replicated_slots"), 0);
    await cluster.local("kill", "node-3");
    const degraded = await scrapeWhen(router, 'cluster_health{state="degraded"}', 1);
    assert.equal(degraded.get("cluster_under_replicated_slots"), 1024);
    assert.equal(degraded.get('cluster_nodes{state="down"}'), 1);
  });

  await t.test("is scraped while etcd and the nodes hang, with the last figures of filters", async () => {
    ["etcd", "node-1", "node-2"].forEach(cluster.freeze);
    const samples = await scrape(router);
    assert.equal(sumOf(samples, /^cluster_health.*"(unavailable|unknown)"/), 1);
    assert.equal(samples.get("filters"), 1);
    assert.ok(samples.get("filters_age_seconds") > 0);
  });
});
