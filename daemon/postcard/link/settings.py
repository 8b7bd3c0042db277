"""The config's `link` section."""

from pathlib import Path

from postcard.settings import Section


class LinkSettings(Section, frozen=True):
    spool: Path | None = None
    key: Path | None = None
