// What a person has chosen. It lives in the address, so reload, Back and a shared link keep it.

const WHOLE = [0, rows];
// A notebook's frame has no address of its own.
const hasAddress = location.protocol !== "about:";

/**
 * A state has `k` (clusters of any size) or `height`, or neither for the given clusters; then
 * `minSize`, the `range` of leaves in view, and the `names` of clusters by their keys.
 */
const opening = { k: data.k, height: data.height, minSize: data.minSize, range: WHOLE, names: {} };

const isCount = (number, least, most) => Number.isInteger(number) && number >= least && number <= most;

/** Whatever the address lacks, or has wrong, is as when the page opens. */
function stateInAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [k, height, minSize] = ["k", "height", "least"].map((name) => Number(fields.get(name) || NaN));
  const range = (fields.get("zoom") ?? "").split("-").map(Number);
  const names = [...fields].filter(([field]) => field.startsWith("name-")).map(([field, name]) => [field.slice(5), name]);
  const state = { ...opening, names: Object.fromEntries(names) };
  if (isCount(k, pieces, rows)) Object.assign(state, { k, height: null });
  else if (height >= 0) Object.assign(state, { k: null, height });
  if (isCount(minSize, 1, rows)) state.minSize = minSize;
  if (isCount(range[0], 0, rows - 1) && isCount(range[1], range[0] + 1, rows)) state.range = range.slice(0, 2);
  return state;
}

function addressOf({ k, height, minSize, range, names }) {
  const fields = new URLSearchParams();
  if (k !== null) fields.set("k", k);
  if (height !== null) fields.set("height", height);
  if (minSize !== opening.minSize) fields.set("least", minSize);
  if (String(range) !== String(WHOLE)) fields.set("zoom", range.join("-"));
  for (const [key, name] of Object.entries(names)) if (name) fields.set(`name-${key}`, name);
  return `#${fields}`;
}

/** A new name takes no step in the history, so that Back means the cut or zoom before. */
function remember(state, isStep = true) {
  if (!hasAddress) return;
  const address = addressOf(state);
  if (address === addressOf(stateInAddress())) return;
  if (isStep) history.replaceState("visited", "");
  history[isStep ? "pushState" : "replaceState"]("visited", "", address);
}
