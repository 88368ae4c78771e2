// Real processes on free loopback ports. Each is ended, and its folder deleted, with its test.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const binary = process.env.BLOOMGRID_BINARY ?? join(root, "build/bloomgrid");
export const run = promisify(execFile);

// Each pair or triple is what a careless escape would confuse.
export const HOSTILE_NAMES = [
  "<script>alert(1)</script>",
  "<img src=x onerror=alert(1)>",
  'a"} 1\nbloomgrid_forged{x="y',
  "line\nbreak",
  "line\\nbreak",
  "line%0Abreak",
  Buffer.from([0x85]),
  "\u0085",
  "\\x85",
  Buffer.from([0xff]),
  Buffer.from([0xfe]),
  "\u202egnp.exe",
  "电话号码",
].map((name) => Buffer.from(name));

export const numbers = (from, count) => Array.from({ length: count }, (_, index) => from + index);

// Repeats `check` until it does not throw.
export async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await sleep(100)) {
    try {
      return await check();
    } catch (failure) {
      if (Date.now() > deadline) throw failure;
    }
  }
}

class Api {
  constructor(log, token) {
    this.url = `http://${log.match(/ready: rpc .* http ([\d.:]+)/)[1]}`;
    this.rpc = log.match(/ready: rpc ([\d.:]+)/)[1];
    this.headers = token ? { Authorization: `Bearer ${token}` } : {};
  }

  async request(method, path, body) {
    const response = await fetch(this.url + path, { method, headers: this.headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, text);
    return text;
  }

  async onFilter(method, name, action, body) {
    const segment = Buffer.from(name).toString("hex").replace(/../g, "%$&");
    return JSON.parse(await this.request(method, `/v1/filters/${segment}${action}`, body));
  }

  create = (name, spec) => this.onFilter("PUT", name, "", { capacity: 1000, error_rate: 0.01, seed: "7", ...spec });
  info = (name) => this.onFilter("GET", name, "");
  add = async (name, keys) => (await this.onFilter("POST", name, "/add", { keys })).answers;
  check = async (name, keys) => (await this.onFilter("POST", name, "/check", { keys })).answers;
  metrics = () => this.request("GET", "/metrics");
}

const scratchFolder = () => mkdtempSync(join(tmpdir(), "bloomgrid-monitoring-"));

// `log` grows as the server writes it.
export async function serve(test, { flags = [], token, folder = "data" } = {}) {
  const scratch = scratchFolder();
  const ports = ["--rpc-port", "0", "--resp-port", "0", "--http-port", "0"];
  const command = ["serve", "--data", join(scratch, folder), "--threads", "2", "--max-memory", "512MiB"];
  const child = spawn(binary, [...command, ...ports, ...flags], { env: { ...process.env, BLOOMGRID_ADMIN_TOKEN: token } });
  const closed = once(child, "close");
  const server = { log: "", signal: (name) => child.kill(name), stop: (name) => (child.kill(name), closed) };
  child.stderr.setEncoding("utf8").on("data", (text) => (server.log += text));
  test.after(() => server.stop("SIGKILL").then(() => rmSync(scratch, { recursive: true })));
  server.api = await eventually(() => new Api(server.log, token));
  return server;
}

// Three nodes, two routers and etcd.
export async function startCluster(test) {
  const folder = scratchFolder();
  const local = (...command) => run(join(root, "cluster/deploy/local"), [...command, "--dir", folder]);
  test.after(() => local("kill", "all").finally(() => rmSync(folder, { recursive: true })));
  const read = (file) => readFileSync(join(folder, file), "utf8");
  await local("up", "--port", "0", "--max-memory", "512MiB");
  return {
    local,
    api: (name) => new Api(read(`${name}.log`)),
    freeze: (name) => process.kill(parseInt(read(`${name}.pid`)), "SIGSTOP"),
  };
}
