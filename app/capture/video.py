"""A video file, on disk, on a web server or in a pipe."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile
from pathlib import Path
from typing import IO

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from ..core.errors import ViewfinderError
from ..core.frame import Frame
from .correction import Corrector, NeedsCpu
from .decoding import SOFTWARE, Decoder, Opener, coding_of, open_pipe, unreadable
from .source import Source

_Timed = tuple[av.VideoFrame, float]
_RAW_FORMATS = "h264", "hevc", "vvc", "obu", "av1", "mjpeg"
_USUAL_RATE = 25
_SLACK_SECONDS = 1.0
_STEADY_FRAMES, _GAP_SECONDS = 10, 0.25  # a demuxer steps over damage, and leaves only a gap
_LEAST_STEP = 0.001  # seconds; Matroska tells no finer times apart
_SEEK_MARGINS = 0, 2, 10  # seconds; a format with no index lands after the time that is asked for


class Video(Source):
    rate: float

    def __init__(self, name: str, open_anew: Opener, files: Sequence[Path] = ()) -> None:
        self.name, self._open, self.files = name, open_anew, files
        self._decoder, self._is_open = SOFTWARE, True
        self._container, self._stream = open_anew(SOFTWARE)
        self.coding = coding_of(self._stream)
        self.rate = _rate_of(self._container, self._stream)
        self._corrector = Corrector(name, SOFTWARE.luma_bands)
        if self._container.duration:
            self.duration = self._container.duration / av.time_base
        self.count = self._stream.frames or None
        self._timed = self._decode()
        self._origin: float | None = None  # the first frame's stamp
        self._number = self._shot = 0
        self._position = 0.0  # seconds, to seek to for the next frame

    def read(self) -> Frame | None:
        try:
            return self._read()
        except NeedsCpu:
            self._go_on_with_the_cpu()
            return self._read()

    def seek(self, seconds: float) -> None:
        self._shot += 1
        self._position, self._number = seconds, int(seconds * self.rate + 1e-6)
        try:
            self._go_to(seconds)
        except NeedsCpu:
            self._go_on_with_the_cpu()

    def decode_with(self, decoder: Decoder) -> None:
        if decoder.is_pooled:
            self._stream.codec_context.thread_count = 1  # or every thread would decode a frame
            if first := next(self._timed, None):
                decoder.expect(self._stream, first[0])
        self._decoder, self._corrector = decoder, Corrector(self.name, decoder.luma_bands)
        self.close()
        self.seek(0)

    def close(self) -> None:
        """Frees the decoder too. Left to the garbage collector, that would stall other sources."""
        if self._is_open:
            self._is_open, self._timed = False, iter(())
            if not self.damage:  # the next file gets no decoder that has failed
                self._decoder.release()
            self._container.close()
            del self._container, self._stream

    def _go_on_with_the_cpu(self) -> None:
        self._decoder = self._decoder.give_up(self.name)
        self.close()
        self._go_to(0)
        if self._position:
            self._go_to(self._position)

    def _read(self) -> Frame | None:
        for decoded, time in self._timed:
            self._number, self._position = self._number + 1, time + 1 / self.rate
            frame = self._decoder.frame(decoded, self.name)
            frame.number, frame.time, frame.shot = self._number - 1, time, self._shot
            frame.pixel_aspect = float(self._stream.sample_aspect_ratio or 1)
            return frame
        if self._origin is None:
            raise unreadable(self.name, "no frame of it decodes")
        return None

    def _go_to(self, seconds: float) -> None:
        first = None
        for margin in _SEEK_MARGINS:
            if self._is_open and seconds >= margin and (first := self._jump(seconds - margin)):
                if first[1] <= seconds + 1e-6:
                    break
                first = None
        if first is None:
            self.close()  # opening anew rewinds even a raw stream
            self._container, self._stream = self._open(self._decoder)
            self._timed, self._is_open = self._decode(), True
        frames = chain([first] if first else [], self._timed)
        self._timed = dropwhile(lambda timed: timed[1] + 1 / self.rate <= seconds + 1e-6, frames)

    def _jump(self, seconds: float) -> _Timed | None:
        """Go to a key frame, and give it."""
        if not (self.duration and self._stream.time_base) or self._origin is None:
            return None
        if _is_raw(self._container):  # whose frames are timed by counting from the first
            return None
        target = int((seconds + self._origin) / self._stream.time_base)
        try:
            self._container.seek(target, stream=self._stream)
        except av.FFmpegError:
            return None
        self._timed = self._decode()
        return next(self._timed, None)

    def _decode(self) -> Iterator[_Timed]:
        """Frames with times that always rise, even where recordings were joined."""
        period, offset, last = 1 / self.rate, 0.0, None
        joins_passed = steady = 0
        tick = None if _is_raw(self._container) else self._stream.time_base
        # AVI stamps frames in the order of decoding, so with B-frames its pts are jumbled.
        is_avi = self._container.format.name == "avi"
        for decoded, joins in self._frames():
            ticks = decoded.dts if is_avi else decoded.pts
            following = 0.0 if last is None else last + period
            if ticks is None or not tick:
                time, self._origin = following, self._origin or 0.0
            else:
                stamp = ticks * tick.numerator / tick.denominator
                self._origin = stamp if self._origin is None else self._origin
                time = stamp - self._origin + offset
                if last is not None and time <= last:
                    if joins > joins_passed:
                        time, offset = following, offset + following - time
                        joins_passed += 1
                    else:  # the decoder held it back over a damaged stretch; the clock is right
                        time = last + _LEAST_STEP
            if last is not None:
                if steady > _STEADY_FRAMES and time - last > max(_GAP_SECONDS, 5 * period):
                    self._warn(f"has no frames from {last:.1f} to {time:.1f} s, and may be damaged")
                steady = steady + 1 if time - last < 2 * period else 0
            last = time
            yield decoded, time
        # AVI has no times, so what is lost in the middle is missed only at the end.
        slack = 4 * period if is_avi else _SLACK_SECONDS
        if last is not None and last + period + slack < self._stated_length():
            self._warn(f"ends after {last:.1f} of its {self._stated_length():.1f} seconds")

    def _frames(self) -> Iterator[tuple[av.VideoFrame, int]]:
        """Each with how often the packets' clock has started over so far."""
        joins, last = 0, -math.inf
        self._corrector.flush()  # of a frame from before a seek
        try:
            for packet in self._container.demux(self._stream):
                if packet.dts is not None:
                    joins, last = joins + (packet.dts <= last), packet.dts
                for decoded in self._decoded(packet):
                    yield from ((frame, joins) for frame in self._corrector.correct(decoded))
            yield from ((frame, joins) for frame in self._corrector.flush())
        except av.FFmpegError as error:
            raise unreadable(self.name, str(error.strerror)) from None

    def _decoded(self, packet: "av.Packet[VideoStream]") -> list[av.VideoFrame]:
        frames, is_damaged = [], packet.is_corrupt
        try:
            frames = self._decoder.decode(self._stream, packet, self.name)
        except av.FFmpegError:  # each decoder has its own, even "out of memory"
            is_damaged = True
            if self._stream.codec_context.name == "libdav1d":  # or it would try that data for ever
                self._stream.codec_context.flush_buffers()
        if is_damaged or any(frame.is_corrupt for frame in frames):
            self._warn("is damaged in places; frames that do not decode are left out")
        return frames

    def _stated_length(self) -> float:
        """Of the pictures: the sound may rightly run on."""
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        whole = (self._container.duration or 0) / av.time_base
        return whole if len(self._container.streams) == 1 else 0

    def _warn(self, problem: str) -> None:
        if not self.damage:
            self.damage = problem
            logging.getLogger(__name__).warning("%s %s.", self.name, problem)


class PipedVideo(Video):
    """A video that comes through a pipe. It is read once, and its writer waits for us."""

    is_piped = True

    def __init__(self, name: str, pipe: IO[bytes], files: Sequence[Path]) -> None:
        self._pipe = pipe
        super().__init__(name, lambda decoder: open_pipe(name, pipe), files)
        self.duration = self.coding = None

    def seek(self, seconds: float) -> None:
        raise ViewfinderError(f"{self.name} is a pipe, which cannot go back. Save it to a file.")

    def close(self) -> None:
        super().close()
        self._pipe.close()


def _is_raw(container: InputContainer) -> bool:
    """Whether it is a bare stream of pictures, for which FFmpeg makes up stamps."""
    return container.format.name in _RAW_FORMATS


def _rate_of(container: InputContainer, stream: VideoStream) -> float:
    if not _is_raw(container):
        return float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
    if not (rate := stream.codec_context.framerate):
        logging.getLogger(__name__).warning(
            "This raw stream states no frame rate, so it is timed at %d fps. To time it rightly, "
            "wrap it: ffmpeg -r RATE -i FILE -c copy FILE.mp4",
            _USUAL_RATE,
        )
    return float(rate or _USUAL_RATE)
