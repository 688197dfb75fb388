// @ts-check
// Keeps a page current, and uploads a log. Everything else works without it.

const REFRESH_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 20000;
const LARGEST_UPLOAD = 32 * 1024 * 1024;

/**
 * Whether one node can be changed into the other.
 * @param {Node} shown
 * @param {Node} fresh
 * @returns {boolean}
 */
function corresponds(shown, fresh) {
  if (shown instanceof Element && fresh instanceof Element) {
    return shown.tagName === fresh.tagName && shown.id === fresh.id;
  }
  return shown.nodeType === fresh.nodeType;
}

/**
 * Changes only what differs, so that focus, selection and scrolling stay as they are.
 * @param {Node} shown
 * @param {Node} fresh
 * @returns {void}
 */
function morph(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  // What the reader has typed, opened or closed is theirs.
  if (shown.hasAttribute("data-keep")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  morphChildren(shown, fresh);
}

/**
 * No node is ever moved, since a moved one loses focus: what has gone is removed first, and the new fitted in between.
 * @param {Element} shown
 * @param {Element} fresh
 * @returns {void}
 */
function morphChildren(shown, fresh) {
  const ids = new Set(Array.from(fresh.children, (child) => child.id));
  for (const child of [...shown.children]) {
    if (child.id && !ids.has(child.id)) child.remove();
  }
  /** @type {ChildNode | null} */
  let next = shown.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const id = wanted instanceof Element ? wanted.id : "";
    const namesake = id ? shown.querySelector(`:scope > #${CSS.escape(id)}`) : null;
    if (namesake) next = removeBetween(next, namesake);
    if (next && corresponds(next, wanted)) {
      morph(next, wanted);
      next = next.nextSibling;
    } else {
      shown.insertBefore(wanted, next);
    }
  }
  removeBetween(next, null);
}

/**
 * Removes siblings from `first` up to `end`, and gives the node at which it stopped.
 * @param {ChildNode | null} first
 * @param {ChildNode | null} end
 * @returns {ChildNode | null}
 */
function removeBetween(first, end) {
  let node = first;
  while (node && node !== end) {
    const following = node.nextSibling;
    node.remove();
    node = following;
  }
  return node;
}

/**
 * @param {string} html
 * @returns {Document}
 */
function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * Brings the page up to date, and says how that went.
 * @param {Element} main
 * @returns {Promise<string>}
 */
async function refresh(main) {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
    if (response.status === 401) return "Signed out";
    const page = parse(await response.text());
    const fresh = page.querySelector("main");
    if (!response.ok || !fresh) return "Not updating";
    morphChildren(main, fresh);
    document.title = page.title;
    return "Live";
  } catch {
    return "Offline";
  }
}

/**
 * @param {Element} main
 * @param {Element} pulse
 * @returns {Promise<never>}
 */
async function stayCurrent(main, pulse) {
  for (let state = "Live"; ; ) {
    if (pulse.textContent !== state) pulse.textContent = state;
    pulse.className = state === "Live" ? "good" : "bad";
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
    if (!document.hidden) state = await refresh(main);
  }
}

/**
 * Sends a file as it is, and goes to its task. Gives the reason if there is none.
 * @param {File} file
 * @param {string} name
 * @returns {Promise<string>}
 */
async function upload(file, name) {
  if (file.size > LARGEST_UPLOAD) return "The file is larger than 32 MiB. `ci-heal tasks import` takes any size.";
  try {
    const response = await fetch(`/import/file?${new URLSearchParams({ name })}`, { method: "POST", body: file });
    if (!response.ok) {
      return parse(await response.text()).querySelector("[role=alert]")?.textContent ?? "The server refused the file.";
    }
    location.assign(response.url);
    return "";
  } catch {
    return "The server does not answer.";
  }
}

/**
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function offerUpload(form) {
  const [name, picker] = form.querySelectorAll("input");
  const pasted = form.querySelector("textarea");
  const alert = form.querySelector("p");
  if (!name || !picker || !pasted || !alert) return;
  picker.closest("label")?.removeAttribute("hidden");
  picker.addEventListener("change", () => {
    pasted.disabled = Boolean(picker.files?.length);
  });
  form.addEventListener("submit", async (event) => {
    const file = picker.files?.[0];
    if (!file) return;
    event.preventDefault();
    form.inert = true;
    alert.textContent = await upload(file, name.value || file.name);
    alert.hidden = !alert.textContent;
    form.inert = false;
  });
}

const livePage = document.querySelector("main[data-live]");
const pulse = document.querySelector("#pulse");
if (livePage && pulse) void stayCurrent(livePage, pulse);

const importForm = document.querySelector("#import");
if (importForm instanceof HTMLFormElement) offerUpload(importForm);
