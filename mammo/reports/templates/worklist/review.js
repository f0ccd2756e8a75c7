// The reviewer's decisions. Each image has its own entry in localStorage, so two tabs do not
// overwrite each other. A verdict is tied to its box, and so outlives a new threshold or model.

const STORAGE_PREFIX = `mammo-review-1:${settings.id}:`; // 1 is the format's version
const reviews = new Map(); // image key -> { finished, verdicts: [{ box, verdict }] }

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("storage-warning").hidden = false;
  }
}

function loadReviews() {
  reviews.clear();
  withStorage((storage) => {
    for (const name of Object.keys(storage)) {
      if (!name.startsWith(STORAGE_PREFIX)) continue;
      reviews.set(name.slice(STORAGE_PREFIX.length), JSON.parse(storage.getItem(name)));
    }
  });
}

const reviewOf = (image) => reviews.get(image.key) ?? { finished: false, verdicts: [] };
const sameBox = (one, other) => one.every((value, index) => value === other[index]);

function saveReview(image, review) {
  reviews.set(image.key, review);
  withStorage((storage) => storage.setItem(STORAGE_PREFIX + image.key, JSON.stringify(review)));
}

// "accept", "reject", "unsure", or null to take a verdict back. Any change reopens the image.
function setVerdict(image, box, verdict) {
  const verdicts = reviewOf(image).verdicts.filter((entry) => !sameBox(entry.box, box));
  if (verdict) verdicts.push({ box, verdict });
  saveReview(image, { finished: false, verdicts });
}

const setFinished = (image, finished) => saveReview(image, { ...reviewOf(image), finished });

const boxesJudged = (image, verdict) =>
  reviewOf(image)
    .verdicts.filter((entry) => entry.verdict === verdict)
    .map((entry) => entry.box);

// The image's status in the exported data set.
function labelOf(image) {
  if (!reviewOf(image).finished) return "unlabelled";
  return boxesJudged(image, "accept").length ? "marked" : "normal";
}

// The model's marks, then the reviewer's own. One with a verdict stays wherever the slider is.
function marksInSight(image) {
  const { verdicts } = reviewOf(image);
  const proposed = image.marks.map((mark, index) => ({
    ...mark,
    label: String(index + 1),
    verdict: verdicts.find((entry) => sameBox(entry.box, mark.box))?.verdict,
  }));
  const own = verdicts
    .filter((entry) => entry.verdict !== "reject")
    .filter((entry) => !image.marks.some((mark) => sameBox(entry.box, mark.box)))
    .map((entry, index) => ({ ...entry, own: true, label: `D${index + 1}`, spots: [] }));
  return [...proposed.filter((mark) => state.weaker || mark.verdict || isFlagged(mark)), ...own];
}

const undecidedMarks = (image) =>
  marksInSight(image).filter((mark) => isFlagged(mark) && !mark.verdict);

const selectedMark = () => state.image && marksInSight(state.image)[state.markIndex];
