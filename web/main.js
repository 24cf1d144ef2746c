// The page of `berth ui`. Every change of state draws it all; each part skips what has not changed.

import { followAddress } from "./address.js";
import { pathOf } from "./api.js";
import { showCapacity } from "./capacity.js";
import { byId } from "./dom.js";
import { followServer } from "./feed.js";
import { filterNodes, filterWaiting, searchOf } from "./filter.js";
import { showFindings } from "./findings.js";
import { followKeys } from "./keys.js";
import { showLink } from "./link.js";
import { showMap } from "./map.js";
import { showMinimap } from "./minimap.js";
import { showPanel } from "./panel.js";
import { Question } from "./question.js";
import { showQueues } from "./queues.js";
import { showRollouts } from "./rollouts.js";
import { state, subscribe } from "./store.js";
import { meetTeams } from "./teams.js";
import { showToolbar } from "./toolbar.js";
import { showWaiting } from "./waiting.js";

/** @type {Question<Found>} */
const podSearch = new Question();

function show() {
  const { status, overview, queues, doctor, view } = state;
  showLink(state);
  if (!status || !overview) return;
  byId("main").hidden = false;

  const text = searchOf(view);
  const found = podSearch.ask(text && pathOf("find", { text }));
  const nodes = filterNodes(overview, view, found?.value);
  meetTeams(overview.teams);
  showPanel(state);
  showCapacity(overview, view);
  showToolbar(overview, view);
  if (queues) showQueues(queues, overview.teams, view);
  showMap(overview, nodes, view, text !== "" && !found);
  showMinimap(nodes);
  showWaiting(overview, filterWaiting(overview, view, found?.value), view, status.nowMs);
  showFindings(doctor);
  showRollouts(overview.rollouts);
}

subscribe(show);
followAddress();
followKeys();
followServer();
