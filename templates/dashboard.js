// After Back, a browser refills a form with what was last typed, which may not match what the page shows.
addEventListener("pageshow", () => document.querySelectorAll("form.asked").forEach((form) => form.reset()));

// A page may be cached or left open, so the server writes dates, and their age is worked out here.
for (const time of document.querySelectorAll("time.recent")) {
  const minutes = (Date.now() - Date.parse(time.dateTime)) / 60000;
  const [unit, length] = minutes < 60 ? ["minute", 1] : minutes < 2880 ? ["hour", 60] : ["day", 1440];
  time.title = time.textContent;
  time.textContent = minutes < 1 ? "just now" : new Intl.RelativeTimeFormat("en").format(-Math.floor(minutes / length), unit);
}

// A benchmark's chart. Pointing only previews a run, so moving the pointer to a link doesn't change the selection.
// The server draws each zoom, which gives it an address and lets Back undo it.
function followRuns(chart) {
  const [tip, brush, panel] = ["tip", "brush", "selected"].map((id) => document.getElementById(id));
  const runs = [...document.querySelectorAll("#runs tbody tr")].reverse();
  let selected = runs.findIndex((run) => run.dataset.commit === chart.dataset.selected);
  let pressed = null;

  const words = ({ cells, dataset }) =>
    [cells[chart.dataset.value].textContent, dataset.commit.slice(0, 7), cells[1].textContent, cells[cells.length - 1].textContent]
      .map((text) => text.trim());

  function place(event) {
    const { left, width } = chart.querySelector(".floorline").getBoundingClientRect();
    return Math.max(0, Math.min((100 * (event.clientX - left)) / width, 100));
  }

  function nearest(x) {
    const distances = runs.map((run) => Math.abs(run.dataset.x - x));
    return distances.indexOf(Math.min(...distances));
  }

  function mark(id, run) {
    const element = document.getElementById(id);
    element.setAttribute("visibility", run ? "visible" : "hidden");
    if (!run) return;
    element.setAttribute("x", `${run.dataset.x}%`);
    element.querySelector("circle").setAttribute("cy", `${run.dataset.y}%`);
  }

  function address(from, index) {
    const url = new URL(from);
    url.searchParams.set("commit", runs[index].dataset.commit);
    return url;
  }

  function announce() {
    chart.setAttribute("aria-valuenow", selected + 1);
    chart.setAttribute("aria-valuetext", words(runs[selected]).join(", "));
  }

  function select(index) {
    selected = Math.max(0, Math.min(index, runs.length - 1));
    mark("selected-mark", runs[selected]);
    panel.querySelectorAll("dd").forEach((value, column) => {
      value.replaceChildren(...runs[selected].cells[column].cloneNode(true).childNodes);
    });
    for (const link of document.querySelectorAll("[data-follows]")) link.href = address(link.href, selected);
    announce();
  }

  // Not on every move: a browser allows only so many changes of address a second.
  function remember() {
    if (runs[selected].dataset.commit === chart.dataset.selected) return;
    chart.dataset.selected = runs[selected].dataset.commit;
    history.replaceState(null, "", address(location.href, selected));
  }

  function preview(run) {
    mark("pointed-mark", run);
    tip.hidden = !run;
    if (!run) return;
    tip.replaceChildren(...words(run).map((text) => Object.assign(document.createElement("div"), { textContent: text })));
    const { left, width } = chart.querySelector(".floorline").getBoundingClientRect();
    const x = left - chart.getBoundingClientRect().left + (width * run.dataset.x) / 100;
    tip.style.left = `${Math.max(run.dataset.x < 50 ? x + 14 : x - 14 - tip.offsetWidth, 0)}px`;
  }

  function sweep(from, to) {
    brush.setAttribute("x", `${Math.min(from, to)}%`);
    brush.setAttribute("width", `${Math.abs(to - from)}%`);
  }

  chart.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    pressed = place(event);
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    const x = place(event);
    if (event.pointerType !== "mouse") return pressed === null || select(nearest(x));
    preview(runs[nearest(x)]);
    if (pressed !== null) sweep(pressed, x);
  });
  chart.addEventListener("pointerup", (event) => {
    if (pressed === null) return;
    const [from, to] = [pressed, place(event)];
    const count = Math.round((Math.abs(to - from) / 100) * chart.dataset.runs);
    pressed = null;
    sweep(0, 0);
    if (event.pointerType === "mouse" && count >= 2 && Math.abs(to - from) > 1.5) {
      const url = address(location.href, nearest((from + to) / 2));
      url.searchParams.set("runs", count + 1);
      location.assign(url);
    } else {
      select(nearest(to));
      remember();
    }
  });
  chart.addEventListener("pointercancel", () => (pressed = null));
  chart.addEventListener("pointerleave", () => preview(null));
  chart.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const key = { "=": "+", ArrowDown: "ArrowLeft", ArrowUp: "ArrowRight" }[event.key] ?? event.key;
    const move = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[key];
    const link = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    if (link && !runs[selected + move]) link.click(); // a zoom, or an arrow that leads off the chart
    else if (move) select(selected + move);
    else return;
    event.preventDefault();
  });
  chart.addEventListener("keyup", remember);

  Object.assign(chart, { tabIndex: 0, role: "slider", ariaLabel: "Selected run", ariaValueMin: 1, ariaValueMax: runs.length });
  chart.setAttribute("aria-describedby", "how");
  document.getElementById("how").hidden = false;
  announce();
  if ("focus" in chart.dataset) chart.focus();
}

if (document.getElementById("chart")) followRuns(document.getElementById("chart"));
