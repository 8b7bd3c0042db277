import numpy as np
import pytest

from postcard.errors import InputError
from postcard.map_file import read_map, write_map
from tests.daemon.localisation.hills import hill_table


@pytest.fixture
def path(tmp_path):
    write_map(tmp_path / "site.map", hill_table())
    return tmp_path / "site.map"


def test_a_table_is_mapped_as_it_was_written(path):
    written, read = hill_table(), read_map(path)
    assert (read.lattice, read.terrain.site) == (written.lattice, written.terrain.site)
    assert np.array_equal(read.angles, written.angles) and not read.angles.flags.writeable
    assert np.array_equal(read.terrain.relief.heights, written.terrain.relief.heights)


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda data: b"", "not a horizon table"),
        (lambda data: data[:9], "damaged|newer"),
        (lambda data: data[:-1], "damaged"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "damaged"),
        (lambda data: data[:5] + b"\x07" + data[6:], "newer"),
    ],
)
def test_a_spoilt_file_is_named(path, spoil, words):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=rf"site\.map.*({words})"):
        read_map(path)
