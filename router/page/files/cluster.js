// The nodes, and the progress of a rebalance.
import { bytes, capitalised, counted, percent, visible, whole } from "./text.js";
import { byId, element, gauge, note, show, showRows, state } from "./view.js";

const SLOTS = 1024;
const LOW_ON_MEMORY = 0.9;

/** @type {Record<string, import("./view.js").Tone>} */
const TONES = { up: "good", "catching-up": "warn", failing: "bad", down: "bad" };

/** @param {import("./api.js").ClusterNode} node */
function nodeRow(node) {
  const down = node.state === "down";
  const memory = node.memory_used / Math.max(node.memory_limit, 1);
  const memoryFigure = `${bytes(node.memory_used)} of ${bytes(node.memory_limit)}`;
  const slotsFigure = `${whole(node.slots)} of ${whole(SLOTS)}`;
  const about = [node.zone && `zone ${visible(node.zone)}`, node.version && `v${node.version}`];
  return [
    [visible(node.address), note(about.filter(Boolean).join(" · "))],
    [state(capitalised(node.state.replace("-", " ")), TONES[node.state] ?? "idle"), note(node.detail)],
    [gauge(slotsFigure, `leads ${whole(node.primaries)}`, node.slots / SLOTS, down ? "idle" : "neutral")],
    [down ? "–" : gauge(memoryFigure, percent(memory), memory, memory < LOW_ON_MEMORY ? "neutral" : "warn")],
    [down ? "–" : bytes(node.disk_used)],
  ];
}

/** @param {import("./api.js").Rebalance} rebalance */
function showRebalance({ bytes: total, bytes_left: left, slots_left: slots, blocker }) {
  const copied = Math.max(total - left, 0);
  const share = total > 0 ? copied / total : 0;
  show("rebalance-summary", `${counted(slots, "slot")} to go`);
  show(
    "rebalance-progress",
    gauge(`${bytes(copied)} of ${bytes(total)} copied`, percent(share), share, blocker ? "warn" : "neutral"),
    blocker && element("p", "trouble", `Held up: ${blocker}`),
  );
}

/** @param {import("./api.js").Cluster} cluster */
export function showCluster({ nodes, replicas, epoch, rebalance }) {
  const layout = `${counted(nodes.length, "node")} · ${counted(replicas, "replica")} of each slot · map ${epoch}`;
  show("nodes-summary", epoch === 0 ? "" : layout);
  showRows("nodes", nodes.map(nodeRow));
  byId("no-nodes").hidden = nodes.length > 0;
  byId("rebalance").hidden = !rebalance;
  if (rebalance) showRebalance(rebalance);
}
