import base64
import io
import struct
from contextlib import suppress

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from mien.errors import AudioError
from mien.voice.decoding import RATE, decode, decode_file, encode
from tests.sounds import QUICK, saved

WAV = saved(QUICK)


def streamed(length):
    return WAV[:4] + struct.pack("<I", length) + WAV[8:40] + struct.pack("<I", length) + WAV[44:]


def from_a_browser(samples):
    """As MediaRecorder writes it: Opus at 48 kHz, with no duration and no index."""
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(file := io.BytesIO(), "w", "webm", options={"live": "1"}) as output:
        stream = output.add_stream("libopus", 48_000, layout="mono")
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


FILES = {
    **{
        f"WAV {kind}": saved(QUICK, kind)
        for kind in ("PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
    },
    **{f"WAV at {rate}": saved(QUICK, rate=rate) for rate in (8000, 11_025, 16_000, 44_100, 48_000)},
    **{f"WAV of {count} channels": saved(QUICK, channels=count) for count in (2, 3, 6)},
    **{f"WAV streamed with {length:x}": streamed(length) for length in (0, 0x7FFFFFFF, 0xFFFFFFFF)},
    "WAV extensible": saved(QUICK, "PCM_24", "WAVEX", 48_000, 2),
    "FLAC": saved(QUICK, container="FLAC", rate=44_100, channels=2),
    "Vorbis": saved(QUICK, "VORBIS", "OGG", 22_050),
    "Opus": saved(QUICK, "OPUS", "OGG", 48_000),
    "MP3": saved(QUICK, "MPEG_LAYER_III", "MP3", 44_100, 2),
    "MP3 with padding": encode(QUICK, "mp3", "libmp3lame") + bytes(1000),
    "WebM": encode(QUICK, "webm", "libopus", 48_000),
    "a browser's WebM": from_a_browser(QUICK),
    "Safari's MP4": encode(QUICK, "mp4", "aac", 48_000),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_gives_the_same_sound(name):
    samples = decode_file(FILES[name])
    assert len(samples) == pytest.approx(len(QUICK), abs=RATE / 10)
    assert correlate(samples, QUICK).max() / np.linalg.norm(samples) / np.linalg.norm(QUICK) > 0.95


@pytest.mark.parametrize("share", [0.001, 0.3, 0.85])
@pytest.mark.parametrize("name", ["WAV at 8000", "FLAC", "Vorbis", "Opus", "MP3", "WebM", "Safari's MP4"])
def test_a_truncated_file_is_refused(name, share):
    with pytest.raises(AudioError, match="truncated"):
        decode_file(FILES[name][: int(len(FILES[name]) * share)])


def test_base64_may_be_wrapped_or_a_data_url():
    plain = base64.b64encode(WAV).decode()
    for text in base64.encodebytes(WAV).decode(), f"data:video/webm;codecs=vp8,opus;base64,{plain}":
        assert np.array_equal(decode(text), decode(plain))


@pytest.mark.parametrize("text", ["not base64!", "UklGR", "é"])
def test_bad_base64_is_refused(text):
    with pytest.raises(AudioError, match="not valid base64"):
        decode(text)


@pytest.mark.parametrize("declared", [True, False])
def test_a_small_file_of_hours_is_refused(declared):
    with av.open(file := io.BytesIO(), "w", "flac") as output:
        stream = output.add_stream("flac", 1000, layout="mono", options={"frame_size": "60000"})
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 3 * 3600 * 1000), np.int16), "s16", "mono")
        frame.sample_rate, frame.pts = 1000, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    data = file.getvalue() if declared else file.getvalue()[:22] + bytes(4) + file.getvalue()[26:]
    assert len(data) < 20_000
    with pytest.raises(AudioError, match="more than 600 seconds"):
        decode_file(data)


def test_an_absurd_rate_is_refused():
    with pytest.raises(AudioError, match="384 kHz"):
        decode_file(WAV[:24] + struct.pack("<II", 20_000_003, 40_000_006) + WAV[32:])


def test_a_playlist_is_not_followed(tmp_path):
    (path := tmp_path / "other.wav").write_bytes(WAV)
    for playlist in (
        f"ffconcat version 1.0\nfile {path}\n",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{path}\n",
    ):
        with pytest.raises(AudioError, match="not a whole WAV"):
            decode_file(playlist.encode())


@given(
    st.sampled_from(sorted(FILES)), st.lists(st.tuples(st.integers(0, 300), st.integers(0, 255)), max_size=6)
)
def test_a_damaged_header_gives_finite_samples_or_a_reason(name, changes):
    data = bytearray(FILES[name])
    for place, value in changes:
        data[place] = value
    with suppress(AudioError):
        assert np.isfinite(decode_file(bytes(data))).all()
