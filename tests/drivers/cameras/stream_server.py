"""`python stream_server.py URL FORMAT CODEC BRIGHTNESS`: a network camera for one client."""

import itertools
import re
import socket
import struct
import sys
import time
from fractions import Fraction
from urllib.parse import urlsplit

import av
import numpy as np

url, container, codec, brightness = sys.argv[1:]
SDP = "v=0\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:0\r\n"


def pictures(encoder):
    encoder.width, encoder.height, encoder.time_base = 160, 120, Fraction(1, 25)
    encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    encoder.options = {"tune": "zerolatency", "g": "5"} if codec == "libx264" else {}

    def each(number):
        time.sleep(0.04)
        pixels = np.full((120, 160, 3), int(brightness), np.uint8)
        pixels[:16, : number % 160] = 255
        return av.VideoFrame.from_ndarray(pixels, "rgb24")

    return map(each, itertools.count())


def answer_until_play(client):
    """RFC 2326, with RTP on the same connection. FFmpeg has no RTSP server of its own."""
    lines, method = client.makefile("r"), ""
    while method != "PLAY":
        request = "".join(itertools.takewhile(str.strip, lines))
        method = request.split()[0]
        body = SDP if method == "DESCRIBE" else ""
        head = (
            f"RTSP/1.0 200 OK\r\n{re.search('CSeq.*', request)[0]}\r\nSession: 1\r\n"
            f"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        client.sendall((head + body).encode())


def serve_rtsp():
    """Each unit of H.264 is one packet, as in RFC 6184."""
    client, _ = socket.create_server(("127.0.0.1", urlsplit(url).port)).accept()
    answer_until_play(client)
    encoder, count = av.CodecContext.create(codec, "w"), itertools.count()
    for number, picture in enumerate(pictures(encoder)):
        for packet in encoder.encode(picture):
            for unit in re.split(b"\0?\0\0\1", bytes(packet))[1:]:
                rtp = struct.pack(">BBHII", 0x80, 96, next(count), 3600 * number, 1) + unit
                client.sendall(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)


def serve_http():
    with socket.create_server(("127.0.0.1", urlsplit(url).port)) as server:
        client, _ = server.accept()
    client.recv(4096)
    kind = b"Content-Type: multipart/x-mixed-replace;boundary=ffmpeg"
    client.sendall(b"HTTP/1.0 200 OK\r\n" + kind + b"\r\n\r\n")
    body = client.makefile("wb", buffering=0)
    with av.open(body, "w", container, options={"flush_packets": "1"}) as output:
        stream = output.add_stream(codec, 25)
        for picture in pictures(stream.codec_context):
            output.mux(stream.encode(picture))


serve_rtsp() if container == "rtp" else serve_http()
