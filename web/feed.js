// Keeps the state current: asks for the versions each second, and fetches the parts that moved.

import { get, Refusal } from "./api.js";
import { update } from "./store.js";

const POLL_MS = 1000;
const SLOW_MS = 8000;
const PARTS = /** @type {const} */ (["overview", "queues", "doctor"]);

/** @type {Map<string, number>} */
const versions = new Map();

async function poll() {
  /** @type {Status} */
  const status = await get("status");
  for (const part of PARTS) {
    if ((versions.get(part) ?? 0) === status.versions[part]) continue; // 0 is "not made yet"
    update({ status, [part]: await get(part) });
    versions.set(part, status.versions[part]);
  }
  update({ status, link: "up", heardMs: Date.now() });
}

/** Waits until the next poll is due and the page is in sight. */
async function pause() {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  while (document.hidden)
    await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
}

export async function followServer() {
  for (;;) {
    const patience = setTimeout(() => update({ link: "slow" }), SLOW_MS);
    try {
      await poll();
    } catch (error) {
      versions.clear(); // another berth would count from the start
      update({ link: error instanceof Refusal && error.status === 401 ? "refused" : "down" });
    }
    clearTimeout(patience);
    await pause();
  }
}
