// A list or grid of any length, of which only the cells in view exist. The list itself has the
// focus and names its current cell, so cells can come and go under the keyboard.
//
// CSS gives the cells' --cell-height and, for a grid, their least --cell-width, both in rem.

import { h, patch } from "./dom.js";

const SPARE_ROWS = 2;

/**
 * @template T
 * @typedef {object} Content
 * @property {T[]} items
 * @property {(item: T) => HTMLElement} draw
 * @property {string} [topic] When this changes, the list goes back to its top.
 */

/** @template T */
export class List {
  /** @type {Content<T>} */
  #content = { items: [], draw: () => h("div") };
  #index = 0;
  #columns = 1;
  #rowPx = 1;
  #sheet = h("div.sheet", { role: "none" });
  /**
   * The cells that are up to date with the content, by index.
   * @type {Map<number, Element>}
   */
  #cells = new Map();
  #element;
  #keyOf;
  #activate;

  /**
   * @param {HTMLElement} element
   * @param {(item: T) => string} keyOf
   * @param {(item: T) => void} activate
   */
  constructor(element, keyOf, activate) {
    this.#element = element;
    this.#keyOf = keyOf;
    this.#activate = activate;
    element.append(this.#sheet);
    element.addEventListener("scroll", () => this.#draw());
    element.addEventListener("focus", () => this.#onFocus());
    element.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => requestAnimationFrame(() => this.show(this.#content))).observe(
      element,
    );
  }

  /** @returns {T | undefined} */
  get current() {
    return this.#content.items[this.#index];
  }

  /**
   * Keeps the current item, and the top one in view, wherever they now are in the order.
   * @param {Content<T>} content
   */
  show(content) {
    const { scrollTop } = this.#element;
    const topRow = Math.floor(scrollTop / this.#rowPx);
    const withinRow = scrollTop / this.#rowPx - topRow;
    const isSameTopic = content.topic === this.#content.topic;
    const top = isSameTopic && scrollTop > 0 ? this.#follow(topRow * this.#columns, content) : 0;
    this.#index = isSameTopic ? this.#follow(this.#index, content) : 0;
    this.#content = content;
    this.#cells.clear();
    this.#measure();

    const wanted = (Math.floor(top / this.#columns) + (isSameTopic ? withinRow : 0)) * this.#rowPx;
    if (Math.abs(wanted - scrollTop) >= 1) this.#element.scrollTop = wanted;
    this.#draw();
  }

  /** @param {number} index */
  moveTo(index) {
    this.#index = Math.max(0, Math.min(index, this.#content.items.length - 1));
    this.#draw();
    this.#cells.get(this.#index)?.scrollIntoView({ block: "nearest" });
    this.#draw();
  }

  /**
   * Where the item at `index` is in `content`; if it has gone, the same place.
   * @param {number} index
   * @param {Content<T>} content
   */
  #follow(index, { items }) {
    const item = this.#content.items[index];
    const key = item && this.#keyOf(item);
    const found = items.findIndex((other) => this.#keyOf(other) === key);
    return found >= 0 ? found : Math.max(0, Math.min(index, items.length - 1));
  }

  #measure() {
    const { length } = this.#content.items;
    this.#element.hidden = length === 0;
    const style = getComputedStyle(this.#element);
    const remPx = Number.parseFloat(getComputedStyle(document.documentElement).fontSize);
    const px = (/** @type {string} */ name) =>
      Number.parseFloat(style.getPropertyValue(name)) * remPx;
    this.#rowPx = px("--cell-height");
    this.#columns = Math.floor(this.#sheet.clientWidth / px("--cell-width")) || 1;
    this.#sheet.style.setProperty("--columns", String(this.#columns));
    this.#sheet.style.setProperty("--rows", String(Math.ceil(length / this.#columns)));
  }

  #draw() {
    const { scrollTop, clientHeight } = this.#element;
    const { length } = this.#content.items;
    const firstRow = Math.max(0, Math.floor(scrollTop / this.#rowPx) - SPARE_ROWS);
    const endRow = Math.ceil((scrollTop + clientHeight) / this.#rowPx) + SPARE_ROWS;
    const shown = new Set(length > 0 ? [this.#index] : []);
    for (let i = firstRow * this.#columns; i < Math.min(endRow * this.#columns, length); i++)
      shown.add(i);
    const order = [...shown].sort((a, b) => a - b);
    patch(
      this.#sheet,
      order.map((index) => this.#cells.get(index) ?? this.#drawCell(index)),
    );
    this.#cells = new Map(order.map((index, i) => [index, this.#sheet.children[i]]));

    for (const [index, cell] of this.#cells)
      cell.classList.toggle("current", index === this.#index);
    const current = this.#cells.get(this.#index)?.id ?? "";
    if (this.#element.getAttribute("aria-activedescendant") !== current)
      this.#element.setAttribute("aria-activedescendant", current);
  }

  /** @param {number} index */
  #drawCell(index) {
    const { items, draw } = this.#content;
    const cell = draw(items[index]);
    cell.id = `${this.#element.id}-${index}`;
    cell.dataset.key = this.#keyOf(items[index]);
    cell.classList.add("cell");
    cell.style.setProperty("--row", String(Math.floor(index / this.#columns)));
    cell.style.setProperty("--column", String(index % this.#columns));
    if (!cell.hasAttribute("role")) {
      cell.setAttribute("role", "option");
      cell.setAttribute("aria-posinset", String(index + 1));
      cell.setAttribute("aria-setsize", String(items.length));
    }
    cell.onclick = (event) => {
      const endsSelecting = !getSelection()?.isCollapsed;
      this.moveTo(index);
      if (!endsSelecting && !event.defaultPrevented) this.#activate(items[index]);
    };
    return cell;
  }

  /** The focus must be in sight, and the scroll stay where it is. */
  #onFocus() {
    const { scrollTop, clientHeight } = this.#element;
    const offset = Math.floor(this.#index / this.#columns) * this.#rowPx - scrollTop;
    if (offset > -this.#rowPx && offset < clientHeight) return;
    const first = Math.ceil(scrollTop / this.#rowPx) * this.#columns;
    this.#index = Math.min(first, this.#content.items.length - 1);
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !this.current) return;
    const page = Math.max(1, Math.floor(this.#element.clientHeight / this.#rowPx)) * this.#columns;
    const across = this.#columns > 1 ? 1 : 0;
    const step = new Map([
      ["ArrowLeft", -across],
      ["ArrowRight", across],
      ["ArrowUp", -this.#columns],
      ["ArrowDown", this.#columns],
      ["PageUp", -page],
      ["PageDown", page],
      ["Home", -Infinity],
      ["End", Infinity],
    ]).get(event.key);
    if (step) this.moveTo(this.#index + step);
    else if (event.key === "Enter" || event.key === " ") this.#activate(this.current);
    else return;
    event.preventDefault();
  }
}
