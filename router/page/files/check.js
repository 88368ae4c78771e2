// The box that checks a key.
import { causeOf, checkKey, idOf } from "./api.js";
import { nameOf, visible } from "./text.js";
import { byId, element, field, onSubmit, show } from "./view.js";

const choice = /** @type {HTMLSelectElement} */ (byId("check-filter"));
let checks = 0;

/**
 * Offers these filters, and keeps the one that is chosen if it is among them.
 * @param {import("./api.js").Filter[]} filters
 */
export function offerFilters(filters) {
  const chosen = choice.value;
  const options = filters.map((filter) => new Option(nameOf(filter), idOf(filter)));
  show("check-filter", ...options.sort((a, b) => a.text.localeCompare(b.text)));
  choice.selectedIndex = Math.max(options.findIndex((option) => option.value === chosen), 0);
  field("check-fields").disabled = filters.length === 0;
}

async function check() {
  const turn = ++checks;
  const key = field("check-key").value;
  const name = choice.selectedOptions[0].text;
  const subject = `“${visible(key)}”`;
  show("check-answer", "Checking…");
  const [tone, word, meaning] = await checkKey(choice.value, key).then(
    (answer) =>
      answer === "no"
        ? ["idle", "No.", `${subject} was never added to ${name}.`]
        : ["neutral", "Maybe.", `${subject} was added to ${name}, or is a false positive.`],
    (failure) => ["bad", "Could not check:", causeOf(failure)],
  );
  if (turn === checks) show("check-answer", element("strong", tone, word), ` ${meaning}`);
}

onSubmit("check", check);
