// Making elements, and bringing the page into line with them. No markup is ever parsed.

/** Controls, and the marks that would show text in another order than it is copied in. */
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string} text */
function legible(text) {
  return text.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @param {Child} child
 * @returns {Node[]}
 */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (!child) return [];
  return [typeof child === "string" ? document.createTextNode(legible(child)) : child];
}

/**
 * @param {string} selector A tag and its classes: "span.name.faint".
 * @param {Record<string, string | number | boolean | ((event: Event) => void) | undefined>} attributes
 *   A function is the handler of a click, and a name that starts with "--" is a CSS variable.
 * @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    if (typeof value === "function") element.onclick = value;
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Gives `parent` these children, changing only what differs, so that focus, scroll and selected
 * text stay. Children are paired by their data-key, or else by tag and order.
 * @param {Node} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, nodesOf(children));
  // An element that changes places loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

/** @param {Iterable<Node>} nodes */
function byKey(nodes) {
  /** @type {Map<string, Node>} */
  const keyed = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const node of nodes) {
    const kind = `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;
    const count = counts.get(kind) ?? 0;
    counts.set(kind, count + 1);
    keyed.set(`${count} ${kind}`, node);
  }
  return keyed;
}

/**
 * @param {Node} parent
 * @param {Iterable<Node>} children
 */
function patchChildren(parent, children) {
  const present = byKey(parent.childNodes);
  const wanted = byKey(children);
  for (const [key, node] of present) if (!wanted.has(key)) parent.removeChild(node);

  let next = parent.firstChild;
  for (const [key, model] of wanted) {
    const node = present.get(key) ?? model;
    if (node !== model) patchNode(node, model);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function patchNode(node, model) {
  if (!(node instanceof HTMLElement && model instanceof HTMLElement)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames())
    if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name); // the user's doing
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) === value) continue;
    if (name === "style")
      node.style.cssText = value; // the page's policy forbids the attribute
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  patchChildren(node, model.childNodes);
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer").textContent = text;
}
