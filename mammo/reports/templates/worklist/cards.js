// The open image's marks, each with its crop and its reasons, and the reviewer's conclusion.

const AGREEMENT = {
  all: "Every expert would flag it",
  some: "Depends on whom you ask",
  none: "No expert would flag it",
};
const VERDICT_BUTTONS = [
  ["accept", "Accept", "a"],
  ["reject", "Reject", "r"],
  ["unsure", "Unsure", "u"],
];

function selectMark(index) {
  if (!canReview()) return;
  const existing = clamp(index, 0, Math.max(marksInSight(state.image).length - 1, 0));
  if (state.enlarged && existing !== state.markIndex) state.view = null;
  state.markIndex = existing;
}

function toggleEnlarged() {
  if (selectedMark()) Object.assign(state, { enlarged: !state.enlarged, view: null });
}

function judge(verdict) {
  const mark = selectedMark();
  if (!mark) return;
  setVerdict(state.image, mark.box, mark.own && verdict === "reject" ? null : verdict);
  const next = marksInSight(state.image).findIndex((other) => !other.verdict && isFlagged(other));
  if (verdict && next >= 0) selectMark(next);
}

function toggleFinished() {
  if (!canReview()) return;
  const { image } = state;
  if (reviewOf(image).finished) return setFinished(image, false);
  const open = undecidedMarks(image).length;
  if (open) return hint(`First decide on ${counted(open, "mark")}: accept, reject or unsure.`);
  setFinished(image, true);
  step(1);
}

function callNormal() {
  if (!canReview()) return;
  const { image } = state;
  if (boxesJudged(image, "accept").length) {
    return hint("You accepted or drew a cluster here. Reject it first to call the image normal.");
  }
  for (const mark of undecidedMarks(image)) setVerdict(image, mark.box, "reject");
  setFinished(image, true);
  step(1);
}

function markFacts(image, mark) {
  const facts = [
    ["Probability", percent(mark.probability)],
    ["Size", `${image.spacingEstimated ? "≈" : ""}${mark.sizeMm.toFixed(1)} mm`],
    ["Calcifications", String(mark.spots.length)],
    ["Break-even cost", costText(mark.breakEven)],
  ];
  const entry = ([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value));
  return html("dl", {}, ...facts.map(entry));
}

function markCard(image, mark, index) {
  const onThisMark = (action) =>
    redrawing((event) => {
      event.stopPropagation();
      selectMark(index);
      action();
    });
  const region = regionAround(image, mark);
  const closeUp = svg(
    "svg",
    { viewBox: viewBox(region), role: "img", "aria-label": "Crop", click: onThisMark(toggleEnlarged) },
    closeUpOf(image, mark),
    markOutline(image, mark, { rings: true }),
    ruler(image, region, region.width / 28),
  );
  const button = ([verdict, label, key]) =>
    html(
      "button",
      {
        id: `${verdict}-${index}`,
        class: verdict,
        "aria-pressed": mark.verdict === verdict,
        click: onThisMark(() => judge(mark.verdict === verdict && !mark.own ? null : verdict)),
      },
      ...labelWithKey(mark.own && verdict === "reject" ? "Remove" : label, key),
    );
  const heading = mark.own
    ? [`Your mark ${mark.label}`]
    : [`Mark ${mark.label}`, html("span", { class: `badge ${mark.by}` }, AGREEMENT[mark.by])];
  return html(
    "article",
    { class: index === state.markIndex ? "card selected" : "card", click: onThisMark(() => {}) },
    html("h3", {}, ...heading),
    image.picture && closeUp,
    image.picture && !mark.crop && html("p", { class: "muted" }, "Enlarged from the overview."),
    !mark.own && markFacts(image, mark),
    html("div", { class: "verdicts" }, ...VERDICT_BUTTONS.map(button)),
  );
}

function drawConclusion(image, marks) {
  const hidden = image.marks.length - marks.filter((mark) => !mark.own).length;
  const offer = state.weaker ? "Hide weaker candidates" : `Show ${counted(hidden, "weaker candidate")}`;
  byId("weaker").hidden = !hidden && !state.weaker;
  byId("weaker").replaceChildren(...labelWithKey(offer, "w"));

  const { finished } = reviewOf(image);
  const clusters = boxesJudged(image, "accept").length;
  const status = byId("review-status");
  status.className = finished ? "good" : "muted";
  status.textContent = finished
    ? `✓ Finished: ${clusters ? counted(clusters, "cluster") : "normal"}`
    : "Not finished: exported as unlabelled";
  byId("finish").replaceChildren(...labelWithKey(finished ? "Reopen" : "Finish", "f"));
}

function drawCards() {
  const { image } = state;
  byId("conclusion").hidden = !canReview();
  if (!canReview()) return byId("cards").replaceChildren();
  const marks = marksInSight(image);
  const focused = document.activeElement.id;
  const cards = marks.map((mark, index) => markCard(image, mark, index));
  const nothing = html("p", { class: "muted" }, "No cluster is flagged at this cost.");
  byId("cards").replaceChildren(...(cards.length ? cards : [nothing]));
  if (focused) byId(focused)?.focus({ preventScroll: true });
  drawConclusion(image, marks);
  const selected = cards[state.markIndex];
  // Scrolls the panel alone: in a narrow window, scrollIntoView would move the page too.
  if (selected) {
    const [panel, card] = [byId("cards"), selected].map((e) => e.getBoundingClientRect());
    byId("cards").scrollTop += clamp(0, card.bottom - panel.bottom, card.top - panel.top);
  }
}
