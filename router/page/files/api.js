// The router's HTTP API, as schema/openapi.yaml describes it.

/**
 * @typedef {{name: string, name_hex?: string}} Named
 * @typedef {Named & {capacity: number, error_rate: number, expansion: number, bytes: number,
 *   layers: number, lost_partitions: number, inserted: number, estimated_error_rate?: number}} Filter
 * @typedef {{address: string, zone: string, state: string, detail: string, slots: number,
 *   primaries: number, memory_used: number, memory_limit: number, disk_used: number,
 *   version: string}} ClusterNode
 * @typedef {{bytes: number, bytes_left: number, slots_left: number, blocker: string}} Rebalance
 * @typedef {{health: string, reason: string, epoch: number, replicas: number, nodes: ClusterNode[],
 *   rebalance: Rebalance | null, filters_with_losses: Named[]}} Cluster
 */

// Longer than the router waits for the cluster.
const TIMEOUT_MILLIS = 20_000;

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (/** @type {string} */ value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

export class Unauthenticated extends Error {}

/** @param {unknown} failure */
export const causeOf = (failure) => (failure instanceof Error ? failure.message : String(failure));

/**
 * @param {string} path
 * @param {object} [body]
 */
async function request(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MILLIS),
  }).catch(() => {
    throw new Error("the router cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Unauthenticated("the token is not known");
  // A proxy's error page is no JSON.
  const reply = await response.json().catch(() => null);
  throw new Error(reply?.error?.message ?? `the reply has status ${response.status}`);
}

/**
 * The name as a segment of a path, which also tells filters apart.
 * @param {Named} filter
 */
export const idOf = (filter) => filter.name_hex?.replace(/../g, "%$&") ?? encodeURIComponent(filter.name);

/** @param {string} id */
function filterPath(id) {
  if (id === "." || id === "..") throw new Error("a browser cannot put this name in an address");
  return `v1/filters/${id}`;
}

/** @returns {Promise<Cluster>} */
export const getCluster = async () => (await request("v1/cluster")).json();

/** @returns {Promise<Filter[]>} */
export const listFilters = async () => (await request("v1/filters")).json();

/**
 * Takes the nodes a pass over its bits.
 * @param {string} id
 * @returns {Promise<Filter>}
 */
export const measureFilter = async (id) => (await request(filterPath(id))).json();

/**
 * @param {string} id
 * @param {string} key
 * @returns {Promise<string>}
 */
export async function checkKey(id, key) {
  const response = await request(`${filterPath(id)}/check`, { keys: [key] });
  return (await response.json()).answers[0];
}

/** The samples of /metrics, by name and labels as they are written there. */
export async function getMetrics() {
  const text = await (await request("metrics")).text();
  return new Map([...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));
}
