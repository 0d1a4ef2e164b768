// What a person can do on the page, and the text that answers.

const byId = (id) => document.getElementById(id);
const [line, highlight] = [byId("line"), byId("highlight")];
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const MOST_LISTED = 100;

const zooms = [[0, rows]];
let choice = { k: data.k, height: data.height, minSize: data.minSize };
let cut = cutTree(choice);
let view = layOut(zooms[0]);

function choose(change) {
  const wanted = { ...choice, ...change };
  const found = cutTree(wanted);
  if (!found) {
    byId("note").textContent = `No cut has ${counted(wanted.k, "cluster")} of at least ${counted(wanted.minSize, "row")}.`;
    return;
  }
  [choice, cut] = [wanted, found];
  showPicture();
  showCut();
}

function chooseCount(k) {
  choose({ k: Math.min(Math.max(k, 1), rows), height: null });
}

function zoomTo(range) {
  if (String(range) !== String(zooms.at(-1))) zooms.push(range);
  showView();
}

function showView() {
  view = layOut(zooms.at(-1));
  const shown = view.range[1] - view.range[0];
  byId("view").textContent = shown < rows ? `Showing ${shown.toLocaleString("en")} of ${counted(rows, "row")}.` : "";
  byId("back").disabled = byId("whole").disabled = zooms.length === 1;
  highlight.hidden = true;
  showPicture();
}

function showPicture() {
  draw(view, cut);
  const hidden = cut.height > view.top;
  line.style.left = `${LEFT}px`;
  line.style.top = `${hidden ? TOP - 12 : view.y(Math.max(cut.height, 0))}px`;
  line.classList.toggle("inexact", hidden || !cut.level);
  line.firstChild.textContent = `${hidden ? "↑" : "↕"} ${counted(cut.sizes.length, "cluster")}`;
  line.ariaValueNow = cut.sizes.length;
}

function numbersShown() {
  const height = cut.level ? (choice.height ?? heightToShow()) : "";
  return { k: cut.sizes.length, height, "min-size": choice.minSize };
}

function showCut() {
  for (const [id, value] of Object.entries(numbersShown())) {
    if (byId(id) !== document.activeElement) byId(id).value = value;
  }
  const leftOut = rows - cut.sizes.reduce((sum, size) => sum + size, 0);
  byId("count").textContent = counted(cut.sizes.length, "cluster");
  byId("note").textContent = [
    cut.level ? "" : "The cut falls among tied or falling heights.",
    leftOut ? `${counted(leftOut, "row")} in smaller ones, with no label.` : "",
    cut.sizes.length > MOST_LISTED ? `The ${MOST_LISTED} largest:` : "",
  ].join(" ");
  byId("clusters").replaceChildren(...largestClusters().map(clusterItem));
}

/** The height of the line in few digits, unless those would make another cut. */
function heightToShow() {
  const height = Number(cut.height.toPrecision(4));
  return cutTree({ ...choice, k: null, height }).runs === cut.runs ? height : cut.height;
}

function largestClusters() {
  const least = cut.sizes.slice().sort().at(-MOST_LISTED) ?? 0;
  const [larger, tied] = [[], []];
  cut.sizes.forEach((size, label) => size >= least && (size > least ? larger : tied).push(label));
  return larger.concat(tied).slice(0, MOST_LISTED).sort((a, b) => a - b);
}

function clusterItem(label) {
  const [item, button, name, size] = ["li", "button", "span", "span"].map((tag) => document.createElement(tag));
  name.textContent = `Cluster ${label}`;
  size.textContent = counted(cut.sizes[label], "row");
  button.style.setProperty("--colour", colourOf(label));
  button.style.setProperty("--share", `${(100 * cut.sizes[label]) / rows}%`);
  button.onclick = () => zoomTo(cut.rangeOf(label));
  button.append(name, size);
  item.append(button);
  return item;
}

