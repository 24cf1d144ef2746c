// The panel, which shows one thing in full, takes the focus, and gives it back as it closes.

import { choose } from "./address.js";
import { pathOf } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { drawFinding } from "./findings.js";
import { drawKeys } from "./keys.js";
import { drawNode } from "./node.js";
import { Question } from "./question.js";
import { memo } from "./store.js";
import { drawWhy } from "./why.js";

/**
 * @typedef {object} Subject
 * @property {string} kind
 * @property {string} title
 * @property {string} [path] What to ask the server.
 * @property {string} [gone] What it means if the server has no such thing.
 * @property {(answer: any, doctor: Doctor | undefined) => Child} draw
 */

const panel = byId("panel");
const question = new Question();

/** @type {Element | null} */
let opener = null;

const subjectOf = memo(
  /**
   * @param {string} open
   * @returns {Subject | undefined}
   */
  (open) => {
    const [kind, name] = cut(open, ":");
    switch (kind) {
      case "why": {
        const [namespace, pod] = cut(name, "/");
        const path = pathOf("why", { namespace, name: pod });
        const gone = "This pod no longer waits: it has a node, or is gone.";
        return { kind: "Why it waits", title: name, path, gone, draw: drawWhy };
      }
      case "node": {
        const gone = "This node is gone, or offers no GPU.";
        return { kind: "Node", title: name, path: pathOf("node", { name }), gone, draw: drawNode };
      }
      case "finding":
        return {
          kind: "Finding",
          title: cut(name, ":")[0],
          draw: (_, doctor) => drawFinding(name, doctor),
        };
      case "keys":
        return { kind: "Help", title: "Keys and marks", draw: drawKeys };
      default:
        return undefined;
    }
  },
);

/**
 * @param {string} text
 * @param {string} mark
 */
function cut(text, mark) {
  const [before, ...after] = text.split(mark);
  return [before, after.join(mark)];
}

const showFrame = memo((/** @type {Subject | undefined} */ subject) => {
  const hadFocus =
    panel.contains(document.activeElement) || document.activeElement === document.body;
  if (panel.hidden) opener = document.activeElement;
  panel.hidden = !subject;
  document.body.classList.toggle("has-panel", !!subject);
  if (subject) {
    patch(byId("panel-kind"), subject.kind);
    patch(byId("panel-title"), subject.title);
    byId("panel-body").replaceChildren();
    byId("panel-title").focus();
  } else if (hadFocus && opener instanceof HTMLElement) {
    opener.focus({ preventScroll: true });
  }
});

const showBody = memo(
  /**
   * @param {Subject} subject
   * @param {import("./question.js").Answer<unknown> | undefined} answer
   * @param {Doctor | undefined} doctor
   */
  ({ path, gone, draw }, answer, doctor) => {
    const { value, error, isGone } = answer ?? {};
    const notice = error && [
      isGone ? gone : error,
      !!value && " Below is the last that was known.",
    ];
    patch(
      byId("panel-body"),
      notice && h("p.notice", { "data-key": "notice", role: "status" }, notice),
      path && !value ? !error && h("p.faint", {}, "Loading…") : draw(value, doctor),
    );
  },
);

/** @param {State} state */
export function showPanel({ view, doctor }) {
  const subject = subjectOf(view.open);
  const answer = question.ask(subject?.path ?? "");
  showFrame(subject);
  if (subject) showBody(subject, answer, doctor);
}

byId("close").addEventListener("click", () => choose({ open: "" }));
