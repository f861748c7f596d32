// Sorting and filtering a list, and fetching a row's details. Every page is complete without this.
"use strict";

const byId = (id) => document.getElementById(id);

// Rows are hidden by a class and never removed, so a saved page has them all.
function browse(list) {
  const PAGE = 60;
  const [search, kind, order, count, more] = ["search", "kind", "order", "count", "more"].map(byId);
  const names = new Intl.Collator("en", { numeric: true });
  const items = [...list.children].map((element, place) => {
    const rank = Number((element.dataset.rank ??= place)); // a page may have been saved in another order
    const whole = element.firstElementChild.dataset.name ?? ""; // a long name is shown without its middle
    return { element, rank, name: `${element.querySelector(".name").textContent} ${whole}`.toLowerCase() };
  });
  let limit = PAGE;
  let found = [];

  function compare(a, b) {
    if (order.value === "rank") return a.rank - b.rank;
    if (order.value === "name") return names.compare(a.name, b.name) || a.rank - b.rank;
    const key = order.value.replace("-", "");
    const [first, second] = [a, b].map((item) => Number(item.element.dataset[key]));
    // What has no figure goes last, in either direction.
    if (isNaN(first) || isNaN(second)) return isNaN(first) - isNaN(second) || a.rank - b.rank;
    return (key === order.value ? second - first : first - second) || a.rank - b.rank;
  }

  function show() {
    const before = [...items];
    items.sort(compare);
    if (items.some((item, place) => item !== before[place])) list.append(...items.map((item) => item.element));
    const words = search.value.toLowerCase().split(/\s+/);
    found = [];
    for (const { element, name } of items) {
      const wanted = (!kind.value || element.dataset.kind === kind.value) && words.every((word) => name.includes(word));
      if (wanted) found.push(element);
      element.classList.toggle("unwanted", !wanted);
      element.classList.toggle("later", wanted && found.length > limit);
    }
    const [shown, all] = [Math.min(limit, found.length), found.length].map((each) => each.toLocaleString("en"));
    count.value = found.length ? `Showing ${shown} of ${all}` : "No benchmark matches.";
    more.hidden = found.length <= limit;
  }

  // The controls are kept with each entry of the browser's history, so that Back brings the same list.
  function change(newLimit) {
    limit = newLimit;
    show();
    history.replaceState([search.value, kind.value, order.value, limit], "");
  }

  function restore() {
    if (history.state) [search.value, kind.value, order.value, limit] = history.state;
    kind.selectedIndex = Math.max(kind.selectedIndex, 0); // after a push, that verdict may be gone
    show();
  }

  // A link may lead to a benchmark that is filtered out, or further down than the list goes.
  function reveal(hash) {
    const row = items.find(({ element }) => `#${element.id}` === hash)?.element;
    if (!row) return;
    if (!found.includes(row)) [search.value, kind.value] = ["", ""];
    show();
    change(found.indexOf(row) < limit ? limit : found.indexOf(row) + PAGE);
    row.open = true;
    row.scrollIntoView();
    row.firstElementChild.focus({ preventScroll: true });
  }

  for (const control of [search, kind, order]) control.addEventListener("input", () => change(PAGE));
  more.addEventListener("click", () => {
    const next = found[limit];
    change(limit * 4);
    next.firstElementChild.focus();
  });
  addEventListener("click", (event) => {
    if (event.target.closest("a")?.getAttribute("href") === location.hash) reveal(location.hash);
  });
  addEventListener("popstate", () => (history.state ? restore() : reveal(location.hash)));
  for (const part of document.querySelectorAll(".controls, .pager")) part.hidden = false;
  restore();
  const row = byId(location.hash.slice(1));
  if (!history.state || found.includes(row)) reveal(location.hash);
  change(limit);
}

// If this fails the link stays, and its page says why.
async function fetchDetails(event) {
  const link = event.target.open && event.target.querySelector("a.detail");
  if (!link || !link.href.startsWith(`${location.origin}/`)) return;
  const html = await fetch(link.href).then((reply) => (reply.ok ? reply.text() : ""), () => "");
  const details = new DOMParser().parseFromString(html, "text/html").querySelector("div.detail");
  if (details) link.replaceWith(details);
}

// For Back, a browser may keep a whole page, even one that is "no-store". The visitor may no longer be let in by then.
if (document.querySelector(".framed")) {
  addEventListener("pagehide", (event) => event.persisted && (document.documentElement.style.opacity = 0));
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

addEventListener("toggle", fetchDetails, true);
if (byId("list")) browse(byId("list"));
{% include "flame.js" %}
{% include "dashboard.js" %}
