// Rates and their chart, from the differences between readings of the router's counters.
import { getMetrics } from "./api.js";
import { compact, precisePercent, whole } from "./text.js";
import { byId, show } from "./view.js";

const CHART_MILLIS = 120_000;
const OPERATIONS = /** @type {const} */ (["lookup", "add"]);

/** @type {{at: number, samples: Map<string, number>} | null} */
let previous = null;
/** @type {{at: number, lookup: number, add: number}[]} */
let history = [];

/** @param {number} now */
function drawChart(now) {
  history = history.filter((point) => now - point.at <= CHART_MILLIS);
  const peak = Math.max(0, ...history.flatMap((point) => [point.lookup, point.add]));
  const span = now - history[0].at;
  const period = span > 0 ? ` in the last ${whole(span / 1000)} s` : "";
  show("chart-top", (peak > 0 ? `Peak of ${compact(peak)} keys/s` : "No keys") + period);
  for (const operation of OPERATIONS) {
    const points = history.map((it) => `${1 - (now - it.at) / (span || 1)},${1 - it[operation] / (peak || 1)}`);
    byId(`${operation}-line`).setAttribute("points", points.join(" "));
  }
}

function startAfresh() {
  history = [];
  for (const id of ["lookup-rate", "add-rate", "hit-ratio", "batch-time", "failure-rate"]) show(id, "–");
}

export async function refreshThroughput() {
  const before = previous;
  const now = await getMetrics().then(
    (samples) => ({ at: performance.now(), samples }),
    () => null,
  );
  previous = now;
  if (!before || !now) return startAfresh();

  const perSecond = (/** @type {string} */ name, /** @type {string} */ operation) => {
    const series = `bloomgrid_router_${name}{operation="${operation}"}`;
    return (1000 * ((now.samples.get(series) ?? 0) - (before.samples.get(series) ?? 0))) / (now.at - before.at);
  };
  const ofBoth = (/** @type {string} */ name) => perSecond(name, "lookup") + perSecond(name, "add");
  const [lookup, add] = OPERATIONS.map((operation) => perSecond("keys_total", operation));
  if (lookup < 0 || add < 0) return startAfresh(); // the router has restarted

  const answered = lookup - perSecond("failed_keys_total", "lookup");
  const batches = ofBoth("batch_seconds_count");
  show("lookup-rate", compact(lookup));
  show("add-rate", compact(add));
  show("hit-ratio", answered > 0 ? precisePercent(perSecond("hits_total", "lookup") / answered) : "–");
  show("batch-time", batches > 0 ? `${compact((1000 * ofBoth("batch_seconds_sum")) / batches)} ms` : "–");
  show("failure-rate", compact(ofBoth("failed_keys_total")));
  history.push({ at: now.at, lookup, add });
  drawChart(now.at);
}
