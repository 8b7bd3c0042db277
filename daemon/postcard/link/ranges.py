"""Sets of byte offsets, as sorted and disjoint half-open ranges."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

Ranges = list[tuple[int, int]]


def include(ranges: Ranges, start: int, end: int) -> bool:
    """Add [start, end). Returns whether any of it was new."""
    first = bisect_left(ranges, start, key=itemgetter(1))
    last = bisect_right(ranges, end, key=itemgetter(0))
    if start >= end or (first < last and ranges[first][0] <= start and end <= ranges[first][1]):
        return False
    if first < last:
        start, end = min(start, ranges[first][0]), max(end, ranges[last - 1][1])
    ranges[first:last] = [(start, end)]
    return True


def gaps(ranges: Ranges, end: int) -> Ranges:
    """What the ranges leave out of [0, end)."""
    starts = [0, *(stop for _, stop in ranges)]
    stops = [*(min(start, end) for start, _ in ranges), end]
    return [(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]
