// Beside a long map, all of it at once. Each line is a run of nodes: what is held of them is drawn
// from the left, and what is stranded or out of service from the right.

import { restOf, sharesOf, WHOLE } from "./cards.js";
import { byId } from "./dom.js";
import { memo } from "./store.js";

const LINE_PX = 3;
const LEAST_SCREENS = 2;
const LEAST_NODES = 100;

const map = byId("map");
const minimap = byId("minimap");
const canvas = /** @type {HTMLCanvasElement} */ (minimap.querySelector("canvas"));

/** @type {MapNode[]} */
let shown = [];

/** @param {MapNode[]} nodes */
function tally(nodes) {
  const milli = { all: 0, held: 0, full: 0, idle: 0, spare: 0, stranded: 0, out: 0 };
  for (const card of nodes.flatMap((node) => node.cards)) {
    const rest = restOf(sharesOf(card, []));
    milli.all += WHOLE;
    milli.held += WHOLE - rest;
    milli[card[0]] += rest;
  }
  return milli;
}

function paint() {
  const context = canvas.getContext("2d");
  minimap.hidden =
    shown.length < LEAST_NODES || map.scrollHeight <= LEAST_SCREENS * map.clientHeight;
  if (minimap.hidden || !context) return;
  const width = minimap.clientWidth;
  const lines = Math.min(shown.length, Math.ceil(minimap.clientHeight / LINE_PX));
  Object.assign(canvas, { width, height: lines });
  const style = getComputedStyle(minimap);
  const colours = ["--edge", "--stranded", "--out"].map((name) => style.getPropertyValue(name));
  const startOf = (/** @type {number} */ line) => Math.floor((line * shown.length) / lines);

  for (let line = 0; line < lines; line++) {
    const { all, held, stranded, out } = tally(shown.slice(startOf(line), startOf(line + 1)));
    const px = (/** @type {number} */ milli) => Math.ceil((milli / all) * width);
    const runs = [
      [0, px(held)],
      [width, -px(stranded) - px(out)],
      [width, -px(out)],
    ];
    runs.forEach(([from, length], i) => {
      context.fillStyle = colours[i];
      context.fillRect(from, line, length, 1);
    });
  }
  placeWindow();
}

function placeWindow() {
  minimap.style.setProperty("--from", String(map.scrollTop / map.scrollHeight));
  minimap.style.setProperty("--part", String(map.clientHeight / map.scrollHeight));
}

/** @param {PointerEvent} event */
function drag(event) {
  if (event.buttons !== 1) return;
  minimap.setPointerCapture(event.pointerId);
  const { top, height } = minimap.getBoundingClientRect();
  map.scrollTop = ((event.clientY - top) / height) * map.scrollHeight - map.clientHeight / 2;
}

export const showMinimap = memo((/** @type {MapNode[]} */ nodes) => {
  shown = nodes;
  paint();
});

new ResizeObserver(() => requestAnimationFrame(paint)).observe(map);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
map.addEventListener("scroll", placeWindow);
minimap.addEventListener("pointerdown", drag);
minimap.addEventListener("pointermove", drag);
