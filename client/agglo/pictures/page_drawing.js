// The dendrogram of a range of leaves, on the canvas.

const canvas = document.querySelector("canvas");
const pen = canvas.getContext("2d");
const [LEFT, RIGHT, TOP, BAND] = [66, 8, 26, 16];
const NAME_PITCH = 10;
const NAME_ROOM = 130;

function shortNumber(value) {
  const rounded = Number(value.toPrecision(4));
  const plain = rounded === 0 || (rounded >= 1e-3 && rounded < 1e6);
  return plain ? String(rounded) : rounded.toExponential();
}

function setFont(size) {
  pen.font = `${size}px system-ui, sans-serif`;
}

/** Shortened in the middle, since long names often differ only at their ends. */
function fitted(name) {
  const letters = [...name];
  let text = name;
  for (let kept = Math.min(letters.length, 60); pen.measureText(text).width > NAME_ROOM; kept--) {
    const tail = Math.floor(kept / 3);
    text = [...letters.slice(0, kept - tail), "…", ...letters.slice(letters.length - tail)].join("");
  }
  return text;
}

/** Everything about a view that does not depend on the cut. */
function layOut(range) {
  const [first, end] = range;
  const { clientWidth: width, clientHeight: height } = canvas.parentElement;
  const pitch = Math.max(width - LEFT - RIGHT, 1) / (end - first);
  const fontSize = Math.min(12, pitch);
  setFont(fontSize);
  const names = pitch < NAME_PITCH ? [] : Array.from(leaves.subarray(first, end), (row) => fitted(nameOf(row)));
  const widest = Math.max(0, ...names.map((name) => pen.measureText(name).width));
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

function draw(view, cut) {
  canvas.width = view.width * devicePixelRatio;
  canvas.height = view.height * devicePixelRatio;
  canvas.style.cssText = `width: ${view.width}px; height: ${view.height}px`;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  drawAxis(view);
  drawMerges(view, cut);
  drawBand(view, cut);
  drawNames(view);
}

function drawAxis(view) {
  const power = 10 ** Math.floor(Math.log10(view.top / 5));
  const step = power * ([1, 2, 5].find((factor) => view.top / (factor * power) <= 7) ?? 10);
  setFont(11);
  pen.textAlign = "right";
  for (let i = 0; i <= 7 && i * step <= view.top; i++) {
    const y = Math.round(view.y(i * step));
    pen.fillStyle = "#eceef1";
    pen.fillRect(LEFT, y, view.width - LEFT - RIGHT, 1);
    pen.fillStyle = "#5b626b";
    pen.fillText(shortNumber(i * step), LEFT - 8, y);
  }
  pen.fillText("Distance", LEFT - 8, 8);
}

function drawMerges(view, cut) {
  const paths = new Map();
  const line = (branch, x, height) => {
    const label = cut.labelAt(branch.position ?? branch.gap);
    const colour = colourOf(branch.left && label !== cut.labelAt(branch.gap + 1) ? UNASSIGNED : label);
    if (!paths.has(colour)) paths.set(colour, new Path2D());
    paths.get(colour).moveTo(view.x(x[0]), view.y(branch.height));
    paths.get(colour).lineTo(view.x(x[1]), view.y(height));
  };
  for (const merge of view.merges) {
    for (const child of [merge.left, merge.right]) line(child, [child.x, child.x], merge.height);
    line(merge, [merge.left.x, merge.right.x], merge.height);
  }
  pen.lineWidth = view.pitch > 6 ? 1.8 : 1;
  pen.lineCap = "round";
  for (const [colour, path] of paths) {
    pen.strokeStyle = colour;
    pen.stroke(path);
  }
}

/** Under the leaves, a bar for each cluster that carries its label where that fits. */
function drawBand(view, cut) {
  const stop = view.width - RIGHT;
  const labelAtPixel = (x) => cut.labelAt(view.positionAt(x + 0.5));
  pen.textAlign = "center";
  for (let start = LEFT, end = LEFT; start < stop; start = end) {
    const label = labelAtPixel(start);
    while (end < stop && labelAtPixel(end) === label) end++;
    if (label === UNASSIGNED) continue;
    pen.fillStyle = colourOf(label);
    pen.fillRect(start, view.floor + 3, end - start - (end - start > 5 ? 1 : 0), BAND);
    const fits = (text) => pen.measureText(text).width + 4 <= end - start;
    pen.fillStyle = data.inks[label % data.inks.length];
    pen.fillText([`cluster ${label}`, label].find(fits) ?? "", (start + end) / 2, view.floor + 4 + BAND / 2);
  }
}

function drawNames(view) {
  setFont(view.fontSize);
  pen.fillStyle = "#22262b";
  pen.textAlign = view.upright ? "center" : "right";
  view.names.forEach((name, i) => {
    pen.save();
    pen.translate(view.x(view.range[0] + i + 0.5), view.floor + BAND + (view.upright ? 15 : 8));
    if (!view.upright) pen.rotate(-Math.PI / 2);
    pen.fillText(name, 0, 0);
    pen.restore();
  });
}
