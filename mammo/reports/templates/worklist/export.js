// The review as a data set. Paths are absolute, so it works from any download folder.

// Stand-ins for a missing patient id, by the reviewer's answer.
const PATIENT_STAND_INS = {
  unknown: () => "unknown",
  folder: (image) => image.path.replace(/[\\/][^\\/]*$/, "") || "/",
  image: (image) => image.path,
};

// The same guard against spreadsheet formulas as in the product's other tables.
function csvCell(value) {
  if (typeof value === "number") return String(value);
  const guard = settings.formulaStarts.includes(value.replace(/^'+/, "")[0]) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

const csvTable = (header, rows) =>
  [header, ...rows.map((row) => row.map(csvCell).join(","))].join("\n") + "\n";

function dataSetTables(standIn) {
  const imageRows = [];
  const markRows = [];
  for (const image of analysed) {
    // An estimate is left out, lest it pass for a measurement.
    const spacing = image.spacingEstimated ? "" : image.spacing;
    imageRows.push([image.path, image.patient ?? standIn(image), labelOf(image), spacing]);
    if (!reviewOf(image).finished) continue;
    for (const box of boxesJudged(image, "accept")) markRows.push([image.path, ...box, "cluster"]);
    for (const box of boxesJudged(image, "unsure")) markRows.push([image.path, ...box, "ignore"]);
  }
  return {
    "images.csv": csvTable("image,patient,status,spacing_mm", imageRows),
    "marks.csv": csvTable("image,x0,y0,x1,y1,kind", markRows),
  };
}

function download(standIn) {
  const archive = zipArchive(dataSetTables(standIn), new Date());
  html("a", { href: URL.createObjectURL(archive), download: "review.zip" }).click();
  const finished = analysed.filter((image) => reviewOf(image).finished).length;
  hint(
    `Exported ${counted(finished, "finished image")} and ${thousands(analysed.length - finished)} ` +
      "unlabelled. Next: mammo retrain RUN review.zip --out RUN2",
  );
}

function exportReview() {
  if (!analysed.length) return hint("No image was analysed, so there is nothing to export.");
  const missing = analysed.filter((image) => !image.patient).length;
  if (!missing) return download();
  byId("patients-missing").textContent = counted(missing, "image");
  byId("patients").showModal();
}

for (const button of document.querySelectorAll("[data-patients]")) {
  button.addEventListener("click", () => {
    byId("patients").close();
    download(PATIENT_STAND_INS[button.dataset.patients]);
  });
}
