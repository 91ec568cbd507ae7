// What the pages with planted bugs share. Each has a `view()` that returns its HTML, and some `actions`.

// The server hears of each bug as well, so that any tool's finds can be counted in one way.
function bug(name) {
  navigator.sendBeacon(`/hit/${name}`);
  throw new Error(`planted bug: ${name}`);
}

const text = (value) => String(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
const value = (id) => document.getElementById(id).value;
const button = (label, action, argument = "", enabled = true) =>
  `<button data-action="${action}" data-argument="${argument}" ${enabled ? "" : "disabled"}>${label}</button>`;

function start(view, actions) {
  const style =
    "body { font: 18px sans-serif } button, input { font: inherit; margin: 4px; padding: 12px 24px }";
  document.head.insertAdjacentHTML("beforeend", `<style>${style}</style>`);
  document.body.innerHTML = view();
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset?.action) return;
    actions[target.dataset.action](target.dataset.argument);
    document.body.innerHTML = view();
  });
}
