// Which nodes and waiting pods the search and the filters leave.

import { sharesOf } from "./cards.js";
import { fullName } from "./format.js";
import { memo } from "./store.js";
import { isWithin, shortName } from "./teams.js";

export const NO_FILTER = { search: "", team: "", model: "", state: "" };

/** @param {View} view */
export function searchOf(view) {
  return view.search.trim().toLowerCase();
}

/** Differs between any two filters, and is empty for none. */
export function filterKey(/** @type {View} */ view) {
  const choices = [searchOf(view), view.team, view.model, view.state];
  return choices.some(Boolean) ? JSON.stringify(choices) : "";
}

/**
 * @param {string} search
 * @param {(string | null | undefined)[]} texts
 */
function isIn(search, ...texts) {
  return texts.some((text) => text?.toLowerCase().includes(search));
}

export const filterNodes = memo(
  /**
   * @param {Overview} overview
   * @param {View} view
   * @param {Found | undefined} found The server's answer, since only it knows the pods' names.
   */
  ({ nodes, teams }, view, found) => {
    const search = searchOf(view);
    const withPod = new Set(found?.nodes);
    /** @type {(node: MapNode, test: (team: string) => boolean) => boolean} */
    const hosts = (node, test) =>
      node.cards.some((card) => sharesOf(card, teams).some(({ team }) => team && test(team)));
    const isSought = (/** @type {MapNode} */ node) =>
      withPod.has(node.name) ||
      isIn(search, node.name, node.model) ||
      hosts(node, (team) => isIn(search, shortName(team)));

    return nodes.filter(
      (node) =>
        (!view.model || node.model === view.model) &&
        (!view.state || node.cards.some(([state]) => state === view.state)) &&
        (!view.team || hosts(node, (team) => isWithin(team, view.team))) &&
        (!search || isSought(node)),
    );
  },
);

export const filterWaiting = memo(
  /**
   * A pod that the search found, and that has no row in the overview, is only a name.
   * @param {Overview} overview
   * @param {View} view
   * @param {Found | undefined} found
   * @returns {(Waiter | PodName)[]}
   */
  ({ waiting, teams }, view, found) => {
    const search = searchOf(view);
    const rows = waiting.filter((row) => {
      const team = teams[row.team]?.name;
      return (
        (!view.team || isWithin(team, view.team)) &&
        isIn(search, fullName(row), row.owner, team && shortName(team))
      );
    });
    if (view.team) return rows;
    const listed = new Set(rows.map(fullName));
    return [...rows, ...(found?.waiting ?? []).filter((pod) => !listed.has(fullName(pod)))];
  },
);
