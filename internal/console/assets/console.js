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

// A part marked data-live="N" is fetched again every N seconds, for as long as it keeps the mark.
function follow() {
  const first = document.querySelector("[data-live]");
  if (!first) return;
  setTimeout(() => refresh().catch(() => {}).then(follow), first.dataset.live * 1000);
}

async function refresh() {
  if (document.hidden) return;
  const reply = await fetch(location.href, { redirect: "manual" });
  if (reply.type === "opaqueredirect") return location.reload(); // the session has ended
  if (!reply.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!getSelection().isCollapsed) return; // someone is copying an id
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.isEqualNode(part)) continue;
    if (part.querySelector("details[open]")) continue; // a decision must stay as its maker read it
    const focused = [...part.querySelectorAll("a, button, summary")].indexOf(document.activeElement);
    part.replaceWith(fresh);
    fresh.querySelectorAll("a, button, summary")[focused]?.focus({ preventScroll: true });
  }
}

follow();
