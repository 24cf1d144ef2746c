// A request whose answer is kept fresh for as long as the page shows it.

import { get, Refusal } from "./api.js";
import { state, update } from "./store.js";

const REFRESH_MS = 2000;

/**
 * `value` is the last good one, which an error does not take away.
 * @template T
 * @typedef {{value?: T, error?: string, isGone?: boolean}} Answer
 */

/** @template T */
export class Question {
  #path = "";
  /** @type {Answer<T> | undefined} */
  #answer;
  /** The version of the cluster that it holds for. */
  #version = -1;
  #dueMs = 0;
  #isAsking = false;

  /**
   * Returns what is known now, and has the page drawn again when there is more.
   * @param {string} path "" for no question.
   */
  ask(path) {
    if (path !== this.#path) {
      this.#path = path;
      this.#answer = undefined;
    }
    const version = state.status?.versions.cluster ?? 0;
    const isOld = version !== this.#version && performance.now() >= this.#dueMs;
    if (path && !this.#isAsking && (!this.#answer || isOld)) this.#fetch(path, version);
    return this.#answer;
  }

  /**
   * @param {string} path
   * @param {number} version
   */
  async #fetch(path, version) {
    this.#isAsking = true;
    this.#version = version;
    /** @type {Answer<T>} */
    let answer;
    try {
      answer = { value: await get(path) };
    } catch (error) {
      const isRefusal = error instanceof Refusal;
      const isGone = isRefusal && error.status === 404;
      if (!isGone) this.#version = -1;
      answer = { value: this.#answer?.value, isGone };
      answer.error = isRefusal ? error.message : "berth does not answer.";
    }
    this.#isAsking = false;
    this.#dueMs = performance.now() + REFRESH_MS;
    if (path === this.#path) this.#answer = answer;
    update();
  }
}
