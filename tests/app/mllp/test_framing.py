from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from app.mllp.framing import FrameDecoder
from tests.mllp import framed

_BYTES = st.lists(st.sampled_from([b"a", b"\r", b"\x1c", b"\n", b"\0"]), max_size=8).map(b"".join)


@given(
    st.lists(st.tuples(_BYTES, _BYTES.filter(lambda body: b"\x1c\r" not in body)), max_size=5),
    st.lists(st.integers(0, 100)),
)
def test_frames_are_found_however_the_stream_is_cut_and_whatever_lies_between(parts, cuts):
    stream, decoder = b"".join(stray + framed(body) for stray, body in parts), FrameDecoder()
    chunks = (stream[start:end] for start, end in pairwise([0, *sorted(cuts), len(stream)]))

    found = [frame for chunk in chunks for frame in decoder.feed(chunk)]

    assert found == [(body, len(body)) for _, body in parts]


def test_a_frame_that_its_sender_gave_up_on_is_dropped():
    stream = b"\x0bMSH|1\rOBX|1|NM|K||1" + framed("MSH|2\rOBX|1|NM|K||10.1")

    assert [frame.body for frame in FrameDecoder().feed(stream)] == [b"MSH|2\rOBX|1|NM|K||10.1"]
