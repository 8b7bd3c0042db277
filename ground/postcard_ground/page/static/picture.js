// A frame's picture. Raw rover frames are often dark, so their contrast can be stretched on screen.
import { h } from "dom";
import { pictureUrl } from "source";
import { state } from "store";

const SAMPLE_PX = 48;
const LEAST_SPAN = 0.14;
const sampler = new OffscreenCanvas(SAMPLE_PX, SAMPLE_PX).getContext("2d", { willReadFrequently: true });
const DARK = 0.5;
const dark = new Map();
let stretching = false;
let chosen = false;

// The 0.5th and 99.5th percentiles of the lower two thirds, where the ground is.
function span(image) {
  sampler.drawImage(image, 0, -SAMPLE_PX / 2, SAMPLE_PX, 1.5 * SAMPLE_PX);
  const levels = sampler.getImageData(0, 0, SAMPLE_PX, SAMPLE_PX).data.filter((_, at) => at % 4 < 3).sort();
  return [0.005, 0.995].map((share) => levels[Math.floor(share * levels.length)] / 255);
}

function stretch(image) {
  if (!stretching || !image.naturalWidth) return image.style.removeProperty("filter");
  const [darkest, top] = span(image);
  const low = darkest / 2; // keeps shadows from turning black
  const high = Math.min(1, 1.15 * Math.max(top, low + LEAST_SPAN));
  image.style.filter = `brightness(${1 / (high + low)}) contrast(${(high + low) / (high - low)})`;
}

function setStretching(wanted) {
  stretching = wanted;
  for (const box of document.querySelectorAll("input.stretch")) box.checked = wanted;
  for (const image of document.images) stretch(image);
}

// Until the viewer chooses, pictures are stretched if most of those seen are dark.
function onload({ target }) {
  stretch(target);
  if (chosen || dark.has(target.alt)) return;
  dark.set(target.alt, span(target)[1] < DARK);
  const wanted = 2 * [...dark.values()].filter(Boolean).length > dark.size;
  if (wanted !== stretching) setStretching(wanted);
}

export function picture(row, side, more = {}) {
  return h("img", { ...more, alt: `Frame ${state.traverse.frame[row]}`, onload, src: pictureUrl(row, side) });
}

export function stretchToggle() {
  function onchange({ target }) {
    chosen = true;
    setStretching(target.checked);
  }
  return h("label.row.note", {}, h("input.stretch", { type: "checkbox", onchange }), "Stretch contrast");
}
