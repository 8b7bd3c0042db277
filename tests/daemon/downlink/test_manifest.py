import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from postcard.downlink.manifest import Manifest, Note, decode_manifest, encode_manifest, note_bytes
from postcard.errors import InputError
from postcard.science.attributes import Attributes


def rows(seed, count):
    random = np.random.default_rng(seed)

    def holed(values):
        return np.where(random.random(values.shape) < 0.2, np.nan, values)

    return Attributes(
        np.cumsum(random.integers(1, 9, count)),
        random.integers(0, 3, count),
        random.integers(0, 10**7, count),
        *(holed(np.round(random.normal(centre, 1e4, count), 2)) for centre in (2e9, 0, 8e6, -3e5)),
        holed(random.integers(0, 101, count) / 100),
        holed(random.integers(-127, 128, (count, 5)).astype(float)),
        "a0123456",
    )


@given(st.integers(0, 999), st.integers(0, 40))
def test_rows_cross_exactly_to_the_hundredth(seed, count):
    sent = Manifest(
        3, ["left"], [(0, 9)], rows(seed, count), [Note(4, "a", "novel", 0.5, 2, [(3, 4)])]
    )
    got = decode_manifest(encode_manifest(sent))
    assert (got.pass_number, got.cameras, got.stored, got.notes) == (
        3,
        ["left"],
        [(0, 9)],
        sent.notes,
    )
    for name, value in vars(sent.rows).items():
        np.testing.assert_array_equal(getattr(got.rows, name), value)


@given(st.text(max_size=80), st.integers(0, 2**32 - 2), st.floats(-1e3, 1e3))
def test_a_note_never_outgrows_its_allowance(name, last, gain):
    note = Note(last, name, "periodic", gain, last + 1, [(last, last)] * 3)
    bare, noted = (encode_manifest(Manifest(0, [], [], rows(0, 1), n)) for n in ([], [note]))
    assert len(noted) - len(bare) <= note_bytes([name], last)[0]


@given(st.integers(0, 10**6))
def test_a_cut_or_foreign_file_is_refused(cut):
    data = encode_manifest(Manifest(0, [], [], rows(1, 20), []))
    for damaged in (data[: cut % len(data)], data[:1] + b"\x02" + data[2:]):
        with pytest.raises(InputError):
            decode_manifest(damaged)
