// Buttons, keys and the cost slider. Every action changes `state`, then the page is redrawn.

const COST_STEPS = 30;
const [lowCost, highCost] = settings.interval;
const allMarks = analysed.flatMap((image) => image.marks);
const marksOfTheRun = allMarks.filter((mark) => mark.flagged).length;

function redraw() {
  selectMark(state.markIndex); // its mark may have gone
  state.enlarged &&= Boolean(selectedMark());
  drawBar();
  drawCards();
  drawList();
  drawStage();
  applyWindow();
  document.body.classList.toggle("marks-hidden", state.marksHidden);
  byId("hide-marks").setAttribute("aria-pressed", state.marksHidden);
  byId("invert").setAttribute("aria-pressed", state.inverted);
  byId("draw").setAttribute("aria-pressed", state.draft !== null);
}

const redrawing = (action) => (event) => {
  action(event);
  redraw();
};

function drawBar() {
  const marks = allMarks.filter(isFlagged).length;
  const change = marks - marksOfTheRun;
  const signRule = state.cost === null && settings.signRule;
  const cost = signRule ? "sign rule" : costText(state.cost ?? settings.meanCost);
  const difference = change ? ` (${change > 0 ? "+" : "−"}${thousands(Math.abs(change))})` : "";
  byId("cost").value = state.cost ?? settings.meanCost;
  byId("cost-effect").replaceChildren(html("b", {}, cost), `: ${counted(marks, "mark")}${difference}`);
  byId("cost-reset").hidden = state.cost === null;
  for (const name of ["flagged", "disputed", "open"]) {
    byId(`${name}-count`).textContent = thousands(analysed.filter(FILTERS[name]).length);
  }
  for (const button of byId("filters").children) {
    button.setAttribute("aria-pressed", button.dataset.filter === state.filter);
  }
}

// Above the slider: where along it marks come and go.
function drawBreakEvens() {
  const counts = new Array(COST_STEPS).fill(0);
  for (const mark of allMarks) {
    if (mark.by !== "some") continue;
    const place = Math.floor((COST_STEPS * (mark.breakEven - lowCost)) / (highCost - lowCost));
    counts[clamp(place, 0, COST_STEPS - 1)] += 1;
  }
  const width = 100 / COST_STEPS;
  const bars = counts.map((count, place) => {
    const height = (10 * count) / Math.max(...counts, 1);
    return svg("rect", { x: place * width, y: 10 - height, width: 0.7 * width, height });
  });
  byId("break-evens").replaceChildren(...bars);
}

function openImage(image) {
  Object.assign(state, { image, markIndex: 0, enlarged: false, view: null });
  stopDrawing();
  if (image) scrollListTo(image);
  try {
    history.replaceState({ name: image?.name }, "");
  } catch {
    // Safari rations these calls; a reload then opens an earlier image.
  }
}

function step(count) {
  const next = listed[clamp(listed.indexOf(state.image) + count, 0, listed.length - 1)];
  if (next && next !== state.image) openImage(next);
}

function refilter() {
  layOutList();
  openImage(listed.includes(state.image) ? state.image : (listed[0] ?? null));
}

// The open image stays open even if its last mark goes, so that the reader sees it go.
function setCost(cost) {
  state.cost = cost;
  if (state.filter === "flagged") layOutList();
}

function stepCost(steps) {
  const cost = (state.cost ?? settings.meanCost) + (steps * (highCost - lowCost)) / COST_STEPS;
  setCost(clamp(cost, lowCost, highCost));
}

function resetView() {
  Object.assign(state, { view: null, enlarged: false, inverted: false });
  byId("brightness").value = byId("contrast").value = 0;
}

function arrow(right, down, shift) {
  if (state.draft) return nudgeDraft(right, down, shift);
  if (shift && canReview()) {
    const distance = stageRegion().width / 10;
    return pan(right * distance, down * distance);
  }
  return down ? step(down) : selectMark(state.markIndex + right);
}

const toggle = (name) => () => (state[name] = !state[name]);

// Element id, key, action.
const BUTTONS = [
  ["hide-marks", "h", toggle("marksHidden")],
  ["invert", "i", toggle("inverted")],
  ["weaker", "w", toggle("weaker")],
  ["draw", "d", toggleDrawing],
  ["reset-view", "0", resetView],
  ["finish", "f", toggleFinished],
  ["normal", "n", callNormal],
  ["export", "e", exportReview],
  ["show-help", "?", () => byId("help").showModal()],
];

const KEYS = {
  ...Object.fromEntries(BUTTONS.map(([, key, action]) => [key, action])),
  ...Object.fromEntries(VERDICT_BUTTONS.map(([verdict, , key]) => [key, () => judge(verdict)])),
  Delete: () => judge(null),
  Escape: () => (state.draft ? stopDrawing() : Object.assign(state, { view: null, enlarged: false })),
  ArrowDown: (event) => arrow(0, 1, event.shiftKey),
  ArrowUp: (event) => arrow(0, -1, event.shiftKey),
  ArrowRight: (event) => arrow(1, 0, event.shiftKey),
  ArrowLeft: (event) => arrow(-1, 0, event.shiftKey),
  j: () => step(1),
  k: () => step(-1),
  z: toggleEnlarged,
  "[": () => stepCost(-1),
  "]": () => stepCost(1),
  "+": () => zoom(1.5),
  "=": () => zoom(1.5),
  "-": () => zoom(1 / 1.5),
  b: () => byId("brightness").stepUp(),
  B: () => byId("brightness").stepDown(),
  c: () => byId("contrast").stepUp(),
  C: () => byId("contrast").stepDown(),
  "/": () => byId("search").focus(),
};

// A held key must not label images that nobody has seen.
const NO_REPEAT = new Set(["a", "r", "u", "f", "n", "e", "Delete"]);

function onKey(event) {
  const { key, target } = event;
  const altGr = event.getModifierState("AltGraph") && "[]".includes(key);
  if ((event.ctrlKey || event.metaKey || event.altKey) && !altGr) return;
  if (document.querySelector("dialog[open]")) return;
  if (target.type === "search") {
    if (key === "Enter" || key === "ArrowDown") byId("list").focus();
    return;
  }
  if (target.type === "range" && !state.draft && ["ArrowLeft", "ArrowRight"].includes(key)) return;
  const action = state.draft && key === "Enter" ? keepDraft : KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && NO_REPEAT.has(key))) redrawing(action)(event);
}

const on = (element, type, action) => element.addEventListener(type, redrawing(action));

for (const [id, , action] of BUTTONS) on(byId(id), "click", action);
for (const button of document.querySelectorAll("[data-filter]")) {
  on(button, "click", () => {
    state.filter = button.dataset.filter;
    refilter();
  });
}
on(byId("search"), "input", refilter);
on(byId("cost"), "input", (event) => setCost(event.target.valueAsNumber));
on(byId("cost-reset"), "click", () => setCost(null));
on(window, "storage", loadReviews);
byId("brightness").addEventListener("input", applyWindow);
byId("contrast").addEventListener("input", applyWindow);
document.addEventListener("keydown", onKey);

loadReviews();
drawBreakEvens();
layOutList();
openImage(listed.find((image) => image.name === history.state?.name) ?? listed[0] ?? null);
redraw();
new ResizeObserver(drawList).observe(byId("list"));
new ResizeObserver(drawStage).observe(stage);
