// The tree and its cuts. Leaves stand in order; gap g lies between positions g and g + 1.

const data = JSON.parse(document.getElementById("tree").textContent);

function unpack(text, Type) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

const leaves = unpack(data.leaves, Int32Array);
const steps = unpack(data.steps, Int32Array); // the merge that closes each gap
const heights = unpack(data.heights, Float64Array); // of each merge
const rows = leaves.length;
const UNASSIGNED = -1;

const positionOfRow = new Int32Array(rows);
leaves.forEach((row, position) => (positionOfRow[row] = position));

const nameOf = (row) => (data.names ? data.names[row] : String(data.firstRow + row));
const colourOf = (label) => (label === UNASSIGNED ? data.grey : data.palette[label % data.palette.length]);

// The branch that each gap's merge makes: its positions [first, end), and its greatest height,
// since a cut at a height keeps a merge only with all those beneath it.
const firsts = new Int32Array(steps.length);
const ends = new Int32Array(steps.length);
const reach = new Float64Array(steps.length);
const gapOfStep = new Int32Array(steps.length);
steps.forEach((step, gap) => (gapOfStep[step] = gap));
{
  const otherEnd = Int32Array.from(leaves, (_, position) => position);
  const reachFrom = new Float64Array(rows);
  gapOfStep.forEach((gap, step) => {
    const [first, last] = [otherEnd[gap], otherEnd[gap + 1]];
    firsts[gap] = otherEnd[last] = first;
    ends[gap] = (otherEnd[first] = last) + 1;
    reach[gap] = reachFrom[first] = Math.max(heights[step], reachFrom[first], reachFrom[gap + 1]);
  });
}
const branchAt = (gap) => [firsts[gap], ends[gap]];

/** How many merges the highest cut with k clusters of at least minSize keeps; -1 if none has k. */
function stepsFor(k, minSize) {
  if (minSize === 1) return rows - k;
  let count = 0;
  let kept = -1;
  gapOfStep.forEach((gap, step) => {
    const [left, right] = [gap + 1 - firsts[gap], ends[gap] - gap - 1];
    count += (left + right >= minSize) - (left >= minSize) - (right >= minSize);
    if (count === k) kept = step + 1;
  });
  return kept;
}

/** The cut that Tree.cut makes, into k clusters or else at a height; null if there is none. */
function cutTree({ k, height, minSize }) {
  const kept = k === null ? null : stepsFor(k, minSize);
  if (kept < 0) return null;
  const runOf = new Int32Array(rows);
  const starts = [0];
  let below = 0;
  let above = Infinity;
  for (let gap = 0; gap < steps.length; gap++) {
    if (k === null ? reach[gap] > height : steps[gap] >= kept) {
      starts.push(gap + 1);
      above = Math.min(above, reach[gap]);
    } else below = Math.max(below, reach[gap]);
    runOf[gap + 1] = starts.length - 1;
  }
  const runs = starts.length;
  starts.push(rows);

  const labelOfRun = new Int32Array(runs).fill(UNASSIGNED);
  const runOfLabel = [];
  const sizeOfRun = (run) => starts[run + 1] - starts[run];
  for (const position of positionOfRow) {
    const run = runOf[position];
    if (labelOfRun[run] === UNASSIGNED && sizeOfRun(run) >= minSize) {
      labelOfRun[run] = runOfLabel.push(run) - 1;
    }
  }
  return {
    runs,
    height: height ?? (runs === 1 ? below : below + (above - below) / 2),
    level: k === null || below < above, // whether a level line gives this cut
    sizes: Int32Array.from(runOfLabel.map(sizeOfRun)),
    labelAt: (position) => labelOfRun[runOf[position]],
    rangeOf: (label) => [starts[runOfLabel[label]], starts[runOfLabel[label] + 1]],
  };
}

/** The merges to draw for a range of leaves, lowest first: at most one in each of `most` stretches. */
function outline([first, end], most) {
  const count = end - first - 1;
  const stretches = Math.min(count, most);
  const edges = [first];
  for (let i = 0, gap = first; i < stretches; i++) {
    let latest = gap;
    for (const stop = first + Math.floor(((i + 1) * count) / stretches); gap < stop; gap++) {
      if (steps[gap] > steps[latest]) latest = gap;
    }
    edges.push(latest + 1);
  }
  edges.push(end);

  const tips = edges.slice(1).map((stop, tip) => {
    const x = (edges[tip] + stop) / 2;
    return { from: tip, to: tip, x, height: 0, position: Math.floor(x) };
  });
  const gapAfter = (tip) => edges[tip + 1] - 1;
  const order = [...Array(stretches).keys()].sort((a, b) => steps[gapAfter(a)] - steps[gapAfter(b)]);
  return order.map((tip) => {
    const [left, right, gap] = [tips[tip], tips[tip + 1], gapAfter(tip)];
    return (tips[left.from] = tips[right.to] = {
      left,
      right,
      gap,
      from: left.from,
      to: right.to,
      range: [edges[left.from], edges[right.to + 1]],
      x: (left.x + right.x) / 2,
      height: heights[steps[gap]],
    });
  });
}

/** The position of the row with this name, or else of the first whose name contains it; or -1. */
function findRow(text) {
  const wanted = text.toLowerCase();
  const names = Array.from(leaves, (row) => nameOf(row).toLowerCase());
  const exact = names.indexOf(wanted);
  return exact >= 0 ? exact : names.findIndex((name) => name.includes(wanted));
}

/** The file that `agglo cut` writes: no name is a formula, and a row in no cluster has no label. */
function labelsCsv(cut) {
  const lines = Array.from(positionOfRow, (position, row) => {
    const cell = data.csvNames[row] ?? nameOf(row);
    const label = cut.labelAt(position);
    return `${cell},${label === UNASSIGNED ? "" : label}\n`;
  });
  return `${data.names ? "name" : "row"},cluster\n${lines.join("")}`;
}
