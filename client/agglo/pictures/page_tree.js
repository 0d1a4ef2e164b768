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
const given = data.given && unpack(data.given, Int32Array); // labels that no level cut gives
const rows = leaves.length;
const pieces = data.pieces; // of a graph; the last merges only stand for the gaps between them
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

/** How many branches, of any size, the highest cut with k of at least minSize has; or null. */
function branchesFor(k, minSize) {
  if (minSize === 1) return Number.isInteger(k) && k >= pieces && k <= rows ? k : null;
  let count = 0;
  let branches = null;
  gapOfStep.subarray(0, rows - pieces).forEach((gap, step) => {
    const [left, right] = [gap + 1 - firsts[gap], ends[gap] - gap - 1];
    count += (left + right >= minSize) - (left >= minSize) - (right >= minSize);
    if (count === k && k > 0) branches = rows - step - 1;
  });
  return branches;
}

/** The branch of each position under a cut into k branches, or else at a height. */
function levelCut(k, height) {
  const groupAt = new Int32Array(rows);
  const kept = rows - (k ?? pieces);
  let [group, below, above] = [0, 0, Infinity];
  for (let gap = 0; gap < steps.length; gap++) {
    if (steps[gap] >= kept || (k === null && reach[gap] > height)) {
      group++;
      above = Math.min(above, reach[gap]);
    } else below = Math.max(below, reach[gap]);
    groupAt[gap + 1] = group;
  }
  return {
    groupAt, below, above,
    height: height ?? (group === 0 ? below : below + (above - below) / 2),
    level: k === null || below < above, // whether a level line gives this cut
  };
}

/** The cut that Tree.cut makes, or the given clusters; those under minSize rows get no label. */
function cutTree({ k, height, minSize }) {
  const isGiven = k === null && height === null;
  const { groupAt, ...where } = isGiven ? { groupAt: given, height: null, level: false } : levelCut(k, height);
  const [sizeOf, endOf, firstOf] = [0, 0, rows].map((start) => new Int32Array(rows).fill(start));
  groupAt.forEach((group, position) => {
    if (group === UNASSIGNED) return;
    if (sizeOf[group]++ === 0) firstOf[group] = position;
    endOf[group] = position + 1;
  });
  const labelOf = new Int32Array(rows).fill(UNASSIGNED);
  const groups = [];
  const number = (group) => {
    if (labelOf[group] === UNASSIGNED && sizeOf[group] >= minSize) labelOf[group] = groups.push(group) - 1;
  };
  if (isGiven) sizeOf.forEach((_, group) => number(group));
  else for (const position of positionOfRow) number(groupAt[position]);
  const rangeOf = (label) => [firstOf[groups[label]], endOf[groups[label]]];
  return {
    ...where, rangeOf,
    sizes: Int32Array.from(groups, (group) => sizeOf[group]),
    labelAt: (position) => (groupAt[position] === UNASSIGNED ? UNASSIGNED : labelOf[groupAt[position]]),
    // A cluster has the same key in every cut, though its label changes.
    keyOf: (label) => (isGiven ? `given-${groups[label]}` : rangeOf(label).join("-")),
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
      betweenPieces: steps[gap] >= rows - pieces,
    });
  });
}
