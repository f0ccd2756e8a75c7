// The large picture: zooming, panning and drawing.

const MIN_BOX_MM = 1;
const NEW_BOX_MM = 10;
const stage = byId("stage");
let pictured = null; // what the picture layer holds; refilling it makes it flicker
let drag = null;

const hint = (text) => byId("hint").replaceChildren(text);
const canReview = () => state.image?.status === "ok";

function stageRegion() {
  const mark = state.enlarged && selectedMark();
  return state.view ?? (mark ? regionAround(state.image, mark) : wholeImage(state.image));
}

function stageMessage(image) {
  if (!image) return ["No file matches."];
  if (image.status === "failed") return [html("b", { class: "bad" }, "Not analysed"), image.reason];
  if (image.status === "skipped") return [html("b", { class: "warn" }, "Skipped"), image.reason];
  if (image.picture) return [];
  const why = image.pastLimit
    ? "In a batch this large only the most suspicious images have one."
    : "None was kept for this image.";
  return [html("b", {}, "No picture"), `${why} To see it, run mammo detect on this file alone.`];
}

function imageFacts(image) {
  const facts = [image.view, image.patient && `patient ${image.patient}`, image.scanner];
  if (image.status === "ok") {
    const spacing = `${Number(image.spacing.toPrecision(3))} mm`;
    const caveat = image.spacingEstimated ? " (estimated from the image's size)" : "";
    facts.push(`${image.size.join(" × ")} pixels of ${spacing}${caveat}`);
  }
  return [...facts, ...(image.corrections ?? [])].filter(Boolean).join(" · ");
}

function fillPictureLayer(image, enlargedMark) {
  const wanted = `${image?.rank} ${image?.picture} ${enlargedMark?.crop?.picture}`;
  if (wanted === pictured) return;
  pictured = wanted;
  if (!canReview()) return byId("stage-pictures").replaceChildren();
  const picture = enlargedMark ? closeUpOf(image, enlargedMark) : overviewOf(image);
  picture.addEventListener("error", () => {
    // The report was moved without its pictures. An empty frame must not pass for an image.
    if (enlargedMark?.crop) for (const mark of image.marks) delete mark.crop;
    else delete image.picture;
    redraw();
  });
  byId("stage-pictures").replaceChildren(picture);
}

function drawStage() {
  const { image } = state;
  byId("image-name").textContent = image?.name ?? "";
  byId("image-facts").textContent = image ? imageFacts(image) : "";
  byId("stage-message").replaceChildren(...stageMessage(image));
  stage.classList.toggle("drawing", state.draft !== null);
  fillPictureLayer(image, state.enlarged ? selectedMark() : null);
  if (!canReview()) return byId("stage-marks").replaceChildren();

  const region = stageRegion();
  stage.setAttribute("viewBox", viewBox(region));
  const scale = Math.max(region.width / stage.clientWidth, region.height / stage.clientHeight);
  const fontSize = 13 * scale;
  const rings = pixelsPerMm(image) / scale > 10; // smaller ones would bury the calcifications
  const outlines = marksInSight(image).map((mark, index) => {
    const classes = index === state.markIndex ? "selected" : "";
    const outline = markOutline(image, mark, { rings, fontSize, classes });
    outline.dataset.index = index;
    return outline;
  });
  if (state.draft) {
    outlines.push(markOutline(image, { box: state.draft, own: true }, { classes: "accept draft" }));
  }
  byId("stage-marks").replaceChildren(...outlines, ruler(image, region, fontSize));
}

const centreOf = ({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 });

// The view's centre stays on the image, so that the image cannot be lost.
function setView({ x, y, width, height }) {
  const [columns, rows] = state.image.size;
  x = clamp(x, -width / 2, columns - width / 2);
  y = clamp(y, -height / 2, rows - height / 2);
  state.view = { x, y, width, height };
  drawStage();
}

function zoom(factor, about) {
  if (!canReview()) return;
  const region = stageRegion();
  const { x, y } = about ?? centreOf(region);
  const narrowest = 8 * pixelsPerMm(state.image);
  const width = clamp(region.width / factor, narrowest, 1.5 * state.image.size[0]);
  const ratio = width / region.width;
  const height = region.height * ratio;
  setView({ x: x - (x - region.x) * ratio, y: y - (y - region.y) * ratio, width, height });
}

function pan(dx, dy) {
  const region = stageRegion();
  setView({ ...region, x: region.x + dx, y: region.y + dy });
}

function boxInImage(xa, ya, xb, yb) {
  const [columns, rows] = state.image.size;
  const [x0, x1] = [xa, xb].map((x) => clamp(Math.round(x), 0, columns)).sort((a, b) => a - b);
  const [y0, y1] = [ya, yb].map((y) => clamp(Math.round(y), 0, rows)).sort((a, b) => a - b);
  return [x0, y0, x1, y1];
}

function toggleDrawing() {
  if (!canReview()) return;
  if (state.draft) return stopDrawing();
  if (!state.image.picture) return hint("There is no picture to draw on.");
  const { x, y } = centreOf(stageRegion());
  const half = (NEW_BOX_MM / 2) * pixelsPerMm(state.image);
  state.draft = boxInImage(x - half, y - half, x + half, y + half);
  hint("Drag around the cluster. Or: arrows move the box, with Shift they resize it, Enter keeps it.");
}

function stopDrawing() {
  state.draft = null;
  hint("");
}

// One step is a millimetre.
function nudgeDraft(right, down, resize) {
  const [dx, dy] = [right, down].map((steps) => steps * pixelsPerMm(state.image));
  const [x0, y0, x1, y1] = state.draft;
  state.draft = boxInImage(resize ? x0 : x0 + dx, resize ? y0 : y0 + dy, x1 + dx, y1 + dy);
}

function keepDraft() {
  const [x0, y0, x1, y1] = state.draft;
  if (Math.min(x1 - x0, y1 - y0) < MIN_BOX_MM * pixelsPerMm(state.image)) {
    return hint("That box is too small for a cluster. Drag again, or press Esc.");
  }
  setVerdict(state.image, state.draft, "accept");
  stopDrawing();
  state.marksHidden = false;
  state.markIndex = marksInSight(state.image).length - 1;
  if (state.enlarged) Object.assign(state, { enlarged: false, view: null });
}

const pointerPosition = (event) =>
  new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());

stage.addEventListener("pointerdown", (event) => {
  if (!canReview() || event.button !== 0) return;
  drag = pointerPosition(event);
  stage.setPointerCapture(event.pointerId);
  const index = event.target.closest(".mark")?.dataset.index;
  if (state.draft) state.draft = boxInImage(drag.x, drag.y, drag.x, drag.y);
  else if (index !== undefined && !state.enlarged) state.markIndex = Number(index);
  redraw();
});

stage.addEventListener("pointermove", (event) => {
  if (!drag || !canReview()) return;
  const { x, y } = pointerPosition(event);
  if (!state.draft) return pan(drag.x - x, drag.y - y);
  state.draft = boxInImage(drag.x, drag.y, x, y);
  drawStage();
});

stage.addEventListener("pointerup", () => {
  if (drag && state.draft) keepDraft();
  drag = null;
  redraw();
});

stage.addEventListener("pointercancel", () => (drag = null));

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, -100, 100) / 400), pointerPosition(event));
});
