
// Zooming and searching a flame graph. Positions are percentages of the whole graph.
function explore(figure) {
  const [search, zoomOut, status] = figure.querySelector(".flame-controls").children;
  const boxes = [...figure.querySelectorAll("svg svg")].map((element) => {
    const [x, y, width] = ["x", "y", "width"].map((name) => parseFloat(element.getAttribute(name)));
    const title = element.querySelector("title").textContent;
    return { element, x, y, width, title, name: title.slice(0, title.lastIndexOf(": ")).toLowerCase() };
  });
  const [root] = boxes;
  const overlap = (a, b) => Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const isInside = (a, b) => overlap(a, b) > 0.01; // less is only rounding
  let zoomed = root;
  let found = [];

  function zoom(focus) {
    zoomed = focus;
    for (const box of boxes) {
      const [element, left, shown] = [box.element, Math.max(box.x, focus.x), overlap(box, focus)];
      element.setAttribute("display", isInside(box, focus) ? "inline" : "none");
      element.setAttribute("tabindex", shown >= focus.width / 20 ? 0 : -1); // the arrow keys reach the narrow ones
      element.setAttribute("x", `${(100 * (left - focus.x)) / focus.width}%`);
      element.setAttribute("width", `${(100 * Math.max(shown, 0)) / focus.width}%`);
    }
    zoomOut.disabled = focus === root;
    status.value = focus.title;
  }

  function find() {
    const wanted = search.value.trim().toLowerCase();
    const matches = (box) => box.name.includes(wanted);
    for (const box of boxes) box.element.classList.toggle("faded", !matches(box));
    found = wanted ? boxes.filter(matches).sort((a, b) => a.x - b.x) : [];
    if (found.some((box) => !isInside(box, zoomed))) zoom(root);
    // Boxes below each other hold the same cost, which counts once.
    let [covered, end] = [0, 0];
    for (const { x, width } of found) {
      covered += Math.max(0, x + width - Math.max(x, end));
      end = Math.max(end, x + width);
    }
    status.value = !wanted ? "" : covered ? `Matches hold ${covered.toFixed(1)}% of head. Enter goes to the next.` : "No function matches.";
  }

  function goTo(box) {
    if (!box) return;
    if (!isInside(box, zoomed)) zoom(root);
    box.element.focus();
  }

  function neighbour(box, key) {
    const inOrder = boxes.filter((other) => isInside(other, zoomed)).sort((a, b) => a.y - b.y || a.x - b.x);
    if (key === "ArrowUp") return inOrder.findLast((other) => other.y < box.y && isInside(other, box));
    if (key === "ArrowDown") return inOrder.find((other) => other.y > box.y && isInside(other, box));
    return inOrder[inOrder.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)];
  }

  for (const box of boxes) {
    if (!box.element.hasAttribute("tabindex")) box.element.setAttribute("tabindex", -1);
    box.element.addEventListener("click", () => zoom(box));
    box.element.addEventListener("focus", () => (status.value = box.title));
    box.element.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === "Enter") zoom(box);
      else if (event.key === "Escape") zoom(root);
      else if (event.key.startsWith("Arrow")) goTo(neighbour(box, event.key));
      else return;
      event.preventDefault();
    });
  }
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !found.length) return;
    found.push(found.shift());
    goTo(found.at(-1));
  });
  zoomOut.addEventListener("click", () => zoom(root));
  search.addEventListener("input", find);
  search.parentElement.hidden = false;
}

document.querySelectorAll(".flame").forEach(explore);
