// Requests to berth, with the token from the address that it printed.

const TOKEN_KEY = "berth-token";
let token = "";

/** berth answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} given */
export function setToken(given) {
  token = encodeURIComponent(given);
  try {
    sessionStorage.setItem(TOKEN_KEY, token);
  } catch {
    // Storage is turned off, so the token lasts until a reload.
  }
}

function currentToken() {
  try {
    return token || sessionStorage.getItem(TOKEN_KEY) || "";
  } catch {
    return "";
  }
}

/**
 * @param {string} route
 * @param {Record<string, string>} parameters
 */
export function pathOf(route, parameters) {
  const pairs = Object.entries(parameters).map(([k, v]) => `${k}=${encodeURIComponent(v)}`);
  return `${route}?${pairs.join("&")}`;
}

/**
 * @param {string} path Below /api/.
 * @returns {Promise<any>}
 */
export async function get(path) {
  const headers = { Authorization: `Bearer ${currentToken()}` };
  const response = await fetch(`api/${path}`, { headers });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error ?? response.statusText);
}
