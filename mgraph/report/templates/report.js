"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

// Cells with no number go last, whichever way the rows are sorted.
function compare(a, b, way) {
  if (!("number" in a.dataset)) return way * collator.compare(a.textContent, b.textContent);
  const [x, y] = [parseFloat(a.dataset.number), parseFloat(b.dataset.number)];
  return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : way * (x - y);
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const header = button.closest("th");
    const body = header.closest("table").tBodies[0];
    const way = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
    const cell = (row) => row.cells[header.cellIndex];
    for (const row of [...body.rows].sort((a, b) => compare(cell(a), cell(b), way))) {
      body.append(row);
    }
  });
}

// Pointing at a node fades all but its edges and neighbours.
for (const svg of document.querySelectorAll("figure svg")) {
  const parts = [...svg.querySelectorAll("[data-part]")];
  const nodesOf = (part) => part.dataset.part.split("-").slice(1);
  const highlight = (event) => {
    const pointed = event.type === "mouseover" && event.target.closest("[data-part^=node]");
    const isOwn = (part) => !part.hasAttribute("display") && nodesOf(part).includes(nodesOf(pointed)[0]);
    const own = pointed ? parts.filter(isOwn) : parts;
    const kept = new Set(own.map((part) => part.dataset.part));
    for (const node of own.flatMap(nodesOf)) kept.add(`node-${node}`);
    for (const part of parts) part.classList.toggle("faded", !kept.has(part.dataset.part));
  };
  svg.addEventListener("mouseover", highlight);
  svg.addEventListener("mouseleave", highlight);
}

// Each edge has a row in the table, and some parts in the figure.
const edges = new Map();
for (const row of document.querySelectorAll("#edges tbody tr")) edges.set(row.dataset.edge, [row]);
for (const part of document.querySelectorAll("#graph [data-part^=edge]")) {
  edges.get(part.dataset.part).push(part);
  // A thin line is hard to hit, so a wide and unseen copy lies under it.
  const path = part.querySelector("path");
  const reach = path.cloneNode();
  reach.removeAttribute("style");
  reach.setAttribute("class", path.style.fill === "none" ? "reach open" : "reach");
  part.prepend(reach);
}

const evidence = document.querySelector("#evidence");
function select(name) {
  for (const [other, parts] of edges) {
    for (const part of parts) part.classList.toggle("selected", other === name);
  }
  evidence.hidden = !name;
  const text = name ? [edges.get(name)[0].querySelector("template").content.cloneNode(true)] : [];
  evidence.querySelector("div").replaceChildren(...text);
}
for (const [name, [row, ...parts]] of edges) {
  for (const part of [row.querySelector("button"), ...parts]) part.addEventListener("click", () => select(name));
}
evidence.querySelector("button").addEventListener("click", () => select(null));
addEventListener("keydown", (event) => event.key === "Escape" && select(null));

// An edge with no value of its own, such as a required one that no test judged, always stays.
const sliders = [...document.querySelectorAll("#thresholds input")];
let leftOut = "";
function applyThresholds() {
  let hidden = 0;
  for (const [row, ...parts] of edges.values()) {
    row.hidden = sliders.some((slider) => parseFloat(row.dataset[slider.name]) < slider.valueAsNumber);
    hidden += row.hidden;
    for (const part of parts) row.hidden ? part.setAttribute("display", "none") : part.removeAttribute("display");
    if (row.hidden && row.classList.contains("selected")) select(null);
  }
  for (const slider of sliders) slider.nextElementSibling.value = slider.valueAsNumber.toFixed(2);
  const limits = sliders.filter((slider) => slider.valueAsNumber).map((slider) => `${slider.name} < ${slider.value}`);
  leftOut = hidden ? `Not drawn: ${hidden} with ${limits.join(" or ")}.` : "";
  document.querySelector("#shown").textContent = `${edges.size - hidden} of ${edges.size} edges shown. ${leftOut}`.trim();
}
for (const slider of sliders) slider.addEventListener("input", applyThresholds);
if (sliders.length) applyThresholds();

// A saved figure loses what the page added, and says which edges the thresholds took from it.
function forSaving(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  for (const part of svg.querySelectorAll(".reach, [display=none]")) part.remove();
  if (figure.id === "graph" && leftOut) {
    const { width, height } = svg.viewBox.baseVal;
    const remark = document.createElementNS(svg.namespaceURI, "text");
    const attributes = { x: 3, y: height + 7, style: "font: 8px sans-serif; fill: #5a6672" };
    for (const [name, value] of Object.entries(attributes)) remark.setAttribute(name, value);
    remark.textContent = leftOut;
    svg.append(remark);
    svg.setAttribute("viewBox", `0 0 ${width} ${height + 12}`);
    svg.setAttribute("height", `${height + 12}pt`);
  }
  return svg;
}

for (const button of document.querySelectorAll("figure button")) {
  button.addEventListener("click", () => {
    const figure = button.closest("figure");
    const svg = new XMLSerializer().serializeToString(forSaving(figure));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    link.download = `${figure.id}.svg`;
    link.click();
  });
}

addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});
