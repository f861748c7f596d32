
// Zooming and searching a flame graph. Positions are percentages of the whole graph.
function explore(figure) {
  const [search, zoomOut, status] = figure.querySelector(".flame-controls").children;
  const boxes = [...figure.querySelectorAll("svg svg")].map((element) => {
    const [x, y, width] = ["x", "y", "width"].map((name) => parseFloat(element.getAttribute(name)));
    const title = element.querySelector("title").textContent;
    return { element, x, y, width, title, name: title.slice(0, title.lastIndexOf(": ")).toLowerCase() };
  });
  const [root] = boxes;

  function zoom(focus) {
    for (const { element, x, width } of boxes) {
      const left = Math.max(x, focus.x);
      const shown = Math.min(x + width, focus.x + focus.width) - left;
      element.setAttribute("display", shown > 0.01 ? "inline" : "none"); // less is only rounding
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
    // Boxes below each other hold the same cost, which counts once.
    let [covered, end] = [0, 0];
    for (const { x, width } of boxes.filter(matches).sort((a, b) => a.x - b.x)) {
      covered += Math.max(0, x + width - Math.max(x, end));
      end = Math.max(end, x + width);
    }
    status.value = !wanted ? "" : covered ? `Matches hold ${covered.toFixed(1)}% of head.` : "No function matches.";
  }

  for (const box of boxes) {
    box.element.addEventListener("click", () => zoom(box));
    box.element.addEventListener("keydown", (event) => event.key === "Enter" && zoom(box));
  }
  zoomOut.addEventListener("click", () => zoom(root));
  search.addEventListener("input", find);
  search.parentElement.hidden = false;
}

document.querySelectorAll(".flame").forEach(explore);
