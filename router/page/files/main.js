// The verdict, the prompt for a token, and the pace at which the sections are refreshed.
import { Unauthenticated, causeOf, getCluster, token } from "./api.js";
import { showCluster } from "./cluster.js";
import { refreshErrorRates, refreshFilters } from "./filters.js";
import { capitalised, counted } from "./text.js";
import { refreshThroughput } from "./throughput.js";
import { byId, field, onSubmit, show } from "./view.js";

const PERIOD_MILLIS = 2000;
// A verdict is withdrawn if no newer one has come by then.
const VERDICT_LIFE_MILLIS = 7000;

/** @type {ReturnType<typeof setTimeout> | undefined} */
let expiry;
/** @type {Date | undefined} */
let lastHeard;

/**
 * @param {string} state
 * @param {string} title
 * @param {string} reason
 */
function showVerdict(state, title, reason) {
  clearTimeout(expiry);
  document.body.dataset.state = state;
  document.title = `${title} · Bloomgrid`;
  show("verdict-title", title);
  show("verdict-reason", capitalised(reason));
  byId("sign-in").hidden = state !== "locked";
  byId("data").hidden = state === "locked" || !lastHeard;
  byId("forget-token").hidden = !token.get();
}

/** @param {string} cause */
function showUnknown(cause) {
  const age = lastHeard ? ` What follows is as of ${lastHeard.toLocaleTimeString()}.` : "";
  showVerdict("unknown", "State unknown", `${cause}. This page keeps trying.${age}`);
}

function expectVerdict() {
  expiry = setTimeout(() => showUnknown("the router has not answered"), VERDICT_LIFE_MILLIS);
}

function askForToken() {
  const reason = token.get() ? "that token is not known here." : "this server shows nothing without one.";
  token.forget();
  showVerdict("locked", "Token needed", reason);
  byId("token").focus();
}

async function refreshCluster() {
  try {
    const cluster = await getCluster();
    const losses = cluster.filters_with_losses.length;
    const lost = losses > 0 ? `; ${counted(losses, "filter")} lost data` : "";
    lastHeard = new Date();
    showCluster(cluster);
    showVerdict(cluster.health, capitalised(cluster.health), cluster.reason + lost);
    expectVerdict();
  } catch (failure) {
    if (failure instanceof Unauthenticated) askForToken();
    else showUnknown(causeOf(failure));
  }
}

/**
 * Repeats `refresh` until a token is needed.
 * @param {() => Promise<unknown>} refresh
 * @param {number} restFactor it rests for this many times as long as it took, up to a minute
 */
async function repeat(refresh, restFactor = 0) {
  while (document.body.dataset.state !== "locked") {
    const started = performance.now();
    await refresh();
    const rest = Math.min(restFactor * (performance.now() - started), 60_000);
    await new Promise((resume) => setTimeout(resume, Math.max(rest, PERIOD_MILLIS)));
  }
}

/** @param {() => Promise<unknown>} refresh */
const ifVisible = (refresh) => async () => document.hidden || refresh();

onSubmit("sign-in", () => {
  token.set(field("token").value.trim());
  location.reload();
});
byId("forget-token").addEventListener("click", () => {
  token.forget();
  location.reload();
});

show("router", `Router ${location.host}`);
expectVerdict();
repeat(refreshCluster);
repeat(ifVisible(refreshThroughput));
// These two cost the cluster more as filters grow in number and in size.
repeat(ifVisible(refreshFilters), 10);
repeat(ifVisible(refreshErrorRates), 20);
