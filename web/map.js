// The map: a tile for each node, with its cards filled by their holders.

import { choose } from "./address.js";
import { describeCard, drawCard, sharesOf } from "./cards.js";
import { byId, h, patch } from "./dom.js";
import { filterKey } from "./filter.js";
import { count, number } from "./format.js";
import { List } from "./list.js";
import { memo } from "./store.js";
import { isWithin } from "./teams.js";

const MOST_NODES_IN_LARGE = 60;
const STRANDED_BY = {
  cpu: "short of CPU",
  memory: "short of memory",
  pods: "at its pod limit",
  fragments: "fragmented",
};

/** @type {List<MapNode>} */
const list = new List(
  byId("map"),
  (node) => node.name,
  (node) => choose({ open: `node:${node.name}` }),
);

/**
 * @param {Overview} overview
 * @param {View} view
 */
export function isDense(overview, view) {
  return view.size ? view.size === "dense" : overview.nodes.length > MOST_NODES_IN_LARGE;
}

/** Without its domain, as in "ip-10-1-2-3.ec2.internal". An address stays whole. */
function hostOf(/** @type {string} */ name) {
  return name.replace(/(\.[a-z][^.]*){2,}$/, "");
}

/** @param {MapNode} node */
function troubleOf(node) {
  if (node.out) return { kind: "bad", text: node.out };
  if (node.stranded) return { kind: "warn", text: STRANDED_BY[node.stranded] };
  const out = node.cards.filter(([state]) => state === "out").length;
  return out > 0 ? { kind: "bad", text: `${count(out, "card")} out` } : undefined;
}

/**
 * For a screen reader, with like cards together: "2 cards: vision 100%; 1 card: idle".
 * @param {MapNode} node
 * @param {Team[]} teams
 */
function describeCards(node, teams) {
  /** @type {Map<string, number>} */
  const alike = new Map();
  for (const card of node.cards) {
    const text = describeCard(card[0], sharesOf(card, teams));
    alike.set(text, (alike.get(text) ?? 0) + 1);
  }
  return [...alike].map(([text, cards]) => `${count(cards, "card")}: ${text}`).join("; ");
}

/**
 * @param {MapNode} node
 * @param {Team[]} teams
 * @param {View} view
 * @param {boolean} dense
 */
function drawTile(node, teams, view, dense) {
  const isCrowded = node.cards.length > 8;
  const hasLetters = !dense && !isCrowded;
  const trouble = troubleOf(node);
  const title = [node.name, node.model, trouble?.text].filter(Boolean).join(", ");
  const isFaded = (/** @type {string | undefined} */ team) =>
    view.team ? !isWithin(team, view.team) : view.state !== "";
  const across = [8, 16, 32].find((columns) => node.cards.length <= columns ** 2 / 8);
  return h(
    "div.tile",
    {
      "aria-label": `${title}. ${describeCards(node, teams)}`,
      "aria-selected": view.open === `node:${node.name}`,
    },
    h(
      "div.caption",
      { title },
      h("span.name", {}, h("bdi", {}, hostOf(node.name))),
      h("span.model", {}, node.model.replace(/^(NVIDIA|AMD)[ -](Instinct[ -])?/, "")),
      !!node.moreCards && h("span.remark", {}, `+${count(node.moreCards, "card")}`),
      trouble && h(`span.remark.${trouble.kind}`, {}, trouble.text),
    ),
    h(
      isCrowded ? "div.rack.crowded" : "div.rack",
      { "--across": across },
      node.cards.map((card) => drawCard(card[0], sharesOf(card, teams), { hasLetters, isFaded })),
    ),
  );
}

/**
 * @param {Overview} overview
 * @param {boolean} isSearching
 */
function explainEmpty({ totals }, isSearching) {
  if (totals.nodes === 0) return "There are no nodes.";
  if (totals.gpuNodes === 0) return `Of ${count(totals.nodes, "node")}, none offers a GPU.`;
  return isSearching ? "Searching…" : "No node matches.";
}

export const showMap = memo(
  /**
   * @param {Overview} overview
   * @param {MapNode[]} nodes Those that pass the filter.
   * @param {View} view
   * @param {boolean} isSearching
   */
  (overview, nodes, view, isSearching) => {
    const topic = filterKey(view);
    const all = number(overview.nodes.length);
    patch(byId("map-count"), topic ? `${number(nodes.length)} of ${all}` : `${all} with GPUs`);
    patch(byId("map-note"), nodes.length === 0 && explainEmpty(overview, isSearching));
    const dense = isDense(overview, view);
    byId("map").classList.toggle("dense", dense);
    list.show({ items: nodes, topic, draw: (node) => drawTile(node, overview.teams, view, dense) });
  },
);
