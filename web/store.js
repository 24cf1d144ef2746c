// The page's one state. Its parts are replaced and never changed, so identity tells what is new.

/** @type {State} */
export const state = {
  link: "connecting",
  heardMs: 0,
  view: { search: "", team: "", model: "", state: "", size: "", open: "" },
};

const changes = new EventTarget();

/** @param {Partial<State>} parts With none, the page is only drawn again. */
export function update(parts = {}) {
  Object.assign(state, parts);
  changes.dispatchEvent(new Event("change"));
}

/** @param {() => void} listener */
export function subscribe(listener) {
  changes.addEventListener("change", listener);
}

/**
 * Runs `work` only when an argument differs from the last call's.
 * @template {unknown[]} Inputs, Result
 * @param {(...inputs: Inputs) => Result} work
 * @returns {(...inputs: Inputs) => Result}
 */
export function memo(work) {
  /** @type {{inputs: Inputs, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, i) => input === inputs[i]))
      last = { inputs, result: work(...inputs) };
    return last.result;
  };
}
