// The table of filters. Only those in view are measured, since that takes a pass over their bits.
import { causeOf, idOf, listFilters, measureFilter } from "./api.js";
import { offerFilters } from "./check.js";
import { bytes, compact, counted, errorRate, nameOf, percent, whole } from "./text.js";
import { byId, element, field, gauge, note, show, showRows, state } from "./view.js";

/** @typedef {import("./api.js").Filter} Filter */

const MOST_ROWS = 20;
const NEARLY_FULL = 0.9;

/** @type {Filter[]} the most pressing first */
let filters = [];
/** @type {Filter[]} */
let inView = [];
/** @type {Map<string, Filter>} by id, as each was when it was last measured */
const measured = new Map();

/** @param {Filter} filter */
const capacityUsed = (filter) => (filter.capacity > 0 ? filter.inserted / filter.capacity : 0);

/**
 * @param {Filter} filter
 * @returns {{word: string, tone: import("./view.js").Tone, urgency: number}}
 */
function judge(filter) {
  const fixedAndPast = (/** @type {number} */ share) => filter.expansion === 0 && capacityUsed(filter) >= share;
  if (filter.lost_partitions > 0) return { word: "Lost data", tone: "bad", urgency: 3 };
  if (fixedAndPast(1)) return { word: "Full", tone: "bad", urgency: 2 };
  if (fixedAndPast(NEARLY_FULL)) return { word: "Nearly full", tone: "warn", urgency: 1 };
  return { word: filter.layers > 1 ? "Grown" : "OK", tone: "good", urgency: 0 };
}

/** @param {Filter} filter */
function rateCell(filter) {
  const rate = measured.get(idOf(filter))?.estimated_error_rate;
  const negligible = filter.error_rate / 1000;
  let figure = rate === undefined ? "–" : errorRate(rate);
  if (rate && rate < negligible) figure = `under ${errorRate(negligible)}`;
  if (filter.error_rate === 0) return [figure, note("no target")];
  const share = (rate ?? 0) / filter.error_rate;
  return [gauge(figure, `target ${errorRate(filter.error_rate)}`, share, share > 1 ? "bad" : "neutral")];
}

/** @param {Filter} filter */
function filterRow(filter) {
  const { word, tone, urgency } = judge(filter);
  const name = element("bdi", "name", nameOf(filter));
  name.title = nameOf(filter);
  const used = capacityUsed(filter);
  const keys = `${compact(filter.inserted)} of ${compact(filter.capacity)}`;
  const growth = filter.layers > 1 ? counted(filter.layers, "layer") : "";
  return [
    [name],
    [state(word, tone), note(filter.expansion === 0 ? "does not grow" : growth)],
    filter.capacity > 0
      ? [gauge(keys, percent(used), used, urgency > 0 ? tone : "neutral")]
      : [compact(filter.inserted), note("no capacity")],
    rateCell(filter),
    [bytes(filter.bytes)],
  ];
}

function showFilters() {
  const wanted = field("filter-search").value.toLowerCase();
  const isExact = (/** @type {Filter} */ filter) => Number(filter.name.toLowerCase() === wanted);
  const found = wanted
    ? filters.filter((it) => it.name.toLowerCase().includes(wanted)).sort((a, b) => isExact(b) - isExact(a))
    : filters;
  inView = found.slice(0, MOST_ROWS);
  const summary = [
    counted(filters.length, "filter"),
    `${bytes(filters.reduce((sum, filter) => sum + filter.bytes, 0))} a replica`,
    wanted && `${whole(found.length)} found`,
    found.length > MOST_ROWS && `the ${MOST_ROWS} fullest are shown`,
  ];
  show("filters-summary", filters.length === 0 ? "" : summary.filter(Boolean).join(" · "));
  byId("filter-search").hidden = filters.length <= MOST_ROWS && !wanted;
  showRows("filters", inView.map(filterRow));
  offerFilters(inView);
}

export async function refreshFilters() {
  let trouble = "";
  try {
    filters = await listFilters();
    filters.sort((a, b) => judge(b).urgency - judge(a).urgency || capacityUsed(b) - capacityUsed(a));
  } catch (failure) {
    trouble = `The filters cannot be listed: ${causeOf(failure)}`;
  }
  show("filters-trouble", trouble);
  byId("filters-trouble").hidden = !trouble;
  byId("filters-table").classList.toggle("outdated", trouble !== "");
  byId("no-filters").hidden = filters.length > 0 || trouble !== "";
  showFilters();
}

/** Measures, one at a time, the filters in view that have changed since their last turn. */
export async function refreshErrorRates() {
  /** @type {(keyof Filter)[]} */
  const signsOfChange = ["inserted", "bytes", "lost_partitions"];
  for (const filter of inView) {
    const id = idOf(filter);
    const last = measured.get(id);
    if (last && signsOfChange.every((sign) => last[sign] === filter[sign])) continue;
    await measureFilter(id).then(
      (fresh) => measured.set(id, fresh),
      () => measured.delete(id),
    );
    showRows("filters", inView.map(filterRow));
  }
}

byId("filter-search").addEventListener("input", showFilters);
