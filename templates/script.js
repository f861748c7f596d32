// Sorting, filtering and pointing at a commit. Every page is complete without this.
"use strict";

const byId = (id) => document.getElementById(id);

function browse(list) {
  const PAGE = 60;
  const [search, kind, order, count, more] = ["search", "kind", "order", "count", "more"].map(byId);
  const names = new Intl.Collator("en", { numeric: true });
  const items = [...list.children].map((element, rank) => {
    return { element, rank, name: element.querySelector(".name").textContent.toLowerCase() };
  });
  let limit = PAGE;

  function compare(a, b) {
    if (order.value === "rank") return a.rank - b.rank;
    if (order.value === "name") return names.compare(a.name, b.name);
    const key = order.value.replace("-", "");
    const [first, second] = [a, b].map((item) => Number(item.element.dataset[key]));
    // What has no figure goes last, in either direction.
    if (isNaN(first) || isNaN(second)) return isNaN(first) - isNaN(second);
    return key === order.value ? second - first : first - second;
  }

  function show() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = items
      .filter((item) => !kind.value || item.element.dataset.kind === kind.value)
      .filter((item) => words.every((word) => item.name.includes(word)))
      .sort(compare);
    const shown = found.slice(0, limit);
    list.replaceChildren(...shown.map((item) => item.element));
    count.value = found.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}`
      : "No benchmark matches.";
    more.hidden = found.length <= limit;
  }

  // A link may lead to a benchmark that is filtered out, or further down than the list goes.
  function reveal(hash) {
    const item = items.find(({ element }) => `#${element.id}` === hash);
    if (!item) return;
    if (!item.element.isConnected) {
      [search.value, kind.value, order.value] = ["", "", "rank"];
      limit = item.rank + PAGE;
      show();
    }
    item.element.open = true;
    item.element.scrollIntoView();
  }

  for (const control of [search, kind, order]) {
    control.addEventListener("input", () => {
      limit = PAGE;
      show();
    });
  }
  more.addEventListener("click", () => {
    limit *= 4;
    show();
  });
  addEventListener("click", (event) => reveal(event.target.closest("a")?.getAttribute("href")));
  addEventListener("hashchange", () => reveal(location.hash));
  for (const part of document.querySelectorAll(".controls, .pager")) part.hidden = false;
  show();
  reveal(location.hash);
}

// Marks the run under the pointer, and puts a link to its commit below the chart.
function pointAtCommit(event) {
  const chart = event.target.closest("[data-commits] .history");
  if (!chart) return;
  const card = chart.closest("[data-commits]");
  const commits = byId(card.dataset.commits).children;
  const runs = chart.querySelector("g"); // counts runs across
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(runs.getScreenCTM().inverse());
  const run = Math.max(0, Math.min(Math.round(x), commits.length - 1));
  for (const old of document.querySelectorAll(".pointed")) old.remove();
  const rule = runs.appendChild(document.createElementNS(runs.namespaceURI, "path"));
  rule.setAttribute("d", `M${run} 14v72`);
  const link = commits[run].cloneNode(true);
  card.querySelector(".ends a").after(link);
  for (const element of [rule, link]) element.classList.add("pointed");
}

if (byId("list")) browse(byId("list"));
addEventListener("pointermove", pointAtCommit);
addEventListener("pointerdown", pointAtCommit);
{% include "flame.js" %}
