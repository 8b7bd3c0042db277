"""Handing a plan's files to the radio, and noting those it has delivered.

Files are staged, the plan is committed, and only then do the files enter the outbox. So whenever
the power fails, the radio has no file that the catalogue does not know to be in flight.
"""

import msgspec

from postcard.bus.messages import Plan
from postcard.downlink.backlog import mark_told
from postcard.downlink.planner import Draft
from postcard.durable import sync_folder, write_durably
from postcard.store.catalogue import Catalogue, Delivery

_REMEMBERED_FILES = 1000


def latest_plan(catalogue: Catalogue) -> Plan | None:
    """The last committed plan, with all its files released to the radio."""
    saved = catalogue.meta("plan")
    plan = msgspec.json.decode(saved, type=Plan) if saved else None
    state = catalogue.state
    staged = list(state.staging.iterdir())
    for path in staged:
        if plan and path.name in plan.files and catalogue.meta("staged"):
            path.replace(state.outbox / path.name)
        else:
            path.unlink()
    if staged:
        sync_folder(state.outbox)
        sync_folder(state.staging)
    catalogue.set_meta("staged", "")
    return plan


def commit(catalogue: Catalogue, draft: Draft, plan: Plan, horizon: int) -> None:
    db = catalogue.db
    for name, data in draft.files.items():
        write_durably(catalogue.state.staging / name, data)
    pictures = {each.name: each.source for each in draft.cargo.parcels if each.source is not None}
    with catalogue.transaction():
        catalogue.set_meta("plan", msgspec.json.encode(plan).decode())
        catalogue.set_meta("staged", "yes")
        db.executemany("REPLACE INTO in_flight VALUES (?, ?)", pictures.items())
        catalogue.set_delivery(pictures.values(), Delivery.IN_FLIGHT)
        db.executemany("DELETE FROM requests WHERE id = ?", zip(draft.requests))
        db.executemany(
            "UPDATE instrument_files SET planned = 1 WHERE name = ?", zip(draft.instruments)
        )
        db.execute(
            "DELETE FROM instrument_files WHERE planned"
            " AND rowid <= (SELECT max(rowid) FROM instrument_files) - ?",
            (_REMEMBERED_FILES,),
        )
        if draft.manifest:
            mark_told(catalogue, draft.manifest, horizon)
    latest_plan(catalogue)
    for name in draft.instruments:
        (catalogue.state.queue / name).unlink(missing_ok=True)


def settle(catalogue: Catalogue) -> None:
    """Mark as acknowledged what the radio has moved aside, and free its space."""
    paths = list(catalogue.state.acknowledged.iterdir())
    if not paths:
        return
    with catalogue.transaction():
        for path in paths:
            sources = catalogue.column("SELECT source FROM in_flight WHERE name = ?", path.name)
            catalogue.set_delivery(sources, Delivery.ACKNOWLEDGED)
            catalogue.db.execute("DELETE FROM in_flight WHERE name = ?", (path.name,))
    for path in paths:
        path.unlink()
    sync_folder(catalogue.state.acknowledged)
