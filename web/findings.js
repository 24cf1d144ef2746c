// Doctor's findings: their list, and the panel of one.

import { choose } from "./address.js";
import { byId, h, patch } from "./dom.js";
import { number } from "./format.js";
import { List } from "./list.js";
import { bullets, commands, folded, nodeLink, part, some } from "./prose.js";
import { memo } from "./store.js";

/** A summary has numbers that change, so it does not tell a finding from another. */
function keyOf(/** @type {Finding} */ finding) {
  return `${finding.cause}:${finding.culprits[0] ?? finding.affected[0] ?? ""}`;
}

/** @type {List<Finding>} */
const list = new List(byId("findings"), keyOf, (one) => choose({ open: `finding:${keyOf(one)}` }));

/** @param {Finding} finding */
function drawRow({ cause, summary, affected }) {
  return h(
    "div.row",
    {},
    h(
      "div.line",
      {},
      h("span.name", {}, cause),
      affected.length > 1 && h("span.asks.faint", {}, `affects ${number(affected.length)}`),
    ),
    h("p.faint", { title: summary }, summary),
  );
}

export const showFindings = memo((/** @type {Doctor | undefined} */ doctor) => {
  const findings = doctor?.findings ?? [];
  const unread = doctor?.unread ?? [];
  const none =
    unread.length > 0 ? "Nothing is wrong in what could be read." : "Doctor finds no fault.";
  patch(byId("findings-count"), findings.length > 0 && `${number(findings.length)}, worst first`);
  patch(
    byId("findings-note"),
    findings.length === 0 && h("p", {}, doctor ? none : "Doctor is looking…"),
    folded("What could not be read", unread),
  );
  list.show({ items: findings, draw: drawRow });
});

/** @param {string} reference */
function drawObject(reference) {
  return reference.startsWith("Node/") ? nodeLink(reference.slice(5), reference) : reference;
}

/** The fix is lines of advice, among which are runs of its commands. */
function drawFix(/** @type {Finding} */ finding) {
  /** @type {(string | string[])[]} */
  const runs = [];
  for (const line of finding.fix.split("\n").map((text) => text.trim())) {
    const last = runs.at(-1);
    if (!finding.commands.includes(line)) runs.push(line);
    else if (Array.isArray(last)) last.push(line);
    else runs.push([line]);
  }
  return runs.map((run) => (Array.isArray(run) ? commands(run) : run && h("p", {}, run)));
}

/**
 * @param {string} key
 * @param {Doctor | undefined} doctor
 */
export function drawFinding(key, doctor) {
  const finding = doctor?.findings.find((other) => keyOf(other) === key);
  if (!finding) return h("p.verdict", {}, doctor ? "Doctor no longer finds this." : "Loading…");
  return [
    h("p.verdict.stuck", {}, finding.summary),
    part("Fix", drawFix(finding)),
    part("Evidence", bullets(finding.evidence)),
    part("At fault", bullets(some(finding.culprits, drawObject))),
    part("Affects", bullets(some(finding.affected, drawObject))),
  ];
}
