// Numbers, amounts and times in words.

const UP_TO_TWO_PLACES = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** Fractions matter less as the whole grows. */
export function number(/** @type {number} */ value) {
  return UP_TO_TWO_PLACES.format(Math.abs(value) >= 100 ? Math.round(value) : value);
}

/** @param {number} milli */
export function cards(milli) {
  return number(milli / 1000);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * Never rounds some to none, nor most to all.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const rounded = whole > 0 ? Math.round((100 * part) / whole) : 0;
  if (rounded === 0 && part > 0) return "<1%";
  return rounded === 100 && part < whole ? ">99%" : `${rounded}%`;
}

/** @param {number} mib */
export function memory(mib) {
  return mib < 1024 ? `${number(mib)} MiB` : `${number(Math.round(mib / 102.4) / 10)} GiB`;
}

/** @param {number} ms */
export function age(ms) {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return "<1m";
  if (minutes < 120) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** @param {PodName} object */
export function fullName({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
