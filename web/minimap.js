// Beside a long map, all of it at once: each line is a run of nodes, split as their cards are.

import { restOf, sharesOf, WHOLE } from "./cards.js";
import { byId } from "./dom.js";
import { memo } from "./store.js";
import { lookOf } from "./teams.js";

const LINE_PX = 3;
const LEAST_SCREENS = 2;

const map = byId("map");
const minimap = byId("minimap");
const canvas = /** @type {HTMLCanvasElement} */ (minimap.querySelector("canvas"));

/** @type {{nodes: MapNode[], teams: Team[]}} */
let shown = { nodes: [], teams: [] };

/**
 * How much of these nodes each CSS colour stands for.
 * @param {MapNode[]} nodes
 */
function tally(nodes) {
  /** @type {Map<string, number>} */
  const amounts = new Map();
  /** @type {(colour: string, milli: number) => unknown} */
  const add = (colour, milli) => amounts.set(colour, (amounts.get(colour) ?? 0) + milli);
  for (const card of nodes.flatMap((node) => node.cards)) {
    const shares = sharesOf(card, shown.teams);
    for (const { team, milli } of shares) add(lookOf(team).colour, milli);
    add(`--${card[0]}`, restOf(shares));
  }
  return amounts;
}

/** Held parts start from the left, and troubled ones from the right. */
function paint() {
  const { nodes } = shown;
  const context = canvas.getContext("2d");
  minimap.hidden = map.scrollHeight <= LEAST_SCREENS * map.clientHeight;
  if (minimap.hidden || !context) return;
  canvas.width = minimap.clientWidth;
  canvas.height = Math.min(nodes.length, Math.ceil(minimap.clientHeight / LINE_PX));
  const style = getComputedStyle(minimap);
  const startOf = (/** @type {number} */ line) => Math.floor((line * nodes.length) / canvas.height);

  for (let line = 0; line < canvas.height; line++) {
    const run = nodes.slice(startOf(line), startOf(line + 1));
    const milli = run.reduce((sum, node) => sum + node.cards.length * WHOLE, 0);
    let [left, right] = [0, canvas.width];
    for (const [colour, amount] of [...tally(run)].sort()) {
      const width = (amount / milli) * canvas.width;
      context.fillStyle = style.getPropertyValue(colour);
      if (colour.startsWith("--team")) {
        context.fillRect(left, line, width, 1);
        left += width;
      } else if (amount > 0 && (colour === "--out" || colour === "--stranded")) {
        right -= Math.ceil(width);
        context.fillRect(right, line, Math.ceil(width), 1);
      }
    }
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

export const showMinimap = memo((/** @type {MapNode[]} */ nodes, /** @type {Team[]} */ teams) => {
  shown = { nodes, teams };
  paint();
});

new ResizeObserver(() => requestAnimationFrame(paint)).observe(map);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
map.addEventListener("scroll", placeWindow);
minimap.addEventListener("pointerdown", drag);
minimap.addEventListener("pointermove", drag);
