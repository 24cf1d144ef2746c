// The rollouts that are under way.

import { byId, h, patch } from "./dom.js";
import { capitalised, fullName, number } from "./format.js";
import { memo } from "./store.js";

const MOST_SHOWN = 20;

/** @param {Rollout} rollout */
function isTroubled({ state }) {
  return state === "stalled" || state === "rolled back";
}

/** @param {Rollout} rollout */
function drawRollout(rollout) {
  const { kind, component, desired, updated, ready, state, message } = rollout;
  const name = [fullName(rollout), component].filter(Boolean).join(" ");
  const progress = `${number(updated)} of ${number(desired)} updated, ${number(ready)} ready`;
  return h(
    "li.rollout",
    { "data-key": `${kind}/${name}` },
    h(
      "div.line",
      {},
      h("span.name", { title: name }, name),
      h("span.faint", {}, kind),
      h(isTroubled(rollout) ? "b.asks.bad" : "span.asks.faint", {}, capitalised(state)),
    ),
    h(
      "div.line",
      {},
      h(
        "span.gauge",
        { "aria-hidden": true },
        h("span.level", { "--part": Math.min(updated / desired || 0, 1) }),
      ),
      h("span.faint", {}, progress),
    ),
    message && h("p.faint", {}, message),
  );
}

export const showRollouts = memo((/** @type {Rollout[]} */ rollouts) => {
  const sorted = [...rollouts].sort((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
  const more = rollouts.length - MOST_SHOWN;
  patch(byId("rollouts-count"), rollouts.length > 0 && `${number(rollouts.length)} under way`);
  patch(byId("rollouts"), sorted.slice(0, MOST_SHOWN).map(drawRollout));
  patch(
    byId("rollouts-note"),
    rollouts.length === 0 && "No rollout is under way.",
    more > 0 && `And ${number(more)} more.`,
  );
});
