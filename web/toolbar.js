// The search box and the filters above the map.

import { choose, toggle } from "./address.js";
import { byId, h, patch } from "./dom.js";
import { filterKey, NO_FILTER } from "./filter.js";
import { cards, number } from "./format.js";
import { isDense } from "./map.js";
import { memo } from "./store.js";
import { badge, shortName } from "./teams.js";

const MOST_TEAMS = 8;

const search = /** @type {HTMLInputElement} */ (byId("search"));
const model = /** @type {HTMLSelectElement} */ (byId("model"));

/**
 * The largest, and the chosen one whatever it holds.
 * @param {Team[]} teams
 * @param {string} chosen
 */
function drawTeams(teams, chosen) {
  const largest = new Set(
    [...teams].sort((a, b) => b.heldMilli - a.heldMilli).slice(0, MOST_TEAMS),
  );
  const shown = teams.filter((team) => largest.has(team) || team.name === chosen);
  /** @type {(name: string, team?: Team) => Child} */
  const drawChip = (name, team) =>
    h(
      "button.chip",
      { "data-key": name, "aria-pressed": name === chosen, onclick: () => toggle("team", name) },
      team && badge(name),
      h("span.name", {}, shortName(name)),
      team && [" ", h("span.faint", {}, cards(team.heldMilli))],
    );
  const more = teams.length - shown.length;
  return [
    shown.map((team) => drawChip(team.name, team)),
    chosen && !shown.some((team) => team.name === chosen) && drawChip(chosen),
    more > 0 && h("span.chip.faint", {}, `+${number(more)} smaller`),
  ];
}

export const showToolbar = memo((/** @type {Overview} */ overview, /** @type {View} */ view) => {
  if (search.value !== view.search) search.value = view.search;

  const models = new Set(["", view.model, ...overview.nodes.map((node) => node.model)]);
  const drawModel = (/** @type {string} */ value) =>
    h("option", { value, "data-key": value }, value || "All models");
  patch(model, [...models].sort().map(drawModel));
  if (model.value !== view.model) model.value = view.model;

  const dense = isDense(overview, view);
  byId("dense").setAttribute("aria-pressed", String(dense));
  byId("dense").onclick = () => choose({ size: dense ? "large" : "dense" });
  byId("clear").setAttribute("aria-disabled", String(!filterKey(view)));
  patch(byId("teams"), drawTeams(overview.teams, view.team));
});

search.addEventListener("input", () => choose({ search: search.value }));
model.addEventListener("change", () => choose({ model: model.value }));
byId("clear").addEventListener("click", () => choose(NO_FILTER));
