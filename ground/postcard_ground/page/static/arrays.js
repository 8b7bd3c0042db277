// Long columns: how they arrive, and how they are thinned to what a screen can show.

const KINDS = {
  int8: Int8Array, uint8: Uint8Array, int32: Int32Array, uint32: Uint32Array, float32: Float32Array, float64: Float64Array,
};

export function parse(text) {
  return JSON.parse(text, (_, value) => {
    if (value?.base64 === undefined) return value;
    const binary = atob(value.base64);
    const data = new Uint8Array(binary.length);
    for (let at = 0; at < data.length; at++) data[at] = binary.charCodeAt(at);
    return new KINDS[value.kind](data.buffer);
  });
}

// The first index whose value is at least the given one, in a rising array.
export function lowerBound(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nearest(sorted, value) {
  const after = Math.min(lowerBound(sorted, value), sorted.length - 1);
  return after > 0 && value - sorted[after - 1] < sorted[after] - value ? after - 1 : after;
}

// Equal bins over a range, each as its middle and its rows. An empty bin borrows the nearest row.
export function bins(along, [low, high], count) {
  const width = (high - low) / count;
  return Array.from({ length: count }, (_, at) => {
    const middle = low + (at + 0.5) * width;
    const [first, end] = [at, at + 1].map((edge) => lowerBound(along, low + edge * width));
    const row = nearest(along, middle);
    return end > first ? { middle, first, end } : { middle, first: row, end: row + 1 };
  });
}

// The mean, least and greatest of a bin's known values, or nulls.
export function summarise(values, { first, end }, missing) {
  let [sum, count, least, greatest] = [0, 0, Infinity, -Infinity];
  for (let row = first; row < end; row++) {
    const value = values[row];
    if (value === missing || Number.isNaN(value)) continue;
    sum += value;
    count++;
    if (value < least) least = value;
    if (value > greatest) greatest = value;
  }
  return count ? { mean: sum / count, least, greatest } : { mean: null, least: null, greatest: null };
}

// At most `most` whole numbers, evenly spread from first to end − 1.
export function spread(first, end, most) {
  const length = Math.max(0, Math.min(most, end - first));
  return Array.from({ length }, (_, at) => first + Math.round((at * (end - 1 - first)) / (length - 1 || 1)));
}

export const thinned = (items, most) => spread(0, items.length, most).map((at) => items[at]);
