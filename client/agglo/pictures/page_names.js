// The names of rows: finding them, and shortening them to fit.

const UNACCENTED = { ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe" };

/** Without case, accents or spaces. */
function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\p{M}\s_]/gu, "");
  return bare.replace(/[ßøłđıæœ]/g, (letter) => UNACCENTED[letter]);
}

let foldedNames = null;

/** The positions of the rows whose names hold the text, those that equal it first. */
function findRows(text) {
  const wanted = folded(text);
  foldedNames ??= Array.from(leaves, (row) => folded(nameOf(row)));
  const [equal, holding] = [[], []];
  foldedNames.forEach((name, position) => name.includes(wanted) && (name === wanted ? equal : holding).push(position));
  return equal.concat(holding);
}

/** The letters at the partings; then their words, then what is near or ends. "…" is the rest. */
function around(letters, partings, fits) {
  const telling = new Set(partings);
  for (const place of telling) {
    for (const next of [place - 1, place + 1]) if (/[\p{L}\p{N}_]/u.test(letters[next] ?? "")) telling.add(next);
  }
  const anchors = [...partings, letters.length - 1, 0];
  const nearby = letters.slice(0, 100).flatMap((_, step) => anchors.flatMap((anchor) => [anchor + step, anchor - step]));
  const kept = new Set();
  let text = "…";
  for (const place of nearby.sort((a, b) => telling.has(b) - telling.has(a))) {
    if (place < 0 || place >= letters.length || kept.has(place)) continue;
    kept.add(place);
    const longer = letters.map((letter, at) => (kept.has(at) ? letter : at === 0 || kept.has(at - 1) ? "…" : "")).join("");
    if (!fits(longer)) break;
    text = longer;
  }
  return text;
}

/** Long names keep their ends; where that makes two alike, they keep what differs too. */
function shortened(names, fits) {
  const spelled = names.map((name) => [...name]);
  const keeping = (partingsOf) =>
    spelled.map((letters, i) => (fits(names[i]) ? names[i] : around(letters, partingsOf(letters), fits)));
  const texts = keeping(() => []);
  if (new Set(texts).size === new Set(names).size) return texts;
  return keeping((letters) => {
    const partings = spelled.map((other) => letters.findIndex((letter, at) => letter !== other[at]));
    return [...new Set(partings)].filter((at) => at >= 0).sort((a, b) => b - a);
  });
}
