"""`python stream_server.py URL FORMAT CODEC BRIGHTNESS`: a network camera for one client."""

import itertools
import sys
import time

import av
import numpy as np

url, container, codec, brightness = sys.argv[1:]
with av.open(url, "w", container, options={"listen": "1", "flush_packets": "1"}) as output:
    stream = output.add_stream(codec, 25, {"tune": "zerolatency", "g": "5"})
    stream.width, stream.height = 160, 120
    stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    for number in itertools.count():
        pixels = np.full((120, 160, 3), int(brightness), np.uint8)
        pixels[:16, : number % 160] = 255
        output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        time.sleep(0.04)
