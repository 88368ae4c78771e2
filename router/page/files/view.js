// What the sections are built of. Strings only ever become text nodes, never markup.

/** @typedef {"good" | "warn" | "bad" | "neutral" | "idle"} Tone */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Replaces only the children that differ, so that a selection survives, and a screen reader
 * announces nothing twice.
 * @param {string} id
 * @param {(Node | string)[]} children
 */
export function show(id, ...children) {
  const parent = byId(id);
  children.forEach((child, index) => {
    const fresh = typeof child === "string" ? new Text(child) : child;
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * @param {string} id of a tbody
 * @param {(Node | string)[][][]} rows the contents of each row's cells
 */
export function showRows(id, rows) {
  const headings = byId(`${id}-table`).querySelectorAll("thead th");
  const cell = (/** @type {(Node | string)[]} */ contents, /** @type {number} */ column) => {
    const made = element(column === 0 ? "th" : "td", "", ...contents);
    if (column === 0) made.setAttribute("scope", "row");
    made.dataset.heading = headings[column].textContent ?? "";
    return made;
  };
  byId(`${id}-table`).hidden = rows.length === 0;
  show(id, ...rows.map((cells) => element("tr", "", ...cells.map(cell))));
}

/** @param {string} text */
export const note = (text) => element("div", "quiet", text);

/**
 * @param {string} text
 * @param {Tone} tone
 */
export const state = (text, tone) => element("span", `state ${tone}`, text);

/**
 * A figure and a remark, over a bar that only repeats them.
 * @param {string} figure
 * @param {string} remark
 * @param {number} share
 * @param {Tone} tone
 */
export function gauge(figure, remark, share, tone = "neutral") {
  const filled = element("div", "");
  filled.style.width = `${(100 * Math.min(share, 1)).toFixed(1)}%`;
  return element("div", `gauge ${tone}`, element("span", "", figure), note(remark), element("div", "bar", filled));
}

/**
 * @param {string} id of a form
 * @param {() => void} act
 */
export function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}
