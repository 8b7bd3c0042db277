"""The link under loss, delay, cuts, restarts and bad input, in simulated time.

python -m benchmarks.trials.link [--seeds 100] [--packets 100000]
"""

import argparse
import random
import sys
import tempfile
from binascii import crc_hqx
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.link_rig import Planner, Rig, filling, once
from postcard.bus.commands import Delete
from postcard.bus.messages import OpenPass
from postcard.link.keys import create_key, load_key
from postcard.link.packets import Apid, pack_down, pack_reply, pack_up
from postcard.link.settings import LinkSettings
from postcard.settings import convert
from postcard_ground.link.commanding import queue_command
from postcard_sim.channel import Channel, ChannelSettings

DELAY_S = 1200.0


@contextmanager
def bench(planner: Planner, *channels: ChannelSettings, **link: object) -> Iterator[Rig]:
    """A rig with a key, in a temporary folder. `link` is the config's section, as in YAML."""
    with tempfile.TemporaryDirectory() as name:
        create_key(Path(name))
        settings = convert({"key": name} | link, LinkSettings, "link")
        with closing(Rig(Path(name), settings, planner, *channels)) as rig:
            yield rig


def lossy(seed: int, every_s: int, packet_bytes: int = 1000) -> tuple[list[float], int]:
    """Full passes of 2 minutes at 2,400 bit/s, with 20% loss and a 20-minute delay each way.

    Returns the further passes that each file of the first six took, and the passes over budget.
    """
    down, up = (ChannelSettings(2 * seed + way, 0.2, delay_s=DELAY_S) for way in (0, 1))
    period = {"every": every_s, "duration": 120}
    link = {"rate": 2400, "packet_size": packet_bytes, "round_trip": 2 * DELAY_S, "period": period}
    with bench(filling(8000, seed), down, up, **link) as rig:
        rig.run_until(14 * every_s, ground_every_s=300)
        further = [n for name, n in rig.further_passes().items() if rig.planned[name][1] < 6]
        return further, sum(sent > 36_000 for sent in rig.pass_bytes().values())


def payload_share(picture_bytes: int, budget_bytes: int) -> float:
    """Of all bytes sent down a clean link in four passes, the share that is files' content."""
    with bench(filling(picture_bytes)) as rig:
        for _ in range(4):
            rig.run_pass(budget_bytes)
        payload = sum(len(data) for data, _ in rig.arrived.values())
        return payload / sum(rig.pass_bytes().values())


class PowerCut(BaseException):
    pass


def interrupted(fault: str, packets: int, size_bytes: int) -> tuple[bool, int] | None:
    """Cut the `link`, or restart the `rover` or `ground`, after so many packets of a transfer.

    Returns whether the file arrived and was released, and the file bytes that reached the ground
    twice; None if the pass has fewer packets.
    """
    data = random.Random(size_bytes).randbytes(size_bytes)
    budget = 2 * size_bytes
    with bench(once({"f1-0.jpg": data}), packet_size=340) as rig:
        send, heard = rig.send, []

        def failing_send(packet: bytes) -> None:
            if len(rig.sent) == packets and fault == "rover":
                rig.send = send
                raise PowerCut
            send(packet)

        rig.send = failing_send
        rig.radio.handle(OpenPass(budget_bytes=budget))
        try:
            rig.work()
            if packets >= len(rig.sent):
                return None
        except PowerCut:
            rig.restart_rover()
            rig.work()
        heard += rig.down.receive(0)
        rig.terminal.receive(heard[:packets], 0)
        if fault == "ground":
            rig.restart_ground()
        if fault == "link":
            del heard[packets:]
        rig.terminal.receive(heard[packets:], 0)
        rig.exchange()
        first_pass = len(rig.sent)
        for _ in range(3):
            rig.run_pass(budget)
        heard += [packet for _, packet in rig.sent[first_pass:]]
        content = sum(len(one) - 24 for one in heard if one[1] == Apid.FILES and one[8] & 0x10)
        arrived = rig.arrived.get("f1-0.jpg", (None,))[0] == data
        kept = max(rig.pass_bytes().values()) <= budget
        return arrived and kept and rig.radio.health().in_flight == 0, content - size_bytes


def mutations(chance: random.Random, samples: list[bytes]) -> Iterator[bytes]:
    """Flipped, cut, grown and random bytes, none of them a sample."""
    while True:
        data = bytearray(chance.choice(samples))
        place = chance.randrange(len(data))
        match chance.randrange(5):
            case 0:
                data[place] ^= 1 << chance.randrange(8)
            case 1:
                data[place : place + 4] = chance.choice((b"\0", b"\xff")) * 4
            case 2:
                del data[place + 1 :]
            case 3:
                data[place:place] = chance.randbytes(chance.randint(1, 20))
            case _:
                data[place:] = chance.randbytes(chance.randint(1, 60))
        if data not in samples:
            yield bytes(data)


