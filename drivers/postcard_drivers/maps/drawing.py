"""One picture of a search: the matched skyline over each photograph, and the probability map."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from postcard.imaging import Pixels, eight_bit
from postcard.localisation.alignment import HEADING, ZOOM, Match
from postcard.localisation.camera import Shot
from postcard.localisation.locating import Location
from postcard.localisation.screening import Shortlist
from postcard.localisation.sighting import rotation, to_rays
from postcard.localisation.terrain import Terrain
from postcard.science.covariance import Floats

_WIDTH, _MAP_SIDE, _MARGIN = 1024, 600, 16
_SEEN, _MATCHED, _INK, _PAPER = (255, 196, 0), (0, 220, 255), (20, 20, 20), (255, 255, 255)
_POSSIBLE, _COMPUTED = (255, 170, 0), (220, 20, 30)
_DECADES = 3  # of probability, that the map's colour spans


def draw_location(
    location: Location, terrain: Terrain, pictures: Sequence[tuple[Pixels, Shot]]
) -> Image.Image:
    panels = [_photograph(pixels, shot, location.match) for pixels, shot in pictures]
    panels.append(_summary(location, terrain))
    sheet = Image.new("RGB", (_WIDTH, sum(panel.height for panel in panels)))
    top = 0
    for panel in panels:
        sheet.paste(panel, (0, top))
        top += panel.height
    return sheet


def matched_pixels(shot: Shot, match: Match) -> Floats:
    """Where the map's horizon falls in a picture: columns and rows (2, n)."""
    world = to_rays(match.azimuth_deg, match.horizon.elevation_deg)
    rays = rotation(*match.pose[HEADING:ZOOM]).T @ world
    rays[1] /= 1 + match.pose[ZOOM] / 100
    return shot.camera.pixels(shot.mount.T @ rays)


def _photograph(pixels: Pixels, shot: Shot, match: Match | None) -> Image.Image:
    scale = _WIDTH / pixels.shape[1]
    size = _WIDTH, max(1, round(pixels.shape[0] * scale))
    panel = Image.fromarray(eight_bit(pixels)).convert("RGB").resize(size)
    pen = ImageDraw.Draw(panel)
    lines = [(np.array([np.arange(len(shot.rows)), shot.rows]), _SEEN)]
    if match:
        lines.append((matched_pixels(shot, match), _MATCHED))
    for points, colour in lines:
        ends = (points.T + 0.5) * scale
        joined = np.hypot(*np.diff(ends, axis=0).T) < _WIDTH / 16
        for at in np.flatnonzero(joined & (np.abs(ends[1:]).max(axis=1) < 1e5)):
            pen.line(ends[at : at + 2].ravel().tolist(), colour, 2)
    return panel


def _summary(location: Location, terrain: Terrain) -> Image.Image:
    panel = Image.new("RGB", (_WIDTH, _MAP_SIDE), _PAPER)
    lines = [location.status.upper(), ""]
    for rank, found in enumerate(location.candidates, start=1):
        low, high = found.probability
        lines += [f"{rank}. {found.lat:.5f}, {found.lon:.5f}, within {found.radius_95_m:.0f} m"]
        lines += [f"    probability {low:.2f} to {high:.2f}"]
    lines += ["", "Stage: candidates left / work"]
    lines += [f"{stage.name}: {stage.candidates:,} / {stage.work:,}" for stage in location.stages]
    lines += [
        "",
        "Yellow: the skyline seen. Blue: the map's.",
        "Red: probability that the screening computed.",
        "Orange: what it could not rule out. North is up.",
    ]
    if location.shortlist:
        panel.paste(_probability_map(location, location.shortlist, terrain))
        at = location.shortlist.lattice
        lines.append(f"The map is {max(at.rows, at.columns) * at.cell_m / 1000:.1f} km across.")
    ImageDraw.Draw(panel).text((_MAP_SIDE + _MARGIN, _MARGIN), "\n".join(lines), _INK, font_size=16)
    return panel


def _probability_map(location: Location, shortlist: Shortlist, terrain: Terrain) -> Image.Image:
    at, lower, upper = shortlist.lattice, shortlist.posterior.lower, shortlist.posterior.upper
    x_m, y_m = (axis.ravel() for axis in at.centres())
    lit_m = terrain.height_m(x_m + at.cell_m, y_m - at.cell_m) - terrain.height_m(x_m, y_m)
    contrast_m = 2 * np.abs(np.nan_to_num(lit_m)).mean() or 1.0
    shade = np.nan_to_num(170 + 70 * np.tanh(lit_m / contrast_m)).reshape(*upper.shape, 1)
    colours = shade
    for measure, colour, strength in (upper, _POSSIBLE, 0.35), (lower, _COMPUTED, 1.0):
        share = np.maximum(measure / (measure.max() or 1.0), 10.0**-_DECADES)
        heat = strength * (1 + np.log10(share)[..., None] / _DECADES)
        colours = colours + heat * (np.array(colour) - colours)
    px_per_cell = _MAP_SIDE / max(upper.shape)
    size = round(at.columns * px_per_cell), round(at.rows * px_per_cell)
    picture = Image.fromarray(colours.astype(np.uint8)).resize(size)
    pen = ImageDraw.Draw(picture)
    for rank, found in enumerate(location.candidates, start=1):
        cell = at.indices(np.array(found.x_m), np.array(found.y_m))
        y, x = (float(index + 0.5) * px_per_cell for index in cell)
        radius = max(found.radius_95_m / at.cell_m * px_per_cell, 3)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=_INK, width=2)
        pen.text((x + radius + 3, y - 10), str(rank), _INK, font_size=18)
    return picture