function mark([first, end], level, text) {
  const [left, right] = [Math.max(first, view.range[0]), Math.min(end, view.range[1])].map(view.x);
  const top = Math.max(view.y(level) - 4, 22);
  highlight.style.cssText = `left: ${left}px; width: ${right - left}px; top: ${top}px; height: ${view.floor - top}px`;
  highlight.classList.toggle("right", left > view.width / 2);
  highlight.firstChild.textContent = text;
  highlight.hidden = false;
}

function markRow(position) {
  const label = cut.labelAt(position);
  mark([position, position + 1], view.top / 8, `${data.names ? "" : "Row "}${nameOf(leaves[position])} · ${label === UNASSIGNED ? "no cluster" : `cluster ${label}`}`);
}

/** The merges that hold the leaf at the pointer, lowest first. */
function mergesAt({ offsetX }) {
  const position = view.positionAt(offsetX);
  return view.merges.filter(({ range }) => range[0] <= position && position < range[1]);
}

/** The highest merge whose bar is at or below the pointer. */
function mergeUnder(event) {
  return mergesAt(event).findLast(({ height }) => view.y(height) >= event.offsetY - 5);
}

let pressedAt = null;

function draggedRange({ offsetX }) {
  if (pressedAt === null || Math.abs(offsetX - pressedAt) < 5) return null;
  return [view.positionAt(Math.min(pressedAt, offsetX)), view.positionAt(Math.max(pressedAt, offsetX)) + 1];
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  pressedAt = event.offsetX;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  const [dragged, merge] = [draggedRange(event), mergeUnder(event)];
  if (dragged) mark(dragged, view.top, counted(dragged[1] - dragged[0], "row"));
  else if (merge) {
    const [first, end] = branchAt(merge.gap);
    mark([first, end], merge.height, `${counted(end - first, "row")} at ${shortNumber(merge.height)}`);
  } else markRow(view.positionAt(event.offsetX));
};
canvas.onpointerup = (event) => {
  const merge = mergeUnder(event) ?? mergesAt(event)[0];
  const range = draggedRange(event) ?? (merge && branchAt(merge.gap));
  if (pressedAt !== null && range) zoomTo(range);
};
canvas.onlostpointercapture = () => (pressedAt = null);
canvas.onpointerleave = () => (highlight.hidden = true);

line.onpointerdown = (event) => line.setPointerCapture(event.pointerId);
line.onpointermove = (event) => {
  if (!line.hasPointerCapture(event.pointerId)) return;
  const level = view.levelAt(event.clientY - canvas.getBoundingClientRect().top);
  choose({ k: null, height: Number(Math.min(Math.max(level, 0), view.top).toPrecision(4)) });
};
line.onkeydown = (event) => {
  const change = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!change) return;
  event.preventDefault();
  chooseCount(cut.sizes.length + change);
};

function onNumber(id, use) {
  const input = byId(id);
  input.onblur = () => (input.value = numbersShown()[id]);
  input.oninput = () => input.value !== "" && input.validity.valid && use(input.valueAsNumber);
}
byId("k").max = line.ariaValueMax = rows;
onNumber("k", chooseCount);
onNumber("height", (height) => choose({ k: null, height }));
onNumber("min-size", (minSize) => choose({ minSize }));

byId("find").onchange = ({ target }) => {
  if (!target.value) return;
  const position = findRow(target.value);
  if (position < 0) {
    byId("view").textContent = "No row has that name.";
    return;
  }
  const around = Math.floor(view.width / NAME_PITCH / 4);
  zoomTo([Math.max(position - around, 0), Math.min(position + around + 1, rows)]);
  markRow(position);
};
byId("back").onclick = () => {
  zooms.pop();
  showView();
};
byId("whole").onclick = () => {
  zooms.length = 1;
  showView();
};
byId("download").onclick = () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([labelsCsv(cut)], { type: "text/csv" }));
  link.download = "labels.csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
};

showCut();
showView();
const plot = canvas.parentElement;
new ResizeObserver(() => {
  if (plot.clientWidth !== view.width || plot.clientHeight !== view.height) showView();
}).observe(plot);
