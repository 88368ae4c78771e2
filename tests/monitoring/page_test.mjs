// The status page in headless Chromium. BLOOMGRID_SCREENSHOTS names a folder for pictures of it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { HOSTILE_NAMES, binary, eventually, numbers, serve, startCluster } from "./support.mjs";

const TOKEN = "right-secret-0123456789abcdef";

const textOf = (page, selector) => page.locator(selector).innerText();
const awaitText = (page, selector, pattern) => eventually(async () => assert.match(await textOf(page, selector), pattern));
const namesOn = (page) => page.locator("#filters th").allTextContents();

// Looks at the page wide and narrow, light and dark.
async function inspect(page, name) {
  for (const [width, colorScheme] of [[360, "dark"], [1120, "dark"], [1120, "light"]]) {
    await page.setViewportSize({ width, height: 600 });
    await page.emulateMedia({ colorScheme });
    assert.ok((await page.evaluate("document.documentElement.scrollWidth")) <= width, `${name} overflows at ${width}`);
    const folder = process.env.BLOOMGRID_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}-${colorScheme}.png`), fullPage: true });
  }
}

async function check(page, filter, key) {
  await page.getByRole("combobox", { name: "Filter" }).selectOption({ label: filter });
  await page.getByRole("textbox", { name: "Key" }).fill(key);
  await page.getByRole("button", { name: "Check" }).click();
  await awaitText(page, "#check-answer", /^(Maybe|No|Could not)/);
  return textOf(page, "#check-answer");
}

// Its tests mostly wait for the page's next refresh, so they run together.
test("the status page", { concurrency: true }, async (t) => {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  t.after(() => browser.close());

  // Fails the test if the page throws, breaks its policy, asks elsewhere, or does more than read.
  async function withPage(t, body) {
    const page = await browser.newPage();
    const offences = [];
    page.on("pageerror", (error) => offences.push(error.message));
    page.on("dialog", (dialog) => (offences.push("a dialog"), dialog.dismiss()));
    page.on("console", (line) => /Content Security Policy/.test(line.text()) && offences.push(line.text()));
    const open = async ({ url }) => {
      page.on("request", (it) => {
        const reads = it.method() === "GET" || it.url().endsWith("/check");
        if (!reads || !it.url().startsWith(`${url}/`) || it.url().includes(TOKEN)) offences.push(it.url());
      });
      assert.match((await page.goto(url)).headers()["content-security-policy"], /default-src 'self'/);
    };
    await body(t, page, open).finally(() => page.close());
    assert.deepEqual(offences, []);
  }
  const running = [];
  const pageTest = (name, body) => running.push(t.test(name, (t) => withPage(t, body)));

  pageTest("says what to do when empty, and withdraws its verdict when the router is silent", async (t, page, open) => {
    const server = await serve(t);
    await open(server.api);
    await awaitText(page, "#verdict", /^Healthy/);
    await awaitText(page, "main", /no filters yet/);
    assert.ok(await page.getByRole("button", { name: "Check" }).isDisabled());
    await inspect(page, "empty");
    server.signal("SIGSTOP");
    await awaitText(page, "#verdict", /^State unknown\s+The router has not answered/);
    server.signal("SIGCONT");
    await awaitText(page, "#verdict", /^Healthy/);
    await server.stop("SIGKILL");
    await awaitText(page, "#verdict", /^State unknown\s+The router cannot be reached/);
    assert.match(await page.title(), /^State unknown/);
    await inspect(page, "unreachable");
  });

  pageTest("shows hostile names as distinct text, and checks keys in each", async (t, page, open) => {
    const { api } = await serve(t);
    const all = [...HOSTILE_NAMES, "w".repeat(1024)];
    for (const name of all) await api.create(name);
    await api.add(Buffer.from([0xff]), ["<b>key</b>"]);
    await open(api);
    await awaitText(page, "#filters", /<script>alert\(1\)<\/script>/);
    const names = await namesOn(page);
    assert.equal(new Set(names).size, all.length);
    assert.doesNotMatch(names.join(), /\p{C}/u);
    for (const name of names) {
      assert.match(await check(page, name, "<b>key</b>"), name === "\\xff" ? /^Maybe\. “<b>key<\/b>”/ : /^No\./);
    }
    assert.equal(await page.locator("main :is(script, img, b)").count(), 0);
    await inspect(page, "hostile");
  });

  pageTest("shows the most pressing of many filters, and finds the others", async (t, page, open) => {
    const { api } = await serve(t);
    await Promise.all(numbers(0, 60).map((index) => api.create(`user-${index}`)));
    await api.create("z-fixed", { capacity: 20, expansion: 0 });
    await api.add("z-fixed", numbers(0, 19));
    await open(api);
    await awaitText(page, "#filters", /^z-fixed\s+Nearly full/);
    assert.equal((await namesOn(page)).length, 20);
    await inspect(page, "many");
    await page.getByRole("searchbox").fill("R-59");
    assert.deepEqual(await namesOn(page), ["user-59"]);
    await api.request("DELETE", "/v1/filters/user-59");
    await awaitText(page, "#filters-summary", /^60 filters.* 0 found/);
  });

  pageTest("asks for a token, and shows nothing without the right one", async (t, page, open) => {
    const { api } = await serve(t, { token: TOKEN });
    await api.create("private");
    await open(api);
    const signIn = async (token) => {
      await page.getByLabel("Token").fill(token);
      await page.getByRole("button", { name: "Sign in" }).click();
    };
    await signIn("wrong");
    await awaitText(page, "#verdict", /^Token needed\s+That token is not known/);
    await inspect(page, "locked");
    await signIn(TOKEN);
    await awaitText(page, "#filters", /private/);
    await page.getByRole("button", { name: "Forget token" }).click();
    await awaitText(page, "#verdict", /^Token needed/);
    assert.doesNotMatch(await page.content(), /private/);
  });

  pageTest("follows a cluster through traffic, a rebalance and failures", async (t, page, open) => {
    const cluster = await startCluster(t);
    const api = cluster.api("router-1");
    await api.create("phones", { capacity: 50e6, error_rate: 0.002 });
    await api.create("coupons", { capacity: 100_000, expansion: 0 });
    await api.create("seen-urls", { capacity: 50_000, error_rate: 0.001 });
    for (const name of ["phones", "coupons", "seen-urls"]) await api.add(name, numbers(0, 94_000));
    await open(api);
    await awaitText(page, "#verdict", /^Healthy\s+1024 of 1024 slots/);
    await awaitText(page, "#filters tr:first-child", /^coupons\s+Nearly full[^]*9\d%\s+0\.\d+%\s+target 1%/);
    await awaitText(page, "#filters tr:nth-child(2)", /^seen-urls\s+Grown/);
    assert.equal(await page.locator("#nodes tr", { hasText: "1,024 of 1,024" }).count(), 3);
    await eventually(async () => {
      await api.add("phones", numbers(0, 1000));
      await api.check("phones", numbers(93_000, 4000));
      assert.match(await textOf(page, ".figures"), /Lookups\/s\s+[1-9].*\s+Adds\/s\s+[1-9].*\s+Answered maybe\s+25%/);
    });
    assert.match(await check(page, "phones", "93999"), /^Maybe/);
    await inspect(page, "healthy");

    await cluster.local("up", "--nodes", "4");
    const mover = spawn(binary, ["cluster", "rebalance", "--yes", "--rate", "1MiB", "--server", api.rpc], { stdio: "ignore" });
    t.after(() => mover.kill("SIGKILL"));
    await awaitText(page, "main", /Rebalancing\s+\d+ slots to go\s+.* MiB copied/);
    await cluster.local("kill", "node-3");
    await awaitText(page, "#verdict", /^Degraded\s+.* lack a replica: .* is down/);
    await awaitText(page, "#nodes", /Down/);
    await inspect(page, "degraded");

    await cluster.local("kill", "node-1", "node-2", "node-4");
    await awaitText(page, "#verdict", /^Unavailable/);
    await inspect(page, "unavailable");
  });

  await Promise.all(running);
});
