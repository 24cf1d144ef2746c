// The pods that have no node. Each opens its why.

import { choose } from "./address.js";
import { byId, h, patch } from "./dom.js";
import { searchOf } from "./filter.js";
import { age, count, fullName, number } from "./format.js";
import { List } from "./list.js";
import { memo } from "./store.js";
import { badge } from "./teams.js";

/** The same in most rows, and so not worth their room. */
const PREAMBLE = /^0\/\d+ nodes are available: /;

/** @type {List<Waiter | PodName>} */
const list = new List(byId("waiting"), fullName, (pod) => choose({ open: `why:${fullName(pod)}` }));

/**
 * @param {Waiter | PodName} pod
 * @param {Team[]} teams
 * @param {number} nowMs
 */
function drawRow(pod, teams, nowMs) {
  const name = h("span.name", { title: fullName(pod) }, fullName(pod));
  if (!("message" in pod))
    return h("div.row", {}, h("div.line", {}, name), h("p.faint", {}, "Open it to see why."));
  return h(
    "div.row",
    {},
    h(
      "div.line",
      {},
      badge(teams[pod.team]?.name),
      name,
      pod.pods > 1 && h("span.faint", {}, `+${number(pod.pods - 1)} alike`),
      h("span.asks.faint", {}, pod.asks),
      pod.sinceMs > 0 && h("span.age.faint", {}, age(nowMs - pod.sinceMs)),
    ),
    h(
      "p.faint",
      { title: pod.message },
      pod.stuck && h("b.warn", {}, "Stuck: "),
      pod.message.replace(PREAMBLE, ""),
    ),
  );
}

/**
 * @param {Overview} overview
 * @param {number} rows
 */
function noteOf({ totals, moreWaiting }, rows) {
  if (totals.waitingPods === 0) return "No pod is waiting for a node.";
  const unlisted = `${count(moreWaiting, "less urgent pod")} not listed; search by name to find one.`;
  return [rows === 0 && "No waiting pod matches. ", moreWaiting > 0 && unlisted];
}

export const showWaiting = memo(
  /**
   * @param {Overview} overview
   * @param {(Waiter | PodName)[]} pods Those that pass the filter.
   * @param {View} view
   * @param {number} nowMs
   */
  (overview, pods, view, nowMs) => {
    const topic = `${searchOf(view)}\n${view.team}`.trim();
    const all = overview.totals.waitingPods;
    patch(byId("waiting-count"), all > 0 && `${count(all, "pod")}${topic && ", filtered"}`);
    patch(byId("waiting-note"), noteOf(overview, pods.length));
    list.show({ items: pods, topic, draw: (pod) => drawRow(pod, overview.teams, nowMs) });
  },
);
