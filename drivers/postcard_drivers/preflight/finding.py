"""One line of the preflight's report."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    subject: str
    verdict: Literal["ok", "warning", "failed"]
    text: str
