// Numbers and names, as the page shows them.

/** @param {Intl.NumberFormatOptions} options */
const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const whole = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", maximumFractionDigits: 0 });
export const precisePercent = formatter({ style: "percent", maximumSignificantDigits: 2 });

/** @param {number} rate */
export const errorRate = (rate) => (rate > 0 && rate < 1e-6 ? rate.toExponential(1) : precisePercent(rate));

/** @param {number} count */
export function bytes(count) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  const size = count / 1024 ** power;
  return `${size.toFixed(power > 0 && size < 100 ? 1 : 0)} ${units[power]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * With escapes for what would be invisible, or would reorder the text around it.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}\\]/gu, (character) => {
    const short = JSON.stringify(character).slice(1, -1);
    return short === character ? `\\u{${character.codePointAt(0)?.toString(16)}}` : short;
  });
}

/** @param {import("./api.js").Named} filter */
export function nameOf({ name, name_hex: hex }) {
  if (hex === undefined) return visible(name) || '""';
  return hex.replace(/../g, (pair) => (pair < "80" ? visible(String.fromCharCode(parseInt(pair, 16))) : `\\x${pair}`));
}
