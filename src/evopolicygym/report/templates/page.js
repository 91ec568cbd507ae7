// Each Run's page lies packed in the file, and is unpacked when a link leads into it.
// Each entry of the history keeps its scroll, its focus and what was open, for Back and for a reload.
const front = document.getElementById("front"), opened = document.getElementById("opened");
const shown = () => (opened.hidden ? front : opened);
const all = (selector) => [...shown().querySelectorAll(selector)];
const FOCUSABLE = "a[href], button, summary, [tabindex]";
let unpacked = null; // the id of the Run that `opened` holds
let settled = null; // the hash that the screen shows; until then there is nothing to remember
let pending, fading;

function remember() {
  clearTimeout(pending);
  if (settled !== location.hash) return;
  const open = all("details").map((details) => details.open);
  history.replaceState({ scroll: scrollY, focus: all(FOCUSABLE).indexOf(document.activeElement), open }, "");
}

function rememberSoon() {
  clearTimeout(pending);
  pending = setTimeout(remember, 150); // browsers limit how often the history may change
}

function restore({ scroll, focus, open }) {
  all("details").forEach((details, place) => (details.open = open[place] ?? false));
  all(FOCUSABLE)[focus]?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

function reveal(target) {
  for (let details = target.closest("details"); details; details = details.parentElement.closest("details")) {
    details.open = true;
  }
  (target.matches("details") ? target.querySelector("summary") : target).focus({ preventScroll: true });
  target.scrollIntoView();
}

async function unpack(script) {
  const bytes = Uint8Array.from(atob(script.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function route() {
  const hash = location.hash, run = hash.match(/^#(run-\d+)/)?.[1];
  const packed = document.getElementById(`packed-${run}`), arrived = settled !== null;
  settled = null;
  if (packed && run !== unpacked) {
    const page = await unpack(packed);
    if (hash !== location.hash) return;
    opened.innerHTML = page;
    unpacked = run;
  }
  opened.hidden = !packed;
  front.hidden = !!packed;
  const target = document.getElementById(hash.slice(1));
  document.querySelector(".target")?.classList.remove("target");
  target?.classList.add("target");
  if (history.state) restore(history.state);
  else if (target) reveal(target);
  else {
    if (arrived) shown().querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  settled = hash;
}

function follow(link) {
  link.focus({ preventScroll: true });
  remember();
  history.pushState(null, "", link.getAttribute("href"));
  route();
}

async function copy(button) {
  const status = document.getElementById("status");
  try {
    await navigator.clipboard.writeText(decodeURIComponent(button.dataset.copy));
    status.textContent = "Copied.";
  } catch {
    status.textContent = "The browser does not let this page copy.";
  }
  clearTimeout(fading);
  fading = setTimeout(() => (status.textContent = ""), 2500);
}

function play(section) {
  for (const video of section.querySelectorAll("video")) {
    video.controls = true; // not before, as they would cover the poster
    video.currentTime = 0;
    video.play().catch(() => {}); // leaving the page interrupts it
  }
}

function unfold(section) {
  const folds = [...section.querySelectorAll("details")];
  const open = folds.some((details) => !details.open);
  for (const details of folds) details.open = open;
}

history.scrollRestoration = "manual";
addEventListener("DOMContentLoaded", route);
addEventListener("popstate", route);
addEventListener("beforeunload", remember);
for (const change of ["scroll", "focusin", "toggle"]) addEventListener(change, rememberSoon, true);
addEventListener("click", (event) => {
  const { target } = event, link = target.closest('a[href^="#"]');
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    follow(link);
  } else if (target.matches("[data-copy]")) copy(target);
  else if (target.matches("button.play, video:not([controls])")) play(target.closest("section"));
  else if (target.matches("button.unfold")) unfold(target.closest("section"));
});
