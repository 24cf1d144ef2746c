// The keys that work anywhere on the page, and the help that lists them.

import { choose, toggle } from "./address.js";
import { FREE_STATES } from "./cards.js";
import { announce, byId, h } from "./dom.js";
import { NO_FILTER } from "./filter.js";
import { part } from "./prose.js";
import { state } from "./store.js";

/** @param {string} id */
function goTo(id) {
  const element = byId(id);
  if (getComputedStyle(element).visibility === "hidden") choose({ open: "" });
  if (element.hidden) announce(byId(`${id}-note`).textContent ?? "");
  else element.focus();
}

/** @type {[key: string, meaning: string, act: () => void][]} */
const SHORTCUTS = [
  ["/", "Search", () => goTo("search")],
  ["n", "Go to the nodes", () => goTo("map")],
  ["w", "Go to the waiting pods", () => goTo("waiting")],
  ["f", "Go to the findings", () => goTo("findings")],
  ["q", "Go to the queues", () => goTo("queues")],
  ["i", "Only nodes with idle cards", () => toggle("state", "idle")],
  ["s", "Only nodes with stranded capacity", () => toggle("state", "stranded")],
  ["d", "Dense or large cards", () => byId("dense").click()],
  ["?", "This help", () => toggle("open", "keys")],
];

const OTHER_KEYS = [
  ["← ↑ ↓ →", "Move in a list, as do Home, End and the page keys; fold or unfold a queue"],
  ["Enter", "Open; on a queue, show only its nodes and pods"],
  ["Esc", "Close the panel, or else clear the filters"],
];

/** @param {KeyboardEvent} event */
function actionOf({ key, target }) {
  if (key === "Escape") return () => choose(state.view.open ? { open: "" } : NO_FILTER);
  if (target instanceof HTMLSelectElement) return undefined;
  if (!(target instanceof HTMLInputElement)) return SHORTCUTS.find(([own]) => own === key)?.[2];
  return key === "Enter" ? () => goTo(byId("map").hidden ? "waiting" : "map") : undefined;
}

export function followKeys() {
  byId("help").addEventListener("click", () => toggle("open", "keys"));
  addEventListener("keydown", (event) => {
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.isComposing);
    const act = isPlain && actionOf(event);
    if (!act) return;
    event.preventDefault();
    act();
  });
}

export function drawKeys() {
  const keys = [...SHORTCUTS, ...OTHER_KEYS].map(([key, meaning]) => [
    h("dt", {}, h("kbd", {}, key)),
    h("dd", {}, meaning),
  ]);
  const marks = Object.entries(FREE_STATES).map(([name, { title, meaning }]) => [
    h("dt", {}, h(`span.swatch.${name}`), title),
    h("dd", {}, meaning),
  ]);
  const held =
    "A card fills from the bottom, in the colour and with the letters of each holder's team.";
  return [part("Keys", h("dl", {}, keys)), part("Marks", [h("p", {}, held), h("dl", {}, marks)])];
}
