// Keeps each part marked `data-live` up to date. Forms lie outside them, so typing is never lost.
const EVERY_MS = 700;

async function refresh() {
  const answer = await fetch(location.href);
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    if (!next || next.innerHTML === part.innerHTML) continue;
    // What has not changed stays in place, with any selection in it, and is not read out again.
    const [shown, wanted] = [[...part.childNodes], [...next.childNodes]];
    const same = wanted.findIndex((node, place) => !node.isEqualNode(shown[place] ?? null));
    const kept = same < 0 ? wanted.length : same;
    shown.slice(kept).forEach((node) => node.remove());
    part.append(...wanted.slice(kept));
    const typing = document.activeElement?.matches("input, textarea, select");
    if (part.id === "conversation" && !typing) {
      part.lastElementChild?.scrollIntoView({ block: "nearest" });
    }
  }
}

async function keepUp() {
  const stopped = document.getElementById("stopped");
  stopped.hidden = document.hidden || (await refresh().then(() => true, () => false));
  setTimeout(keepUp, EVERY_MS);
}

setTimeout(keepUp, EVERY_MS);
