"""The shipped sky network. docs/skyline.md credits its data and says how to fit it again."""

import functools
import io
from importlib import resources

import numpy as np

from postcard.errors import InputError
from postcard.imaging import Pixels
from postcard.localisation.skyline import Network, Skyline, extract_skyline

FORMAT_VERSION = 1


def find_skyline(pixels: Pixels) -> Skyline:
    """The skyline of a colour or grey frame or panorama."""
    return extract_skyline(pixels, shipped_network())


@functools.cache
def shipped_network() -> Network:
    return network_from_bytes((resources.files(__package__) / "sky.npz").read_bytes())


def network_to_bytes(network: Network) -> bytes:
    file = io.BytesIO()
    np.savez(file, *network, version=FORMAT_VERSION)
    return file.getvalue()


def network_from_bytes(data: bytes) -> Network:
    with np.load(io.BytesIO(data)) as arrays:
        if arrays["version"] > FORMAT_VERSION:
            raise InputError("the sky network was written by a newer Postcard; upgrade this one")
        return tuple(arrays[f"arr_{layer}"] for layer in range(len(arrays) - 1))
