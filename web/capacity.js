// The fleet's totals. They are the map's legend too, and each kind of free capacity is a filter.

import { toggle } from "./address.js";
import { FREE_STATES, WHOLE } from "./cards.js";
import { byId, h, patch } from "./dom.js";
import { cards, count, percent } from "./format.js";
import { memo } from "./store.js";
import { colourOf, shortName } from "./teams.js";

const MOST_TEAMS_IN_BAR = 8;
const STATES = /** @type {FreeState[]} */ (Object.keys(FREE_STATES));

/**
 * @param {Child} title
 * @param {number} milli
 * @param {string} remark
 */
function drawFigure(title, milli, remark) {
  return [
    h("span.title", {}, title),
    " ",
    h("span.amount", {}, h("b", {}, cards(milli)), " ", h("span.faint", {}, remark)),
  ];
}

/** @param {Overview} overview */
function drawBar({ totals, teams }) {
  const largest = [...teams].sort((a, b) => b.heldMilli - a.heldMilli).slice(0, MOST_TEAMS_IN_BAR);
  const others = largest.reduce((rest, team) => rest - team.heldMilli, totals.heldMilli);
  /** @type {(kind: string, name: string, milli: number, team?: string) => Child} */
  const part = (kind, name, milli, team) =>
    milli > 0 &&
    h(`span.${kind}`, {
      title: `${name}: ${cards(milli)}`,
      "--part": milli,
      "--team": colourOf(team),
    });
  return h(
    "div.bar",
    { "aria-hidden": true },
    largest.map(({ name, heldMilli }) => part("held", shortName(name), heldMilli, name)),
    part("held", "Others", others),
    STATES.map((state) => part(state, FREE_STATES[state].title, totals[`${state}Milli`])),
  );
}

export const showCapacity = memo((/** @type {Overview} */ overview, /** @type {View} */ view) => {
  const { totals } = overview;
  const whole = totals.cards * WHOLE;
  const drawState = (/** @type {FreeState} */ state) => {
    const milli = totals[`${state}Milli`];
    const { title, meaning } = FREE_STATES[state];
    return h(
      "button.figure",
      {
        id: state,
        title: meaning,
        "aria-pressed": view.state === state,
        onclick: () => toggle("state", state),
      },
      drawFigure([h(`span.swatch.${state}`), title], milli, percent(milli, whole)),
    );
  };
  const ofAll = `of ${count(totals.cards, "card")}, ${percent(totals.heldMilli, whole)}`;
  patch(
    byId("capacity"),
    h(
      "div.figures",
      {},
      h("div.figure", { id: "held" }, drawFigure("Held", totals.heldMilli, ofAll)),
      STATES.map(drawState),
      h(
        "div.figure",
        { id: "asked" },
        drawFigure("Asked for", totals.waitingMilli, `by ${count(totals.waitingPods, "pod")}`),
      ),
    ),
    whole > 0 && drawBar(overview),
  );
});
