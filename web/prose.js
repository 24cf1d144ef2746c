// The pieces that panels and notes are made of.

import { choose } from "./address.js";
import { announce, h } from "./dom.js";
import { number } from "./format.js";

const MOST_LISTED = 12;

/**
 * A heading and what is under it, or nothing if there is nothing.
 * @param {string} title
 * @param {Child} body
 */
export function part(title, body) {
  const isEmpty = Array.isArray(body) ? body.length === 0 : !body;
  return !isEmpty && h("div.part", { "data-key": title }, h("h3", {}, title), body);
}

/** @param {Child[]} items */
export function bullets(items) {
  const lines = items.map((item) => h("li", {}, item));
  return lines.length > 0 && h("ul.bullets", {}, lines);
}

/**
 * The first few, and how many more there are.
 * @param {string[]} items
 * @param {(item: string) => Child} draw
 * @param {number} total
 */
export function some(items, draw, total = items.length) {
  const shown = items.slice(0, MOST_LISTED).map(draw);
  const more = total - shown.length;
  return more > 0 ? [...shown, h("span.faint", {}, `and ${number(more)} more`)] : shown;
}

/**
 * @param {string} summary
 * @param {string[]} lines
 */
export function folded(summary, lines) {
  const list = bullets(some(lines, String));
  return list && h("details", {}, h("summary", {}, summary), list);
}

/** @param {string} name */
export function nodeLink(name, text = name) {
  const open = `node:${name}`;
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    choose({ open });
  };
  return h("a", { href: `#${new URLSearchParams({ open })}`, "data-key": name, onclick }, text);
}

/**
 * @param {Event} event
 * @param {string} text
 */
async function copy({ target }, text) {
  if (!(target instanceof HTMLElement)) return;
  try {
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
    setTimeout(() => target.replaceChildren("Copy"), 1500);
    announce("Copied");
  } catch {
    getSelection()?.selectAllChildren(target.nextElementSibling ?? target);
    announce("The browser did not allow copying. The text is selected.");
  }
}

/** @param {string[]} lines */
export function commands(lines) {
  const text = lines.join("\n");
  // A word is a box, so that a line does not break at a flag's dash.
  const words = text.split(/(\s+)/).map((word, i) => (i % 2 ? word : h("span", {}, word)));
  return h(
    "div.commands",
    {},
    h("button", { onclick: (event) => copy(event, text) }, "Copy"),
    h("pre", {}, words),
  );
}
