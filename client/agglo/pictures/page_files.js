// What the page saves: labels, and the picture as SVG or PNG.

function saveFile(name, blob) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The file that `agglo cut` writes, a line for each row of the input; then clusters' names, if any. */
function labelsCsv(cut, nameOfCluster) {
  const names = Array.from(cut.sizes, (_, label) => nameOfCluster(label));
  const cells = names.map((name) => name && `"${/^\s*[-=+@]/.test(name) ? "'" : ""}${name.replaceAll('"', '""')}"`);
  const isNamed = names.some(Boolean);
  const lines = [`${data.heading},cluster${isNamed ? ",cluster name" : ""}\n`];
  const dropped = new Map(data.dropped);
  for (let place = 0, row = 0; place < rows + dropped.size; place++) {
    let [cell, label] = [dropped.get(place), UNASSIGNED];
    if (cell === undefined) [cell, label] = [data.csvNames[row] ?? nameOf(row), cut.labelAt(positionOfRow[row++])];
    lines.push(`${cell},${label === UNASSIGNED ? "" : label}${isNamed ? `,${cells[label] ?? ""}` : ""}\n`);
  }
  return new Blob(lines, { type: "text/csv" });
}

/** The view at a size that suits a document, under its title, with a key to the named clusters. */
function figure(range, cut, nameOfCluster, title, subtitle) {
  const [margin, heading, plotHeight] = [20, 68, 520];
  const key = Array.from(cut.sizes.keys()).filter(nameOfCluster).map((label) => [label, `${label}: ${nameOfCluster(label)}`]);
  const width = Math.ceil(Math.max(1000, widthOf(title, 21), widthOf(subtitle, 13))) + 2 * margin;
  const height = heading + plotHeight + 18 * key.length + margin;
  const keyShapes = key.flatMap(([label, text], i) => {
    const [x, y] = [margin + LEFT, heading + plotHeight + 18 * i];
    return [shape("rect", { x, y, width: 12, height: 12, fill: colourOf(label) }), words(text, x + 18, y + 6, 12, INK)];
  });
  return shape(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}` },
    shape("rect", { width, height, fill: "white" }),
    words(title, margin, 26, 20, INK),
    words(subtitle, margin, 49, 13, FAINT_INK),
    shape("g", { transform: `translate(${margin} ${heading})` }, ...drawing(layOut(range, width - 2 * margin, plotHeight), cut, nameOfCluster)),
    ...keyShapes,
  );
}

const svgText = (svg) => new XMLSerializer().serializeToString(svg);

function saveSvg(svg) {
  saveFile("dendrogram.svg", new Blob([svgText(svg)], { type: "image/svg+xml" }));
}

async function savePng(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svgText(svg))}`;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => saveFile("dendrogram.png", blob));
}
