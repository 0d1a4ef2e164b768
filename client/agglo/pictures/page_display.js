// Showing a state: the picture, the numbers, and the list of clusters.

const byId = (id) => document.getElementById(id);
const [plot, picture, line, highlight] = ["plot", "picture", "line", "highlight"].map(byId);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const MOST_LISTED = 100;

let state = null;
let cut = null;
let view = null;
let found = null; // the position of the row that Find has reached

const nameOfCluster = (label) => state.names[cut.keyOf(label)] ?? "";

function show(wanted) {
  const differs = (...names) => state === null || names.some((name) => String(wanted[name]) !== String(state[name]));
  const [isNewCut, isNewRange] = [differs("k", "height", "minSize"), differs("range")];
  const isRenamed = JSON.stringify(wanted.names) !== JSON.stringify(state?.names);
  state = wanted;
  if (isNewCut) cut = cutTree(state);
  if (isNewCut || isRenamed) showClusters();
  showNumbers();
  if (isNewRange) showView();
  else showPicture();
}

function showView() {
  view = layOut(state.range, plot.clientWidth, plot.clientHeight);
  const shown = view.range[1] - view.range[0];
  byId("view").textContent = shown < rows ? `Showing ${shown.toLocaleString("en")} of ${counted(rows, "row")}.` : "";
  byId("back").disabled = byId("whole").disabled = shown === rows;
  showPicture();
}

function showPicture() {
  picture.setAttribute("viewBox", `0 0 ${view.width} ${view.height}`);
  picture.replaceChildren(...drawing(view, cut, nameOfCluster));
  line.style.cssText = `left: ${LEFT}px; top: ${lineY(view, cut)}px`;
  line.classList.toggle("parked", isParked(view, cut));
  const arrow = cut.height === null ? "↓" : isParked(view, cut) ? "↑" : "↕";
  line.firstChild.textContent = `${arrow} ${counted(cut.sizes.length, "cluster")}`;
  line.ariaValueNow = cut.sizes.length;
  markFound();
}

function showNumbers() {
  const height = cut.level ? (state.height ?? heightToShow()) : "";
  for (const [id, value] of Object.entries({ k: cut.sizes.length, height, "min-size": state.minSize })) {
    byId(id).value = value;
    byId(`${id}-message`).textContent = "";
  }
  byId("given").hidden = !given;
  byId("given").disabled = cut.height === null;
}

/** The height of the line in few digits, unless those would make another cut. */
function heightToShow() {
  const height = Number(cut.height.toPrecision(4));
  return cut.below <= height && height < cut.above ? height : cut.height;
}

function showClusters() {
  const [listed, leftOut] = [largestClusters(), rows - cut.sizes.reduce((sum, size) => sum + size, 0)];
  const largest = Math.max(0, ...listed.map((label) => cut.sizes[label]));
  const isLopsided = listed.length > 1 && rows >= data.lopsided.rows && largest >= data.lopsided.share * rows;
  const hasAll = listed.every((label) => data.descriptions?.[cut.keyOf(label)]);
  byId("count").textContent = counted(cut.sizes.length, "cluster");
  byId("note").textContent = [
    cut.level || cut.height === null ? "" : "The cut falls among tied or falling heights.",
    isLopsided ? "One cluster holds nearly all rows: lower the line, and raise Least size to hide the small ones." : "",
    leftOut ? `${counted(leftOut, "row")} with no label.` : "",
    data.descriptions && !hasAll ? "Very small or deep clusters are not described." : "",
    cut.sizes.length > MOST_LISTED ? `The ${MOST_LISTED} largest:` : "",
  ].join(" ");
  byId("clusters").replaceChildren(...listed.map(clusterItem));
}

function largestClusters() {
  const least = cut.sizes.slice().sort().at(-MOST_LISTED) ?? 0;
  const [larger, tied] = [[], []];
  cut.sizes.forEach((size, label) => size >= least && (size > least ? larger : tied).push(label));
  return larger.concat(tied).slice(0, MOST_LISTED).sort((a, b) => a - b);
}

function clusterItem(label) {
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const [traits, means] = data.descriptions?.[cut.keyOf(label)] ?? [];
  const button = make("button", {}, make("b", {}, `Cluster ${label}`), make("span", { className: "size" }, counted(cut.sizes[label], "row")));
  if (traits) button.append(make("span", { className: "traits" }, traits), make("span", { className: "means" }, means));
  const name = make("input", { value: nameOfCluster(label), placeholder: "Name it", ariaLabel: `Name of cluster ${label}`, maxLength: 80, autocomplete: "off" });
  const item = make("li", {}, button, name);
  item.dataset.label = label;
  item.style.cssText = `--colour: ${colourOf(label)}; --share: ${(100 * cut.sizes[label]) / rows}%`;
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
  const cluster = label === UNASSIGNED ? "no cluster" : nameOfCluster(label) || `cluster ${label}`;
  mark([position, position + 1], view.top / 8, `${data.names ? "" : "Row "}${nameOf(leaves[position])} · ${cluster}`);
}

function markFound() {
  highlight.hidden = true;
  if (found !== null && view.range[0] <= found && found < view.range[1]) markRow(found);
}
