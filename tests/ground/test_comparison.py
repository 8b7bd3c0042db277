import json

from postcard.bus import commands
from postcard.bus.messages import Order, Outcome
from tests.rig import capture, daemon


def test_a_recorded_mission_is_decided_again_alike_and_another_model_differs(tmp_path, postcard):
    orders = [commands.Prioritise(20, 24, 3), commands.ChangeScheduler("min_frames: 6")]
    with daemon(tmp_path, recorder={}, store={"quota": "2MB"}) as rig:
        rig.status()
        for number in range(3):
            rig.send(map(capture, range(90 * number, 90 * number + 90)))
            rig.health(lambda health: health.stored == 90 * number + 90 and not health.waiting)
            rig.hold_pass(number, 20_000)
            for order in orders[number : number + 1]:
                assert rig.wait(
                    Outcome, lambda o: o.id == number, Order(id=number, command=order)
                ).done
        assert rig.health(lambda _: True).evicted > 0
    recording = tmp_path / "state" / "recording"
    again = json.loads(postcard("compare", recording, "--json").stdout)
    assert again["same"] and [len(each["both"]) > 2 for each in again["passes"]] == [True] * 3
    other = postcard("compare", recording, "--model", "mars-navcam", ok=False)
    assert "only second" in other.stdout
