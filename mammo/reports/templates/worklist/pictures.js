// Pictures and marks as SVG, all in the pixel coordinates of the source file.

const SPOT_RING_MM = 0.6;

const viewBox = ({ x, y, width, height }) => `${x} ${y} ${width} ${height}`;
const wholeImage = ({ size: [width, height] }) => ({ x: 0, y: 0, width, height });

const pictureAt = (href, { x, y, width, height }) =>
  svg("image", { href, x, y, width, height, preserveAspectRatio: "none", filter: "url(#window)" });

const overviewOf = (image) =>
  image.picture
    ? pictureAt(image.picture, wholeImage(image))
    : svg("rect", { class: "frame", ...wholeImage(image) });

// A mark without a crop of its own is shown on the enlarged overview.
const closeUpOf = (image, mark) =>
  mark.crop ? pictureAt(mark.crop.picture, mark.crop) : overviewOf(image);

function regionAround(image, mark) {
  if (mark.crop) return mark.crop;
  const [x0, y0, x1, y1] = mark.box;
  const side = Math.max(x1 - x0, y1 - y0) + 16 * pixelsPerMm(image);
  return { x: (x0 + x1 - side) / 2, y: (y0 + y1 - side) / 2, width: side, height: side };
}

function markOutline(image, mark, { rings = false, fontSize = 0, classes = "" }) {
  const margin = mark.own ? 0 : settings.outlineMarginMm * pixelsPerMm(image);
  const [x0, y0, x1, y1] = mark.box;
  const [x, y] = [x0 - margin, y0 - margin];
  const r = SPOT_RING_MM * pixelsPerMm(image);
  const label = mark.verdict === "reject" ? `${mark.label} ✕` : mark.label;
  return svg(
    "g",
    { class: `mark ${mark.by ?? ""} ${mark.verdict ?? ""} ${classes}` },
    svg("rect", { x, y, width: x1 - x0 + 2 * margin, height: y1 - y0 + 2 * margin }),
    ...(rings ? mark.spots : []).map(([cx, cy]) => svg("circle", { cx: cx + 0.5, cy: cy + 0.5, r })),
    fontSize && svg("text", { x, y: y - fontSize / 3, "font-size": fontSize }, label),
  );
}

// A scale bar in the region's bottom left corner.
function ruler(image, region, fontSize) {
  const fits = (mm) => mm * pixelsPerMm(image) < region.width / 4;
  const lengthMm = [50, 20, 10, 5, 2].find(fits) ?? 1;
  const [x, y] = [region.x + fontSize, region.y + region.height - fontSize];
  const label = `${image.spacingEstimated ? "about " : ""}${lengthMm} mm`;
  return svg(
    "g",
    { class: "ruler" },
    svg("line", { x1: x, x2: x + lengthMm * pixelsPerMm(image), y1: y, y2: y }),
    svg("text", { x, y: y - fontSize / 2, "font-size": fontSize }, label),
  );
}

// A filter rather than a canvas: pages opened from disk may not read pixels back.
function applyWindow() {
  const gain = 2 ** byId("contrast").valueAsNumber * (state.inverted ? -1 : 1);
  const shift = byId("brightness").valueAsNumber * Math.abs(gain);
  for (const channel of byId("window").querySelectorAll("[type=linear]")) {
    channel.setAttribute("slope", gain);
    channel.setAttribute("intercept", 0.5 - gain / 2 + shift);
  }
}
