// The panel of a node: who holds each card, and what else is left there.

import { drawCard, FREE_STATES, WHOLE } from "./cards.js";
import { h } from "./dom.js";
import { count, memory, number, percent } from "./format.js";
import { part } from "./prose.js";
import { badge, shortName } from "./teams.js";

const MIB = 2 ** 20;
const MODES = {
  inventory: "Card by card",
  hami: "Card by card, by HAMi",
  counted: "By count, so which card a pod has is not known",
  dra: "Through ResourceClaims",
  unreadable: "Not at all: its inventory cannot be read",
};
const STRANDED_BY = {
  cpu: "too little CPU is left",
  memory: "too little memory is left",
  pods: "it may take no more pods",
  fragments: "the pieces that are left are too small",
};

/** @param {Holder} holder */
function drawHolder({ namespace, name, team, milli, memoryMiB, cores, guessed }) {
  const share = [memoryMiB > 0 && memory(memoryMiB), cores > 0 && `${cores}% of cores`];
  const amount = milli === WHOLE ? "whole" : share.filter(Boolean).join(", ");
  return h(
    "div.line",
    { title: team ? shortName(team) : undefined },
    badge(team),
    h("span.holder", {}, namespace ? `${namespace}/${name}` : name),
    h("span.asks.faint", {}, amount || percent(milli, WHOLE), guessed && ", on some card"),
  );
}

/**
 * @param {CardDetail} card
 * @param {NodeDetail} node
 */
function drawCardRow(card, node) {
  const shares = card.holders.map(({ team, milli }) => ({ team: team ?? undefined, milli }));
  const free =
    card.heldMilli > 0 && card.heldMilli < WHOLE && percent(WHOLE - card.heldMilli, WHOLE);
  const state = card.state !== "full" && FREE_STATES[card.state].title.toLowerCase();
  const facts = [
    card.id,
    card.model !== node.model && card.model,
    card.memoryMiB > 0 && memory(card.memoryMiB),
  ];
  return h(
    "li",
    {},
    h("div.rack", { "aria-hidden": true }, drawCard(card.state, shares)),
    h(
      "div",
      {},
      card.holders.map(drawHolder),
      state &&
        h("p", {}, card.fault && h("b.bad", {}, `${card.fault}, `), free && `${free} `, state),
      h("p.faint.small", {}, facts.filter(Boolean).join(" · ")),
    ),
  );
}

/** @param {NodeDetail} node */
export function drawNode(node) {
  const { cpuMilli: cpu, memoryBytes: bytes } = node;
  const facts = [
    ["Model", node.model || "Not known"],
    ["Scheduled", MODES[node.mode]],
    ["CPUs free", `${number(cpu.free / 1000)} of ${number(cpu.allocatable / 1000)}`],
    ["Memory free", `${memory(bytes.free / MIB)} of ${memory(bytes.allocatable / MIB)}`],
  ];
  const rows = node.cards.map((card) => drawCardRow(card, node));
  return [
    node.out && h("p.verdict.stuck", {}, `This node is out of service: ${node.out}.`),
    node.stranded &&
      h(
        "p.verdict.stuck",
        {},
        `No pod of a size now in the cluster fits on what is free here: ${STRANDED_BY[node.stranded]}.`,
      ),
    h(
      "dl",
      {},
      facts.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
    ),
    part(count(rows.length, "card"), rows.length > 0 && h("ol.holdings", {}, rows)),
    !!node.moreCards &&
      h("p.faint", {}, `And ${number(node.moreCards)} more, which the totals count.`),
  ];
}
