// A frame's picture. Raw rover frames are often dark, so their contrast can be stretched on screen.
import { h } from "dom";
import { pictureUrl } from "source";
import { state } from "store";

const SAMPLE_PX = 48;
const LEAST_SPAN = 0.06;
const sampler = new OffscreenCanvas(SAMPLE_PX, SAMPLE_PX).getContext("2d", { willReadFrequently: true });
let stretching = false;

// Maps the 0.5th and 99.5th percentiles of the lower two thirds, where the ground is, to black and white.
function stretch(image) {
  if (!stretching || !image.naturalWidth) return image.style.removeProperty("filter");
  sampler.drawImage(image, 0, -SAMPLE_PX / 2, SAMPLE_PX, 1.5 * SAMPLE_PX);
  const levels = sampler.getImageData(0, 0, SAMPLE_PX, SAMPLE_PX).data.filter((_, at) => at % 4 < 3).sort();
  const [low, top] = [0.005, 0.995].map((share) => levels[Math.floor(share * levels.length)] / 255);
  const high = Math.max(top, low + LEAST_SPAN);
  image.style.filter = `brightness(${1 / (high + low)}) contrast(${(high + low) / (high - low)})`;
}

export function picture(row, side, more = {}) {
  const onload = ({ target }) => stretch(target);
  return h("img", { ...more, alt: `Frame ${state.traverse.frame[row]}`, onload, src: pictureUrl(row, side) });
}

export function stretchToggle() {
  function onchange({ target }) {
    stretching = target.checked;
    for (const box of document.querySelectorAll("input.stretch")) box.checked = stretching;
    for (const image of document.images) stretch(image);
  }
  return h("label.row.note", {}, h("input.stretch", { type: "checkbox", onchange }), "Stretch contrast");
}
