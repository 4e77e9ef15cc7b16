// Comforts only: every page works without this script.
"use strict";

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("term");
  if (event.key === "/" && search && !event.target.closest("input, select, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = button.dataset.copied;
  } else {
    getSelection().selectAllChildren(button.closest("section").querySelector("pre"));
  }
});

// While a form is on its way, a second click or an update would cost the person its answer.
let submitted = false;
addEventListener("pageshow", () => (submitted = false));
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-once]")) return;
  if (submitted) event.preventDefault();
  submitted = true;
});

// A part marked data-live="N" is fetched again every N seconds, for as long as it keeps the mark. One marked
// data-along is updated with it. A page that answers a form says in data-source where it can be fetched.
function follow() {
  const first = document.querySelector("[data-live]");
  if (!first) return;
  setTimeout(() => refresh().catch(() => {}).then(follow), first.dataset.live * 1000);
}

async function refresh() {
  if (document.hidden) return;
  const source = document.querySelector("[data-source]")?.dataset.source ?? location.href;
  const reply = await fetch(source, { redirect: "manual" });
  if (submitted) return;
  if (reply.type === "opaqueredirect") return location.replace(source.split("#")[0]); // the session or the pause has ended
  if (!reply.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!getSelection().isCollapsed) return; // someone is copying an id
  for (const part of document.querySelectorAll("[data-live], [data-along]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.isEqualNode(part)) continue;
    if (part.querySelector("details[open]")) continue; // a decision must stay as its maker read it
    const focused = [...part.querySelectorAll("a, button, summary")].indexOf(document.activeElement);
    part.replaceWith(fresh);
    fresh.querySelectorAll("a, button, summary")[focused]?.focus({ preventScroll: true });
  }
}

follow();
