// Each Run's page lies packed in the file, and is unpacked when its link is followed.
const front = document.getElementById("front"), opened = document.getElementById("opened");
let scrolled = 0;

async function route() {
  const name = location.hash.slice(1), packed = document.getElementById(`packed-${name}`);
  if (!packed && opened.hidden) return;
  let page = "";
  if (packed) {
    const bytes = Uint8Array.from(atob(packed.textContent), (c) => c.charCodeAt(0));
    page = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
    if (name !== location.hash.slice(1)) return;
    if (opened.hidden) scrolled = scrollY;
  }
  opened.innerHTML = page;
  opened.hidden = !packed;
  front.hidden = !!packed;
  scrollTo(0, packed ? 0 : scrolled);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("DOMContentLoaded", route);
addEventListener("click", ({ target }) => {
  if (target.matches("button.play, video:not([controls])")) {
    for (const video of target.closest("section").querySelectorAll("video")) {
      video.controls = true; // not before, as they would cover the poster
      video.currentTime = 0;
      video.play().catch(() => {}); // leaving the page interrupts it
    }
  } else if (target.matches("button.unfold")) {
    const all = [...target.closest("section").querySelectorAll("details")];
    const open = all.some((details) => !details.open);
    for (const details of all) details.open = open;
  }
});
