// The panel of a waiting pod: what `berth why` says of it.

import { h } from "./dom.js";
import { count } from "./format.js";
import { bullets, commands, nodeLink, part, some } from "./prose.js";

const MOST_GROUPS = 20;

/**
 * @param {string[]} names
 * @param {number} total
 */
function drawNodes(names, total) {
  const links = some(names, (name) => nodeLink(name), total);
  return h("p.names", {}, links);
}

/**
 * Where there is no command, the caveat ends with the patch to merge by hand.
 * @param {Fix} fix
 */
function drawFix(fix) {
  const patch = JSON.stringify(fix.patch);
  const steps =
    fix.commands.length === 0 && fix.caveat.endsWith(patch)
      ? [h("p.faint", {}, fix.caveat.slice(0, -patch.length)), commands([patch])]
      : [
          fix.commands.length > 0 && commands(fix.commands),
          fix.caveat && h("p.faint", {}, fix.caveat),
        ];
  return h(
    "li",
    { "data-key": fix.summary },
    h("p", {}, `${fix.summary} It then fits on `, nodeLink(fix.node), "."),
    steps,
  );
}

/** @param {Why} why */
function drawFixes({ fixes, blockers, gang }) {
  if (fixes.length > 0)
    return [
      h(
        "p.faint",
        {},
        `${fixes.length > 1 ? "Each of these" : "This"} makes it fit. Nothing has been applied.`,
      ),
      h("ol.fixes", {}, fixes.map(drawFix)),
    ];
  const none = "No small change was found that makes it fit. A finding may give a deeper cause.";
  return blockers.length > 0 && !gang && h("p.faint", {}, none);
}

/** @param {Why["blockers"]} groups */
function drawBlockers(groups) {
  const drawn = groups
    .slice(0, MOST_GROUPS)
    .map(({ nodes, nodeCount, reasons }) =>
      h(
        "div.group",
        { "data-key": nodes[0] },
        drawNodes(nodes, nodeCount),
        nodeCount > 1 && h("p.faint", {}, "On the first:"),
        bullets(reasons),
      ),
    );
  const rest = groups.slice(MOST_GROUPS).reduce((sum, group) => sum + group.nodeCount, 0);
  return rest > 0
    ? [drawn, h("p.faint", {}, `And ${count(rest, "node")} further from fitting.`)]
    : drawn;
}

/** @param {Why} why */
export function drawWhy(why) {
  const { feasibleNodes, message, gang, heldBack } = why;
  const fits = feasibleNodes.length;
  const reasons = [...new Set([message, gang, heldBack])].filter(Boolean);
  return [
    h(
      reasons.length > 0 ? "div.verdict.stuck" : "div.verdict",
      {},
      h("b", {}, fits > 0 ? `It fits on ${count(fits, "node")}.` : "No node can take it now."),
      reasons.map((reason) => h("p", {}, reason)),
    ),
    part("Fixes", drawFixes(why)),
    part("Where it fits", fits > 0 && drawNodes(feasibleNodes, fits)),
    part("In the way, closest to fitting first", drawBlockers(why.blockers)),
  ];
}
