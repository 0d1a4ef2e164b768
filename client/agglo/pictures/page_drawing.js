// The dendrogram of a range of leaves, as SVG: the screen, print and saved files all show it.

const [LEFT, RIGHT, TOP, BAND] = [66, 8, 26, 16];
const [INK, FAINT_INK, FONT] = ["#22262b", "#5b626b", "system-ui, sans-serif"];
const NAME_PITCH = 10;
const NAME_ROOM = 130;
const ruler = document.createElement("canvas").getContext("2d");

function shortNumber(value) {
  const rounded = Number(value.toPrecision(4));
  const plain = rounded === 0 || (rounded >= 1e-3 && rounded < 1e6);
  return plain ? String(rounded) : rounded.toExponential();
}

function widthOf(text, size) {
  ruler.font = `${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** `y` is the middle of the letters. Characters that XML cannot hold become spaces. */
function words(text, x, y, size, fill, anchor = "start", more = {}) {
  const style = { "font-size": size, "font-family": FONT, "text-anchor": anchor, fill };
  return shape("text", { x, y: y + 0.35 * size, ...style, ...more }, String(text).replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " "));
}

/** Everything about a view that does not depend on the cut. */
function layOut(range, width, height) {
  const [first, end] = range;
  const pitch = Math.max(width - LEFT - RIGHT, 1) / (end - first);
  const fontSize = Math.min(12, pitch);
  const whole = pitch < NAME_PITCH ? [] : Array.from(leaves.subarray(first, end), nameOf);
  const names = shortened(whole, (text) => widthOf(text, fontSize) <= NAME_ROOM);
  const widest = Math.max(0, ...names.map((name) => widthOf(name, fontSize)));
  const upright = widest + 6 < pitch;
  const floor = height - BAND - 12 - (upright && names.length ? 12 : Math.ceil(widest));
  const merges = outline(range, Math.ceil((pitch * (end - first)) / 2));
  const top = 1.02 * Math.max(0, ...merges.map((merge) => merge.height)) || 1;
  return {
    range, width, height, pitch, fontSize, names, upright, floor, merges, top,
    x: (position) => LEFT + (position - first) * pitch,
    y: (level) => floor - (level / top) * (floor - TOP),
    positionAt: (x) => Math.min(Math.max(first + Math.floor((x - LEFT) / pitch), first), end - 1),
    levelAt: (y) => ((floor - y) / (floor - TOP)) * top,
  };
}

/** The shapes of the picture. `nameOfCluster` gives what a person has called a label, if anything. */
function drawing(view, cut, nameOfCluster) {
  return [...axisShapes(view), ...mergeShapes(view, cut), ...bandShapes(view, cut, nameOfCluster), ...nameShapes(view), ...lineShapes(view, cut)];
}

function* axisShapes(view) {
  const power = 10 ** Math.floor(Math.log10(view.top / 5));
  const step = power * ([1, 2, 5].find((factor) => view.top / (factor * power) <= 7) ?? 10);
  for (let i = 0; i <= 7 && i * step <= view.top; i++) {
    const y = Math.round(view.y(i * step));
    yield shape("rect", { x: LEFT, y, width: Math.max(view.width - LEFT - RIGHT, 0), height: 1, fill: "#eceef1" });
    yield words(shortNumber(i * step), LEFT - 8, y, 11, FAINT_INK, "end");
  }
  yield words("Distance", LEFT - 8, 8, 11, FAINT_INK, "end");
}

function* mergeShapes(view, cut) {
  const paths = new Map();
  const point = (x, height) => `${view.x(x).toFixed(1)} ${view.y(height).toFixed(1)}`;
  const line = (branch, x, merge) => {
    const label = cut.labelAt(branch.position ?? branch.gap);
    const colour = colourOf(branch.left && label !== cut.labelAt(branch.gap + 1) ? UNASSIGNED : label);
    const style = `${colour}/${merge.betweenPieces ? "1 4" : "none"}`;
    paths.set(style, `${paths.get(style) ?? ""}M${point(x[0], branch.height)}L${point(x[1], merge.height)}`);
  };
  for (const merge of view.merges) {
    for (const child of [merge.left, merge.right]) line(child, [child.x, child.x], merge);
    line(merge, [merge.left.x, merge.right.x], merge);
  }
  for (const [style, d] of paths) {
    const [stroke, dashes] = style.split("/");
    yield shape("path", { d, stroke, "stroke-dasharray": dashes, "stroke-width": view.pitch > 6 ? 1.8 : 1, "stroke-linecap": "round" });
  }
}

/** Under the leaves, a bar for each cluster that carries its name or label where that fits. */
function* bandShapes(view, cut, nameOfCluster) {
  const stop = view.width - RIGHT;
  const labelAtPixel = (x) => cut.labelAt(view.positionAt(x + 0.5));
  for (let start = LEFT, end = LEFT; start < stop; start = end) {
    const label = labelAtPixel(start);
    while (end < stop && labelAtPixel(end) === label) end++;
    if (label === UNASSIGNED) continue;
    const width = end - start;
    yield shape("rect", { x: start, y: view.floor + 3, width: width - (width > 5), height: BAND, fill: colourOf(label) });
    const text = width > 9 && [nameOfCluster(label) || `cluster ${label}`, `${label}`].find((each) => widthOf(each, 11) + 4 <= width);
    if (text) yield words(text, (start + end) / 2, view.floor + 3 + BAND / 2, 11, data.inks[label % data.inks.length], "middle");
  }
}

function nameShapes(view) {
  return view.names.map((name, i) => {
    const [x, y] = [view.x(view.range[0] + i + 0.5), view.floor + BAND + (view.upright ? 15 : 8)];
    if (view.upright) return words(name, x, y, view.fontSize, INK, "middle");
    return words(name, x, y, view.fontSize, INK, "end", { transform: `rotate(-90 ${x} ${y})` });
  });
}

/** A line above the view, or none at all, waits in the margin. */
const isParked = (view, cut) => cut.height === null || cut.height > view.top;
const lineY = (view, cut) => (isParked(view, cut) ? TOP - 12 : view.y(cut.height));

function* lineShapes(view, cut) {
  if (isParked(view, cut)) return;
  const d = `M${LEFT} ${lineY(view, cut)}H${view.width - RIGHT}`;
  yield shape("path", { id: "cut-line", d, stroke: INK, "stroke-width": 1.3, "stroke-dasharray": "6 4", opacity: cut.level ? 1 : 0.3 });
}
