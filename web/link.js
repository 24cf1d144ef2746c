// Where the data comes from, and whether it is current.

import { byId, h, patch } from "./dom.js";
import { folded } from "./prose.js";

/**
 * @param {State} state
 * @returns {{word: string, alarm?: string}}
 */
function judge({ link, heardMs, status }) {
  const since =
    heardMs > 0 ? ` This is how things stood at ${new Date(heardMs).toLocaleString()}.` : "";
  switch (link) {
    case "connecting":
      return { word: "Loading" };
    case "refused":
      return {
        word: "Disconnected",
        alarm: `This page lacks berth's token. Open the whole address that berth ui printed as it started.${since}`,
      };
    case "down":
      return {
        word: "Disconnected",
        alarm: `berth does not answer, and is being tried again.${since}`,
      };
    case "slow":
      return heardMs > 0
        ? { word: "Stale", alarm: `berth is slow to answer.${since}` }
        : { word: "Loading" };
  }
  if (!status?.problem) return { word: status?.source.live ? "Live" : "Watching files" };
  const lead =
    status.problem.kind === "files" ? "The files cannot be read" : "The cluster cannot be reached";
  return {
    word: "Stale",
    alarm: `${lead}, so this is the last good state: ${status.problem.message}`,
  };
}

/** @param {State} state */
export function showLink(state) {
  const { word, alarm } = judge(state);
  const source = state.status?.source;
  const unread = state.status?.unread ?? [];
  document.title = [alarm && word, source?.name, "berth"].filter(Boolean).join(" · ");
  document.body.classList.toggle("stale", !!alarm);
  document.body.classList.toggle("loading", state.heardMs === 0);
  patch(byId("source"), source?.name, source?.namespace && ` · namespace ${source.namespace}`);
  patch(byId("link"), word);
  patch(byId("alarm"), alarm && h("p", {}, alarm));
  patch(
    byId("unread"),
    folded("Some of the cluster could not be read, so this may be incomplete", unread),
  );
}
