// The rover's position fixes.
import { badge, fill, h, panel, table } from "dom";
import { known, metres } from "format";
import { inReadingOrder } from "source";
import { state, watch } from "store";

const degrees = (value) => (known(value) ? `${value.toFixed(5)}°` : "");

function verdict({ status, accepted }) {
  if (status !== "fix") return badge(status.replace("-", " "));
  return accepted ? badge("fix", "good") : badge("fix, not used", "wait");
}

export function fixesPanel() {
  const body = h("div");
  const element = panel("Position fixes", null, body);
  return watch(element, ["link"], () => {
    const fixes = state.link?.fixes ?? [];
    element.style.display = fixes.length ? "" : "none";
    fill(body, table(["Result", "#Distance", "#East", "#North", "#Latitude", "#Longitude", "#95% radius"], inReadingOrder(fixes).map((fix) =>
      [verdict(fix), ...[fix.distance_m, fix.x_m, fix.y_m].map(metres), degrees(fix.lat), degrees(fix.lon), metres(fix.radius_95_m)])));
  });
}
