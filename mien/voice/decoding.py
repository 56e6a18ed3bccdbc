"""Recordings as people and browsers send them, to mono at the model's rate, and back."""

import base64
import binascii
import io
import re
from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray

from mien.errors import AudioError

#: A telephone's, and the training corpus's. A wider band would only tell microphones apart.
RATE = 8000
#: Any recording may last this long, and a large one a second for each kilobyte, up to the longest.
ALLOWED_SECONDS = 600
LONGEST_SECONDS = 3600
#: 48 kHz in stereo. A file with more samples in a second may last that much less.
_USUAL_SAMPLES_PER_SECOND = 96_000
_RATES = range(1000, 384_001)
_MOST_CHANNELS = 16
#: A tag or padding among the frames, which any player would skip.
_DAMAGED_PACKETS = 3

Samples = NDArray[np.float32]

_FORMATS = "WAV, FLAC, Ogg, MP3, WebM or MP4"
_OPTIONS = {
    # FFmpeg's other formats include playlists, which would have it open files and addresses.
    "format_whitelist": "wav,flac,ogg,mp3,matroska,mov",
    "protocol_whitelist": "none",
    # Probing a WAV, and passing the GIL around for each small packet, would cost more than decoding it.
    "max_probe_packets": "1",
    "max_size": "8192",
}
# Some programs write floating-point samples on the scale of 32-bit integers.
_LOUDEST = 2.0**31
# What recorders write for the length of a WAV that they are still streaming.
_UNKNOWN_LENGTH = 2**30
# Its flags, its count of frames, and its count of bytes.
_MP3_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)


def decode(audio: str) -> Samples:
    """`audio` is base64, or a browser's data URL. An `AudioError` never quotes it."""
    encoded = audio.rpartition(",")[2] if audio.startswith("data:") else audio
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except (binascii.Error, ValueError):
        raise AudioError("`audio` is not valid base64") from None
    return decode_file(data)


def decode_file(data: bytes) -> Samples:
    if _ends_early(data):
        raise AudioError("the audio is truncated: it ends before its header says")
    try:
        container = av.open(io.BytesIO(data), "r", options=_OPTIONS, metadata_errors="ignore")
    except av.FFmpegError:
        raise AudioError(f"the audio is truncated, or is not a whole {_FORMATS} file") from None
    try:
        with container:
            samples = np.concatenate([np.zeros(0, np.float32), *_resampled(container, data)])
    except AudioError:
        raise
    except (av.FFmpegError, ValueError):
        raise AudioError("the audio is truncated or damaged") from None
    samples[~np.isfinite(samples)] = 0
    return np.asarray(samples.clip(-_LOUDEST, _LOUDEST), np.float32)


def encode(
    samples: Samples, container: str = "flac", codec: str = "flac", rate: int = RATE, bits: int = 0
) -> bytes:
    """`samples` are at `RATE`. `bits` is a lossy codec's rate for a second."""
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, layout="mono", bit_rate=bits)
        assert isinstance(stream, av.AudioStream)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def in_parts(samples: Samples, seconds: int) -> Iterator[bytes]:
    """FLAC files of equal length, each shorter than `seconds`."""
    gain = 0.9 / max(np.abs(samples).max(initial=0), 1e-6)  # so that 16 bits lose nothing of a quiet one
    parts = np.array_split(samples, len(samples) // (seconds * RATE) + 1)
    return (encode(part * np.float32(gain)) for part in parts if len(part))


def _resampled(container: av.container.InputContainer, data: bytes) -> Iterator[Samples]:
    if not container.streams.audio or container.streams.audio[0].codec_context is None:
        raise AudioError("the file has no audio that can be decoded")
    limit = min(max(ALLOWED_SECONDS, len(data) // 1000), LONGEST_SECONDS)
    declared = _declared_seconds(container)
    resampler, waiting = av.AudioResampler("flt", "mono", RATE), av.AudioFifo()
    seconds = effort = 0.0
    for frame in _frames(container):
        if frame.sample_rate not in _RATES or frame.layout.nb_channels > _MOST_CHANNELS:
            raise AudioError(f"the audio must have 1 to 384 kHz, and at most {_MOST_CHANNELS} channels")
        seconds += frame.samples / frame.sample_rate
        effort += frame.samples * frame.layout.nb_channels / _USUAL_SAMPLES_PER_SECOND
        if max(declared, seconds, effort / 2) > limit:
            raise AudioError(
                f"the audio decodes to more than {limit:,} seconds, the limit for {len(data):,} bytes"
            )
        # A call to the resampler costs far more than one small frame does.
        frame.pts = None
        waiting.write(frame)
        if waiting.samples >= 2**16:
            yield from (part.to_ndarray()[0] for part in resampler.resample(waiting.read()))
    for rest in waiting.read(), None:
        yield from (part.to_ndarray()[0] for part in resampler.resample(rest))
    if seconds < 0.95 * declared - 0.2:
        raise AudioError(f"the audio is truncated: it has {seconds:.1f} of its {declared:.1f} seconds")


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    damaged = 0
    for packet in container.demux(audio=0):
        try:
            yield from (frame for frame in packet.decode() if isinstance(frame, av.AudioFrame))
        except av.InvalidDataError:
            if (damaged := damaged + 1) > _DAMAGED_PACKETS:
                raise


def _declared_seconds(container: av.container.InputContainer) -> float:
    """0 where FFmpeg would only guess, or the length may be a video's."""
    guessed = container.format.name in ("wav", "ogg", "mp3") or len(container.streams) > 1
    return 0 if guessed else (container.duration or 0) / av.time_base


def _ends_early(data: bytes) -> bool:
    """FFmpeg reads what there is of these three, and says nothing."""
    if data.startswith(b"RIFF"):
        return len(data) + 1 < int.from_bytes(data[4:8], "little") < _UNKNOWN_LENGTH
    if data.startswith(b"OggS"):
        page = data[data.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    if data.startswith((b"ID3", b"\xff")) and (header := _MP3_HEADER.search(data, endpos=2**21)):
        return len(data) - header.start() < 0.95 * int.from_bytes(header[1], "big") - 64
    return False
