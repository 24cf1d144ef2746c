// Reading a card of the overview, and drawing and describing it.

import { h } from "./dom.js";
import { percent } from "./format.js";
import { colourOf, lookOf, shortName } from "./teams.js";

export const WHOLE = 1000;

/** What a card's free part can be. */
export const FREE_STATES = /** @type {const} */ ({
  idle: { title: "Idle", meaning: "Cards that no pod holds" },
  spare: { title: "Spare", meaning: "The free parts of shared cards" },
  stranded: { title: "Stranded", meaning: "Free, but no pod of a size now in the cluster fits" },
  out: { title: "Out of service", meaning: "Free, but the card or its node is out of service" },
});

/** The team is undefined for memory that is taken outside any pod. */
/** @typedef {{team: string | undefined, milli: number}} Share */

/**
 * @param {Card} card
 * @param {Team[]} teams
 */
export function sharesOf([, ...pairs], teams) {
  /** @type {Share[]} */
  const shares = [];
  for (let i = 0; i < pairs.length; i += 2)
    shares.push({ team: teams[pairs[i]]?.name, milli: pairs[i + 1] });
  return shares;
}

/** @param {Share[]} shares */
export function restOf(shares) {
  return shares.reduce((rest, share) => rest - share.milli, WHOLE);
}

/**
 * "vision 50%, notebooks 25%, spare 25%"
 * @param {Card[0]} state
 * @param {Share[]} shares
 */
export function describeCard(state, shares) {
  const parts = shares.map(
    ({ team, milli }) => `${shortName(team ?? "no team")} ${percent(milli, WHOLE)}`,
  );
  if (state !== "full") {
    const rest = restOf(shares);
    const word = FREE_STATES[state].title.toLowerCase();
    parts.push(rest > 0 && rest < WHOLE ? `${word} ${percent(rest, WHOLE)}` : word);
  }
  return parts.join(", ");
}

/**
 * @param {Card[0]} state
 * @param {Share[]} shares
 * @param {{hasLetters?: boolean, isFaded?: (team: string | undefined) => boolean}} style
 */
export function drawCard(state, shares, { hasLetters, isFaded } = {}) {
  const drawShare = (/** @type {Share} */ { team, milli }) =>
    h(
      isFaded?.(team) ? "span.share.faded" : "span.share",
      { "--team": colourOf(team), "--part": milli / WHOLE },
      hasLetters && milli >= WHOLE / 4 && h("span", {}, lookOf(team).letters),
    );
  return h(`span.card.${state}`, { title: describeCard(state, shares) }, shares.map(drawShare));
}
