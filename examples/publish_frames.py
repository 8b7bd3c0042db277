"""Publish image files to a running daemon, with nothing but pyzmq.

    python publish_frames.py ipc://STATE/bus.publish ipc://STATE/bus.subscribe navcam *.jpg

docs/bus.md gives the wire format. Each frame is repeated until its receipt comes, so none is lost
to a daemon that is starting or restarting.
"""

import json
import secrets
import sys
import time
from pathlib import Path

import zmq

ATTEMPTS = 120


def deliver(outlet, inlet, header, image):
    for _ in range(ATTEMPTS):
        outlet.send_multipart([b"v1/frame/", json.dumps(header).encode(), image])
        while inlet.poll(500):
            receipt = json.loads(inlet.recv_multipart()[1])
            if receipt["boot"] == header["boot"] and receipt["next_sequence"] > header["sequence"]:
                return
    sys.exit(f"no receipt for {header['name']}; is the daemon running?")


def main(publish, subscribe, camera, *files):
    context = zmq.Context()
    context.linger = 0
    with context.socket(zmq.PUB) as outlet, context.socket(zmq.SUB) as inlet:
        outlet.connect(publish)
        inlet.connect(subscribe)
        inlet.subscribe(f"v1/receipt/{camera}/")
        boot = secrets.randbits(48)
        for sequence, file in enumerate(map(Path, files)):
            header = {
                "camera": camera,
                "boot": boot,
                "sequence": sequence,
                "resend_from": sequence,
                "time_s": time.time(),
                "name": file.name,
            }
            deliver(outlet, inlet, header, file.read_bytes())


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
