// The worklist. Only the rows in view exist as elements, so its length costs nothing.

const ROW_HEIGHT = 46;
const STUDY_HEIGHT = 26;

const FILTERS = {
  all: () => true,
  flagged: (image) => image.marks.some(isFlagged),
  disputed: (image) => image.marks.some((mark) => mark.by === "some"),
  open: (image) => image.status === "ok" && !reviewOf(image).finished,
  failed: (image) => image.status === "failed",
  skipped: (image) => image.status === "skipped",
};

// Each study takes the place of its most suspicious image. Files that name no study are grouped
// by patient, and those that name neither stand alone.
const studies = new Map();
for (const image of images) {
  const key = image.study ?? (image.patient ? `patient ${image.patient}` : image.rank);
  if (!studies.has(key)) studies.set(key, []);
  studies.get(key).push(image);
}

let lines = []; // { top, height, and either image or study }
let listed = []; // the images among them

function layOutList() {
  const query = byId("search").value.trim().toLowerCase();
  const found = ({ name, patient, study, scanner }) =>
    !query || [name, patient, study, scanner].some((text) => text?.toLowerCase().includes(query));
  lines = [];
  let top = 0;
  let underHeading = false;
  const add = (line, height) => {
    lines.push({ ...line, top, height });
    top += height;
  };
  for (const study of studies.values()) {
    const members = study.filter((image) => FILTERS[state.filter](image) && found(image));
    if (!members.length) continue;
    const named = Boolean(study[0].study ?? study[0].patient);
    if (named || underHeading) add({ study }, STUDY_HEIGHT);
    underHeading = named;
    for (const image of members) add({ image }, ROW_HEIGHT);
  }
  listed = lines.filter((line) => line.image).map((line) => line.image);
  byId("rows").style.height = `${top}px`;
}

function studyHeading(study) {
  const { patient, study: uid } = study[0];
  const parts = [patient && `Patient ${patient}`, uid && `Study …${uid.slice(-8)}`];
  const failed = study.filter(FILTERS.failed).length;
  return html(
    "div",
    { class: "study", role: "presentation", title: uid ?? "" },
    html("span", {}, parts.filter(Boolean).join(" · ") || "No study recorded"),
    failed && html("span", { class: "badge bad" }, `${failed} failed`),
  );
}

function outcomeBadge(image) {
  if (image.status !== "ok") {
    const tone = image.status === "failed" ? "bad" : "warn";
    return html("span", { class: `badge ${tone}` }, image.status);
  }
  const flagged = image.marks.filter(isFlagged);
  if (!flagged.length) return html("span", { class: "muted" }, "no marks");
  return html("span", { class: `badge ${flagged[0].by}` }, counted(flagged.length, "mark"));
}

function imageRow(image) {
  const best = image.marks[0] && `cluster probability ${percent(image.marks[0].probability)}`;
  const detail = image.status === "ok" ? [image.view, best] : [image.view, image.reason];
  const { finished, verdicts } = reviewOf(image);
  const progress = finished ? `✓ ${labelOf(image)}` : verdicts.length ? "unfinished" : "";
  return html(
    "div",
    {
      id: `row-${image.rank}`,
      class: "row",
      role: "option",
      title: image.name,
      "aria-selected": image === state.image,
      click: redrawing(() => openImage(image)),
    },
    html("span", { class: "file" }, html("bdi", { dir: "ltr" }, image.name)),
    outcomeBadge(image),
    html("span", { class: "muted" }, detail.filter(Boolean).join(" · ")),
    html("span", { class: finished ? "good" : "warn" }, progress),
  );
}

function drawList() {
  const { scrollTop, clientHeight } = byId("list");
  const inView = lines.filter(
    ({ top }) => top > scrollTop - 4 * ROW_HEIGHT && top < scrollTop + clientHeight + 4 * ROW_HEIGHT,
  );
  byId("rows").replaceChildren(
    ...inView.map(({ image, study, top, height }) => {
      const element = image ? imageRow(image) : studyHeading(study);
      Object.assign(element.style, { top: `${top}px`, height: `${height}px` });
      return element;
    }),
  );
  byId("list").setAttribute("aria-activedescendant", state.image ? `row-${state.image.rank}` : "");
}

function scrollListTo(image) {
  const line = lines.find((candidate) => candidate.image === image);
  if (!line) return;
  const list = byId("list");
  const lowest = line.top + line.height - list.clientHeight;
  list.scrollTop = clamp(list.scrollTop, lowest, line.top - STUDY_HEIGHT);
}

byId("list").addEventListener("scroll", drawList);
