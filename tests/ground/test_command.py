"""`postcard command`."""

from contextlib import closing

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from postcard.errors import InputError
from postcard.models.files import load_model, model_to_bytes
from postcard.science.view import View
from postcard_ground.archive import Archive
from postcard_ground.commands.command import command
from postcard_ground.link import views
from postcard_ground.page.server import open_desk


def queue(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("typed", "queued"),
    [
        ("send 3 --small --partner", "SendFrame(frame=3, full=False, partner=True)"),
        ("prioritise 4-9 -3", "Prioritise(first=4, last=9, priority=-3)"),
        ("exclude 4 --undo", "Exclude(first=4, last=4, excluded=False)"),
        ("pin 4-9", "Pin(first=4, last=9, pinned=True)"),
        ("delete 4-9", "Delete(first=4, last=9)"),
        ("scheduler --reset", "ChangeScheduler(yaml='')"),
        ("contacts --reset", "ChangeContacts(yaml='')"),
        ("pass 40kB", "StartPass(budget_bytes=40000)"),
        ("rollback", "RollBackModel()"),
    ],
)
def test_each_command_is_queued(tmp_path, typed, queued):
    assert queue(tmp_path, *typed.split()).exit_code == 0
    assert [one.text for one in views.commands(tmp_path)] == [queued]


def test_the_station_keeps_a_model_that_is_uploaded(tmp_path):
    (tmp_path / "station").mkdir()
    model = replace(load_model(), view=View(max_side_px=222))
    (tmp_path / "site.model").write_bytes(model_to_bytes(model))
    queue(tmp_path / "station", "model", tmp_path / "site.model")
    assert model.id != load_model().id
    with closing(Archive(tmp_path / "station")) as archive:
        assert archive.model(model.id).id == model.id


def test_a_command_that_could_never_work_is_refused(tmp_path):
    with pytest.raises(InputError, match="write it like 120kB"):
        queue(tmp_path, "pass", "120")
    with pytest.raises(InputError, match="folder first"):
        queue("send", 3)
    (tmp_path / "rover.yaml").touch()
    for typed in ("send 3", "model mars-navcam", "list"):
        with pytest.raises(InputError, match="not a station's folder"):
            queue(tmp_path, *typed.split())
    with pytest.raises(InputError, match="--link"), open_desk(tmp_path / "rover.yaml"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["rover.yaml"]


def test_a_contact_plan_that_would_silence_the_rover_gets_a_warning(tmp_path):
    (station := tmp_path / "station").mkdir()
    (plan := tmp_path / "plan.yaml").write_text("- {start: 2001-03-01T14:30:00Z, volume: 9kB}")
    assert "no pass to come" in queue(station, "contacts", plan).output
    plan.write_text("period: {every: 1d, volume: 9kB}")
    assert "no pass to come" not in queue(station, "contacts", plan).output
