"""Numbers and times as spreadsheets write them. A ValueError's text is the remedy."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, timezone

DATE_OR_TIME = re.compile(r"\d:\d|\d[-/]\w+[-/]\d|^\d\d?\.\d\d?\.\d{4}")

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—"), math.nan
)
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~"))}
_TYPOGRAPHY = str.maketrans("−\u00a0\u202f\u2009'’", "-     ") | _FULL_WIDTH
_ACCOUNTANTS_MINUS = re.compile(r"^\((\d.*)\)$|^(\d.*)-$")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[ {group}]\d\d)*(?:[ {group}]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_LONGEST_NUMBER = 400
_MOMENT = re.compile(
    r"(?:(?P<date>\d{1,4}[-/.:]\d\d?[-/.:]\d{1,4})(?:,?\s+|t|$))??"
    r"(?:(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?\s*(?P<half>[ap]m)?)?"
    r"\s*(?:z|utc|gmt|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)


def _plain(cell: str) -> str:
    return _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell.lower().translate(_TYPOGRAPHY).strip())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The point or the comma, by the first number that can be read in only one way."""
    for cell in cells:
        if ("." in cell or "," in cell) and len(cell) < _LONGEST_NUMBER:
            text = _plain(cell).rstrip("%ms ")
            marks = [mark for mark, number in _NUMBER.items() if number.fullmatch(text)]
            if len(marks) == 1:
                return marks[0]
    return None


def parse_number(cell: str, mark: str | None, unit: str = "") -> float:
    """A finite number, or NaN for an empty cell. `mark` settles what 1,234 and 1.234 mean.

    The column's own `unit` may follow the number.
    """
    text = _plain(cell)
    if text in _WORDS:
        return _WORDS[text]
    text = text.removesuffix(unit).strip()
    text, scale = (text[:-1].strip(), 100) if text.endswith("%") else (text, 1)
    if mark is None and "," in text and _EITHER_WAY.fullmatch(text):
        raise ValueError(f"write {text.replace(',', '')} or {text.replace(',', '.')}")
    mark = decimal_mark([text]) or mark or "."
    if len(text) < _LONGEST_NUMBER and _NUMBER[mark].fullmatch(text) and re.match(r"[^e]*\d", text):
        value = float(re.sub(rf"[^-+\de{mark}]", "", text).replace(",", ".")) / scale
        if math.isfinite(value):
            return value
    raise ValueError("write a plain number such as 1234.5, or leave the cell empty")


def parse_time(cell: str) -> float:
    """Seconds since 1970, in UTC unless a zone is given; or, without a date, since 0:00:00."""
    moment = _MOMENT.fullmatch(cell.strip().lower())
    if not moment or not (moment["date"] or moment["second"]):
        raise ValueError("write seconds, or a time such as 2031-05-17 14:30:00")
    hour, minute, second, zone_hour, zone_minute = (
        float((moment[part] or "0").replace(",", "."))
        for part in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    if moment["half"]:
        hour = hour % 12 + 12 * (moment["half"] == "pm")
    zone_s = (zone_hour * 3600 + zone_minute * 60) * (-1 if moment["sign"] == "-" else 1)
    midnight_s = _midnight_s(moment["date"]) if moment["date"] else 0
    return midnight_s + hour * 3600 + minute * 60 + second - zone_s


def _midnight_s(date: str) -> float:
    first, second, third = map(int, re.split(r"\D", date))
    if first > 99:
        year, month, day = first, second, third
    elif third > 99 and ("." in date or first > 12 or first == second):
        day, month, year = first, second, third
    elif third > 99 and second > 12:
        month, day, year = first, second, third
    else:
        raise ValueError("day and month could be either way round; write it like 2031-05-17")
    return datetime(year, month, day, tzinfo=timezone.utc).timestamp()
