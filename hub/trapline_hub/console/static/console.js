// Keeps a page live, sends its forms without a reload, and adds keys. Pages work without it.
const SETTLE_MS = 700;
const REFRESH_MS = 30_000;
const RETRY_MS = 3_000;
const TOAST_MS = 6_000;

const byId = (id) => document.getElementById(id);
const cards = () => [...document.querySelectorAll(".card")];
const chosen = () => document.querySelector(".card.chosen");

let movedAt = -Infinity;
let sending = false;
let swaps = 0;
let toastTimer;

function choose(card) {
  chosen()?.classList.remove("chosen");
  card?.classList.add("chosen");
}

function toast(text, { href, bad } = {}) {
  const box = Object.assign(byId("toast"), { textContent: text, hidden: false, className: bad ? "bad" : "" });
  if (href && href !== location.pathname) {
    box.append(Object.assign(document.createElement("a"), { href, textContent: "Open the case" }));
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), TOAST_MS);
}

// What each card on the screen would judge, and where it is.
const layout = () =>
  cards()
    .filter((card) => card.getBoundingClientRect().top < innerHeight)
    .map((card) => [card.offsetTop, ...[...card.querySelectorAll("[name=visit]")].map((field) => field.value)])
    .join();

function swap(html, { main }) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const [before, chosenId] = [layout(), chosen()?.id];
  swaps += 1;
  document.title = fresh.title;
  for (const id of main ? ["top", "banners", "main"] : ["top", "banners"]) {
    const part = fresh.getElementById(id);
    // A card that has not changed stays, with its pictures loaded.
    for (const card of part.querySelectorAll(".card")) {
      if (byId(card.id)?.innerHTML === card.innerHTML) card.replaceWith(byId(card.id));
    }
    byId(id).replaceWith(part);
  }
  choose(byId(chosenId) ?? cards()[0]);
  return layout() !== before;
}

const isBusy = () =>
  document.activeElement.matches("input, select") ||
  document.querySelector(":popover-open, details[open]") ||
  [...document.querySelectorAll("audio")].some((audio) => !audio.paused);

async function refresh() {
  const seen = swaps;
  const response = await fetch(location.href, { headers: { accept: "text/html" } });
  if (response.redirected) return location.reload();
  const html = await response.text();
  if (!response.ok || sending || swaps !== seen) return;
  const isLive = "live" in byId("main").dataset;
  if (isLive && isBusy()) {
    swap(html, { main: false });
    refreshSoon();
  } else if (swap(html, { main: isLive })) {
    movedAt = performance.now();
  }
}

let refreshTimer;
function refreshSoon(delay = RETRY_MS) {
  clearTimeout(refreshTimer);
  refreshTimer = setTimeout(() => refresh().catch(() => {}), delay);
}

// A hidden tab gives its connection back: a browser allows a site only six.
let feed;
function listen() {
  feed?.close();
  if (document.hidden) return;
  feed = new EventSource("/events");
  feed.onmessage = ({ data }) => {
    byId("cut-off").hidden = true;
    if (data !== byId("top").dataset.stamp) refreshSoon(0);
  };
  feed.onerror = () => {
    feed.close();
    setTimeout(() => {
      byId("cut-off").hidden = false;
      refreshSoon(0);
      listen();
    }, RETRY_MS);
  };
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const response = await fetch(form.action, { method: "POST", body });
  if (!response.ok) {
    toast(`Not saved: ${(await response.json()).error}.`, { bad: true });
    return refreshSoon(0);
  }
  const card = form.closest(".card");
  const next = cards()[cards().indexOf(card) + 1]?.id;
  swap(await response.text(), { main: true });
  if (card && !byId(card.id)?.querySelector(".judge")) choose(byId(next) ?? cards()[0]);
  toast("Saved.", { href: form.closest("[data-undo]")?.dataset.undo });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("quick" in form.dataset)) return;
  event.preventDefault();
  if (performance.now() - movedAt < SETTLE_MS) {
    return toast("The list moved under your finger, so nothing was saved. Look again.", { bad: true });
  }
  if (sending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  sending = true;
  await send(form, event.submitter).catch(() => toast("Not saved: the hub does not answer.", { bad: true }));
  sending = false;
});

document.addEventListener("change", ({ target }) => target.closest("form.filters")?.submit());
document.addEventListener("click", ({ target }) => target.closest(".card") && choose(target.closest(".card")));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  const names = document.querySelector(":popover-open");
  const step = { j: 1, k: -1 }[key];
  if (step && !names) {
    choose(cards()[cards().indexOf(chosen()) + step] ?? chosen());
    return chosen()?.scrollIntoView({ block: "nearest" });
  }
  const control = [...((names ?? chosen())?.querySelectorAll("[data-key]") ?? [])].find(
    (each) => each.dataset.key === key && each.offsetParent,
  );
  if (control && !event.repeat) {
    event.preventDefault();
    control.click();
  } else if (names && key.length === 1) {
    names.querySelector("[name=name]").focus();
  }
});

document.addEventListener("visibilitychange", listen);
setInterval(() => document.hidden || refreshSoon(0), REFRESH_MS);
choose(cards()[0]);
listen();
