// What a person can do on the page.

const SLIP = 5; // pixels that a finger or a mouse moves without meaning to
const earlierRanges = [];

function choose(change) {
  show({ ...state, ...change });
  remember(state);
}

function zoomTo(range) {
  if (String(range) !== String(state.range)) earlierRanges.push(state.range);
  choose({ range });
}

// Zooming by pointer

const offsetOf = ({ clientX, clientY }) => {
  const { left, top } = plot.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
};

/** The merges that hold the leaf at the pointer, lowest first. */
function mergesAt({ x }) {
  const position = view.positionAt(x);
  return view.merges.filter(({ range }) => range[0] <= position && position < range[1]);
}

/** The highest merge whose bar is at or below the pointer. */
const mergeUnder = (pointer) => mergesAt(pointer).findLast(({ height }) => view.y(height) >= pointer.y - SLIP);

let pressedAt = null;

function draggedRange({ x }) {
  if (pressedAt === null || Math.abs(x - pressedAt) < SLIP) return null;
  return [view.positionAt(Math.min(pressedAt, x)), view.positionAt(Math.max(pressedAt, x)) + 1];
}

picture.onpointerdown = (event) => {
  if (event.button !== 0) return;
  pressedAt = offsetOf(event).x;
  picture.setPointerCapture(event.pointerId);
};
picture.onpointermove = (event) => {
  const pointer = offsetOf(event);
  const [dragged, merge] = [draggedRange(pointer), mergeUnder(pointer)];
  if (dragged) mark(dragged, view.top, counted(dragged[1] - dragged[0], "row"));
  else if (merge) {
    const [first, end] = branchAt(merge.gap);
    const level = merge.betweenPieces ? "in pieces that no edge joins" : `at ${shortNumber(merge.height)}`;
    mark([first, end], merge.height, `${counted(end - first, "row")} ${level}`);
  } else markRow(view.positionAt(pointer.x));
};
picture.onpointerup = (event) => {
  const pointer = offsetOf(event);
  const merge = mergeUnder(pointer) ?? mergesAt(pointer)[0];
  const range = draggedRange(pointer) ?? (merge && branchAt(merge.gap));
  if (pressedAt !== null && range) zoomTo(range);
};
picture.onlostpointercapture = () => (pressedAt = null);
picture.onpointerleave = markFound;

// The line

let grip = null;

line.onpointerdown = (event) => {
  if (event.button !== 0) return;
  grip = { before: state, pointerY: event.clientY, lineY: lineY(view, cut), parked: isParked(view, cut), moved: false };
  line.setPointerCapture(event.pointerId);
};
line.onpointermove = (event) => {
  if (!grip) return;
  const shift = event.clientY - grip.pointerY;
  const y = grip.lineY + shift;
  // A parked line stands for a cut far from this view, which holds until it is pulled well in.
  grip.moved = grip.parked ? y > TOP + 2 * SLIP : grip.moved || Math.abs(shift) >= SLIP;
  const height = Number(Math.min(Math.max(view.levelAt(y), 0), view.top).toPrecision(4));
  show(grip.moved ? { ...state, k: null, height } : grip.before);
};
line.onlostpointercapture = () => {
  grip = null;
  remember(state);
};
line.onkeydown = (event) => {
  const change = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!change) return;
  event.preventDefault();
  const k = branchesFor(cut.sizes.length + change, state.minSize);
  if (k !== null) show({ ...state, k, height: null });
};
line.onkeyup = () => remember(state);

// The numbers. Each takes effect once it is complete, so "60" is never "6" on the way.

/** `read` gives the change that a number makes, or the reason to refuse it. */
function onNumber(id, read) {
  byId(id).onchange = ({ target: { valueAsNumber: number } }) => {
    const change = Number.isNaN(number) ? "Type a number." : read(number);
    if (typeof change !== "string") return choose(change);
    showNumbers();
    byId(`${id}-message`).textContent = change;
  };
}
const outside = (number, least) => `${number} is not a whole number from ${least.toLocaleString("en")} to ${rows.toLocaleString("en")}.`;
onNumber("k", (count) => {
  const k = branchesFor(count, state.minSize);
  if (k !== null) return { k, height: null };
  if (state.minSize > 1) return `No cut has ${counted(count, "cluster")} of at least ${counted(state.minSize, "row")}.`;
  return outside(count, pieces);
});
onNumber("height", (height) => (height >= 0 ? { k: null, height } : "A height cannot be negative."));
onNumber("min-size", (minSize) => (isCount(minSize, 1, rows) ? { minSize } : outside(minSize, 1)));
line.ariaValueMax = rows;
byId("given").onclick = () => choose({ k: null, height: null });

// Find

let matches = null;

byId("find").oninput = () => {
  [matches, found, byId("find-message").textContent] = [null, null, ""];
  markFound();
};
byId("find").onkeydown = ({ key, shiftKey, target }) => {
  if (key !== "Enter" || !folded(target.value)) return;
  const isFirst = matches === null;
  matches ??= findRows(target.value);
  if (!matches.length) {
    byId("find-message").textContent = "No row has that name.";
    return;
  }
  const at = isFirst ? 0 : (matches.indexOf(found) + (shiftKey ? -1 : 1) + matches.length) % matches.length;
  found = matches[at];
  byId("find-message").textContent = matches.length > 1 ? `${at + 1} of ${matches.length.toLocaleString("en")}. Enter shows the next.` : "";
  const around = Math.floor(view.width / NAME_PITCH / 4);
  zoomTo([Math.max(found - around, 0), Math.min(found + around + 1, rows)]);
};

// The list of clusters, and the buttons

const labelOfItem = (element) => Number(element.closest("li").dataset.label);

byId("clusters").onclick = ({ target }) => {
  if (!target.closest("button")) return;
  zoomTo(cut.rangeOf(labelOfItem(target)));
  plot.scrollIntoView({ block: "nearest" }); // on a phone, the list stands below it
};
byId("clusters").oninput = ({ target }) => {
  state = { ...state, names: { ...state.names, [cut.keyOf(labelOfItem(target))]: target.value.trim() } };
  showPicture();
  remember(state, false);
};
byId("back").onclick = () => choose({ range: earlierRanges.pop() ?? WHOLE });
byId("whole").onclick = () => {
  earlierRanges.length = 0;
  choose({ range: WHOLE });
};
byId("download").onclick = () => saveFile("labels.csv", labelsCsv(cut, nameOfCluster));

function currentFigure() {
  const least = state.minSize > 1 ? ` of at least ${counted(state.minSize, "row")}` : "";
  const notes = [byId("description").textContent, counted(cut.sizes.length, "cluster") + least, byId("view").textContent];
  return figure(state.range, cut, nameOfCluster, document.title, notes.filter(Boolean).join(" · "));
}
byId("save-svg").onclick = () => saveSvg(currentFigure());
byId("save-png").onclick = () => savePng(currentFigure());

// Names outlive a step back, as they belong to the clusters and not to the cut. Only an
// address that is new to the history brings names of its own.
window.onpopstate = () => {
  const wanted = stateInAddress();
  earlierRanges.length = 0;
  show({ ...wanted, names: history.state ? state.names : { ...state.names, ...wanted.names } });
  remember(state, false);
};
window.onpageshow = showNumbers;
show(stateInAddress());
new ResizeObserver(() => {
  if (plot.clientWidth !== view.width || plot.clientHeight !== view.height) showView();
}).observe(plot);
