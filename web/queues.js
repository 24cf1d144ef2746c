// The queue tree: the cards that each queue holds, against its guarantee and its max.

import { choose, toggle } from "./address.js";
import { byId, h, patch } from "./dom.js";
import { count, fullName, number } from "./format.js";
import { List } from "./list.js";
import { folded } from "./prose.js";
import { memo, state, update } from "./store.js";
import { badge, colourOf, shortName } from "./teams.js";

/** @typedef {Queue & {depth: number, place: number, siblings: number}} Row */

/** @type {ReadonlySet<string>} */
let closed = new Set();

/** @type {List<Row>} */
const list = new List(
  byId("queues"),
  (queue) => queue.path,
  (queue) => (queue.parent ? toggle("team", teamOf(queue)) : choose({ team: "" })),
);

/** @param {Queue} queue */
function teamOf({ path }) {
  return state.overview?.teamsAre === "namespaces" ? shortName(path) : path;
}

/** @param {Queue} queue */
function fold({ path }) {
  const next = new Set(closed);
  if (!next.delete(path)) next.add(path);
  closed = next;
  update();
}

/** Depth first, without what is folded away. */
const rowsOf = memo((/** @type {Queue[]} */ queues, /** @type {ReadonlySet<string>} */ shut) => {
  /** @type {Map<string | null, Queue[]>} */
  const children = new Map([[null, []]]);
  for (const queue of queues) children.set(queue.path, []);
  for (const queue of queues) children.get(queue.parent)?.push(queue);
  /** @type {(parent: string | null, depth: number) => Row[]} */
  const below = (parent, depth) =>
    (children.get(parent) ?? []).flatMap((queue, i, { length }) => [
      { ...queue, depth, place: i + 1, siblings: length },
      ...(shut.has(queue.path) ? [] : below(queue.path, depth + 1)),
    ]);
  return below(null, 0);
});

/** @param {Amounts} amounts */
function gpusOf(amounts) {
  return Object.entries(amounts).filter(([resource]) => resource.endsWith("/gpu"));
}

/** @param {Amounts} amounts */
function cardsOf(amounts) {
  return gpusOf(amounts).reduce((sum, [, amount]) => sum + amount, 0);
}

/**
 * A max that leaves another vendor's cards open is no bound on the sum, so it names its vendor.
 * @param {Queue} queue
 * @param {Queue} root Whose max is what the nodes offer.
 */
function maxOf({ max }, root) {
  const capped = gpusOf(max);
  if (capped.length === 0) return { text: "", cards: 0 };
  if (gpusOf(root.max).every(([resource, offered]) => resource in max || offered === 0))
    return { text: number(cardsOf(max)), cards: cardsOf(max) };
  const texts = capped.map(([resource, amount]) => `${number(amount)} ${resource.split(".")[0]}`);
  return { text: texts.join(", "), cards: 0 };
}

/** @param {Queue} queue */
function breakDown(queue) {
  return /** @type {const} */ (["held", "guaranteed", "max"])
    .flatMap((figure) =>
      gpusOf(queue[figure]).map(([name, n]) => `${figure}: ${number(n)} ${name}`),
    )
    .join("\n");
}

/**
 * @param {Row} queue
 * @param {Queue} root
 * @param {number} scale The cards that a full gauge stands for. The root has none: it would dwarf the rest.
 * @param {string} chosen
 */
function drawRow(queue, root, scale, chosen) {
  const [held, guaranteed, max] = [
    cardsOf(queue.held),
    cardsOf(queue.guaranteed),
    maxOf(queue, root),
  ];
  const name = queue.path.slice(queue.path.lastIndexOf(".") + 1);
  const team = teamOf(queue);
  const figures = [
    ["held", number(held)],
    ["guaranteed", guaranteed > 0 ? number(guaranteed) : ""],
    ["max", max.text],
    ["pods waiting", queue.waitingPods > 0 ? number(queue.waitingPods) : ""],
  ];
  const onTwist = (/** @type {Event} */ event) => {
    event.preventDefault();
    fold(queue);
  };
  /** @type {(kind: string, cards: number) => Child} */
  const mark = (kind, cards) =>
    cards > 0 && queue.parent && h(`span.${kind}`, { "--part": Math.min(cards / scale, 1) });
  return h(
    "div.queue",
    {
      role: "treeitem",
      title: breakDown(queue),
      "aria-label": [name, ...figures.filter(([, text]) => text).map((f) => f.join(" "))].join(
        ", ",
      ),
      "aria-level": queue.depth + 1,
      "aria-posinset": queue.place,
      "aria-setsize": queue.siblings,
      "aria-expanded": queue.leaf ? undefined : !closed.has(queue.path),
      "aria-selected": team === chosen,
      "--depth": queue.depth,
      "--team": colourOf(team),
    },
    h(
      "span.line",
      {},
      queue.leaf ? badge(team) : h("span.twist", { onclick: onTwist }),
      h("span.name", {}, name),
    ),
    h("span.gauge", {}, mark("room", max.cards), mark("level", held), mark("bracket", guaranteed)),
    figures.map(([figure, text]) => h(figure === "held" ? "span" : "span.faint", {}, text || "–")),
  );
}

/** @param {Queues} report */
function drawNotes({ file, rejectedPods }) {
  const rejections = rejectedPods.map((pod) => `${fullName(pod)}: ${pod.message}`);
  return [
    file.fault && h("p.bad", {}, `The queue file is refused: ${file.fault}`),
    folded(`${count(rejections.length, "pod")} that no queue takes`, rejections),
    folded(`${count(file.remarks.length, "remark")} on the queue file`, file.remarks),
  ];
}

const showTree = memo(
  /**
   * @param {Queues} report
   * @param {Row[]} rows
   * @param {string} chosen
   * @param {Team[]} _teams Their looks come with them.
   */
  (report, rows, chosen, _teams) => {
    const { configMap, unread } = report.file;
    const [root, ...others] = report.queues;
    const scale = others.reduce(
      (most, q) => Math.max(most, cardsOf(q.held), cardsOf(q.guaranteed)),
      1,
    );
    const fallback = unread ? "the queue file could not be read" : "one for each namespace";
    patch(
      byId("queues-count"),
      `in cards; ${configMap && !report.file.fault ? `from ${configMap}` : fallback}`,
    );
    patch(byId("queues-note"), drawNotes(report));
    list.show({
      items: rows,
      draw: (row) => drawRow(row, root, scale, chosen),
    });
  },
);

/**
 * @param {Queues} report
 * @param {Team[]} teams
 * @param {View} view
 */
export function showQueues(report, teams, view) {
  showTree(report, rowsOf(report.queues, closed), view.team, teams);
}

byId("queues").addEventListener("keydown", ({ key, altKey }) => {
  const queue = list.current;
  if (!queue || !state.queues || altKey) return;
  const isOpen = !queue.leaf && !closed.has(queue.path);
  if (!queue.leaf && key === (isOpen ? "ArrowLeft" : "ArrowRight")) fold(queue);
  else if (key === "ArrowLeft")
    list.moveTo(rowsOf(state.queues.queues, closed).findIndex((row) => row.path === queue.parent));
});