def _resealed(data: bytes) -> bytes:
    """With a good length and CRC, as a forger would send it."""
    data = data[:4] + max(len(data) - 5, 0).to_bytes(2, "big") + data[6:]
    return data + crc_hqx(data, 0xFFFF).to_bytes(2, "big")


def hostile_uplink(count: int, seed: int = 0) -> tuple[int, int]:
    """Send altered copies of a withheld command and acknowledgement, and replays of a used one.

    Returns the commands run and the files released, beyond what the ground really sent.
    """
    chance = random.Random(seed)
    with bench(filling(3000)) as rig:
        queue_command(rig.ground, Delete(0, 1))
        used = rig.terminal.uplink(0)[0]
        rig.up.send(used, 0)
        rig.radio.handle(OpenPass(budget_bytes=10_000))
        rig.work()
        rig.terminal.receive(rig.down.receive(0), 0)
        queue_command(rig.ground, Delete(2, 3))
        withheld = rig.terminal.uplink(0)
        in_flight = rig.radio.health().in_flight
        altered = mutations(chance, [packet[:-2] for packet in withheld])
        for index in range(count):
            genuine = chance.choice(withheld)
            forms = (
                used,
                next(altered),
                _resealed(next(altered)),
                pack_up(genuine[1], index, genuine[6:-18], chance.randbytes(32)),
                pack_reply(index, genuine[6:-18], None),
            )
            if (packet := forms[index % 5]) not in withheld:
                rig.up.send(packet, 0)
            if index % 500 == 499:
                rig.work()
                rig.restart_rover()
        rig.work()
        assert in_flight > 0 and rig.orders
        return len(rig.orders) - 1, in_flight - rig.radio.health().in_flight


def malformed_contents(count: int, seed: int = 0) -> bool:
    """Send both ends well-signed packets of nonsense. Returns whether files flow afterwards."""
    chance = random.Random(seed)
    with bench(filling(3000), ChannelSettings(seed, 0.3)) as rig:
        key = load_key(rig.settings.key)
        rig.radio.handle(OpenPass(budget_bytes=20_000))
        rig.work()
        rig.terminal.receive(rig.down.receive(0), 0)
        queue_command(rig.ground, Delete(2, 3))
        ups = [(one[1], mutations(chance, [one[6:-18]])) for one in rig.terminal.uplink(60)]
        downs = [(one[1], mutations(chance, [one[8:-2]])) for _, one in rig.sent]
        for first in range(0, count, 200):
            for index, (apid, bodies) in enumerate(chance.choices(ups, k=100), first):
                rig.up.send(pack_up(apid, index, next(bodies), key), 0)
            rig.work()
            batch = [pack_down(apid, 0, 0, next(one)) for apid, one in chance.choices(downs, k=100)]
            rig.terminal.receive(batch, 0)
        rig.down, rig.planner = Channel(ChannelSettings()), lambda _: {"i-after": b"still here"}
        for _ in range(3):
            rig.run_pass(2_000_000)
        return rig.arrived["i-after"][0] == b"still here"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--packets", type=int, default=100_000)
    options = parser.parse_args()
    met = []
    for every_s, packet_bytes in ((3600, 1000), (3600, 340), (1800, 1000)):
        runs = [lossy(seed, every_s, packet_bytes) for seed in range(options.seeds)]
        further = Counter(passes for run, _ in runs for passes in run)
        over = sum(over for _, over in runs)
        print(
            f"20% loss, a pass every {every_s} s, {packet_bytes} B packets: "
            f"{further.total()} files;"
            f" by further passes {dict(sorted(further.items()))}; {over} passes over budget"
        )
        met.append(max(further) <= 5 and not over)
    for fault in ("link", "rover", "ground"):
        results = []
        while result := interrupted(fault, len(results), 20_000):
            results.append(result)
        resumed = sum(ok for ok, _ in results)
        twice = max(extra for _, extra in results)
        print(f"{fault} fault: {resumed} of {len(results)} resumed; at most {twice} B came twice")
        met.append(resumed == len(results))
    for picture_bytes, budget_bytes in (
        (2000, 40_000),
        (5000, 40_000),
        (10_000, 40_000),
        (50_000, 1_000_000),
    ):
        share = payload_share(picture_bytes, budget_bytes)
        print(f"{picture_bytes} B pictures in {budget_bytes} B passes: {share:.1%} payload")
    commands, files = hostile_uplink(options.packets)
    print(f"{options.packets} hostile packets: {commands} commands run, {files} files released")
    flowing = malformed_contents(options.packets)
    print(f"{options.packets} signed but malformed packets: files flow afterwards: {flowing}")
    sys.exit(not (all(met) and flowing and commands == files == 0))


if __name__ == "__main__":
    main()
