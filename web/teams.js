// How a team looks: a colour and, since colours run out and not everyone sees them, two letters.

import { h } from "./dom.js";
import { memo } from "./store.js";

/** As many as theme.css has. */
const COLOURS = 8;

/** @typedef {{colour: string, letters: string}} Look */

/** @type {Look} */
const NOBODY = { colour: "--team-none", letters: "?" };

/**
 * A team keeps its look while the page is open, whoever comes and goes.
 * @type {Map<string, Look>}
 */
const looks = new Map();

/** @param {string} team */
export function shortName(team) {
  return team.replace(/^root\./, "");
}

/**
 * @param {string} team
 * @param {Set<string>} taken
 */
function chooseLetters(team, taken) {
  const leaf = team.slice(team.lastIndexOf(".") + 1);
  const [first = "?", ...rest] = leaf.match(/[\p{L}\p{N}]/gu) ?? [];
  const digits = leaf.match(/\d{1,3}$/) ?? [];
  const choices = [...digits, ...rest.map((letter) => first.toUpperCase() + letter)];
  return choices.find((choice) => !taken.has(choice)) ?? choices[0] ?? first.toUpperCase();
}

/** Gives each new team the colour that is least in use, so the largest all differ. */
export const meetTeams = memo((/** @type {Team[]} */ teams) => {
  const uses = new Map(Array.from({ length: COLOURS }, (_, i) => [`--team-${i}`, 0]));
  const taken = new Set();
  const isKnown = (/** @type {Team} */ team) => Number(looks.has(team.name));
  for (const { name } of [...teams].sort(
    (a, b) => isKnown(b) - isKnown(a) || b.heldMilli - a.heldMilli,
  )) {
    const [[rarest]] = [...uses].sort((a, b) => a[1] - b[1]);
    const look = looks.get(name) ?? { colour: rarest, letters: chooseLetters(name, taken) };
    looks.set(name, look);
    uses.set(look.colour, (uses.get(look.colour) ?? 0) + 1);
    taken.add(look.letters);
  }
});

/** @param {string | null | undefined} team */
export function lookOf(team) {
  return looks.get(team ?? "") ?? NOBODY;
}

/**
 * The value of the CSS variable --team.
 * @param {string | null | undefined} team
 */
export function colourOf(team) {
  return `var(${lookOf(team).colour})`;
}

/** @param {string | null | undefined} team */
export function badge(team) {
  return h("span.badge", { "--team": colourOf(team), "aria-hidden": true }, lookOf(team).letters);
}

/**
 * Whether `team` is `chosen`, or a queue below it.
 * @param {string | undefined} team
 * @param {string} chosen
 */
export function isWithin(team, chosen) {
  return team !== undefined && (team === chosen || team.startsWith(`${chosen}.`));
}
