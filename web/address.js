// The view lives in the address's fragment, so that a reload keeps it and Back closes a panel.

import { setToken } from "./api.js";
import { state, update } from "./store.js";

/** @param {View} view */
function addressOf(view) {
  const fragment = new URLSearchParams(Object.entries(view).filter(([, value]) => value));
  return `${location.pathname}#${fragment}`.replace(/#$/, "");
}

function read() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const view = { ...state.view };
  for (const name of /** @type {(keyof View)[]} */ (Object.keys(view)))
    view[name] = fragment.get(name) ?? "";
  const token = fragment.get("token");
  if (token) {
    setToken(token);
    history.replaceState(null, "", addressOf(view));
  }
  update({ view });
}

export function followAddress() {
  addEventListener("hashchange", read);
  read();
}

/** @param {Partial<View>} choices */
export function choose(choices) {
  const view = { ...state.view, ...choices };
  const isStep = view.open && view.open !== state.view.open;
  history[isStep ? "pushState" : "replaceState"](null, "", addressOf(view));
  update({ view });
}

/**
 * @param {keyof View} name
 * @param {string} value
 */
export function toggle(name, value) {
  choose({ [name]: state.view[name] === value ? "" : value });
}
