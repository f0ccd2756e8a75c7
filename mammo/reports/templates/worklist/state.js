// The run's results, and what the reader is looking at.

const settings = JSON.parse(byId("settings").textContent);

// Analysed images come first, the most suspicious at the top. Empty fields are left out.
const images = JSON.parse(byId("records").textContent);
images.forEach((image, rank) => {
  image.rank = rank;
  image.marks ??= [];
  image.pastLimit = rank >= settings.pictureLimit;
  if (image.pastLimit) {
    delete image.picture;
    for (const mark of image.marks) delete mark.crop;
  }
});
const analysed = images.filter((image) => image.status === "ok");

const state = {
  image: null,
  markIndex: 0,
  filter: "all",
  cost: null, // null is the run's own threshold
  weaker: false,
  marksHidden: false,
  inverted: false,
  enlarged: false, // the stage shows the selected mark's crop
  view: null, // the part of the image on the stage; null fits all of it
  draft: null, // the box being drawn
};

const isFlagged = (mark) => (state.cost === null ? mark.flagged : mark.breakEven < state.cost);
const pixelsPerMm = (image) => 1 / image.spacing;
