"""Reading and writing one image file."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import cv2
import numpy as np
import OpenEXR
import OpenImageIO as oiio

from cleanplate.engine.core.halves import from_halves
from cleanplate.engine.errors import InputError
from cleanplate.engine.runtime.store import Memo, Store, digest
from cleanplate.plugin.io.atomic import replacing
from cleanplate.plugin.io.channels import in_view, picture_channels, views_of
from cleanplate.plugin.io.exr_chunks import read_stored, write_stored
from cleanplate.plugin.io.headers import Header, is_sideways_dpx, open_image, read_header, unreadable
from cleanplate.plugin.io.orientation import tag_dpx, upright, valid
from cleanplate.plugin.io.systems import change_time
from cleanplate.plugin.io.windows import reframed

FORMATS = {
    ".exr": "openexr",
    ".sxr": "openexr",
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".dpx": "dpx",
}
EXR_LAYOUT = (  # the attributes that bear on how pixels are stored
    *("name", "type", "tiles", "lineOrder", "compression", "dwaCompressionLevel", "dataWindow", "displayWindow"),
    *("pixelAspectRatio", "screenWindowCenter", "screenWindowWidth"),
)
_LAST_BYTES = {"png": b"IEND\xaeB`\x82", "jpeg": b"\xff\xd9"}

Planes = dict[str, np.ndarray]  # (h, w) by channel name, each in the file's own type
_Decoded = TypeVar("_Decoded")


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: the name must end in one of {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def read_exr(path: Path, parts: int) -> OpenEXR.File:
    """Every part and channel. OpenEXR's own module is faster than OpenImageIO, and keeps each channel's type."""
    try:
        file = _read_and_close(path)
    except RuntimeError, ValueError, OSError, ZeroDivisionError:
        file = _read_without_metadata(path)
    if len(file.parts) != parts:  # it leaves out the parts that it cannot read
        raise unreadable(path, "")
    return file


def _read_and_close(path: Path) -> OpenEXR.File:
    """The object that reads a file holds it open, and Windows lets nobody replace or delete an open file."""
    return OpenEXR.File(OpenEXR.File(str(path), separate_channels=True).parts)


def _read_without_metadata(path: Path) -> OpenEXR.File:
    """The module gives up on what cameras and Windows tools write, such as a rate of 0/0 or Latin-1 text."""
    stored, needed = read_stored(path), {name.encode() for name in (*EXR_LAYOUT, "channels", "chunkCount")}
    for part in stored.parts:
        for name in set(part.attributes) - needed:
            del part.attributes[name]
    try:
        with tempfile.TemporaryDirectory() as folder:
            write_stored(bare := Path(folder, path.name), stored)
            return _read_and_close(bare)
    except (RuntimeError, ValueError, OSError) as error:
        raise unreadable(path, str(error)) from None


def read_pixels(path: Path, part: int = 0) -> tuple[oiio.ImageSpec, np.ndarray]:
    """A part's description, and its (h, w, C) pixels as they are stored."""
    image = open_image(path)
    if is_sideways_dpx(image):
        return _read_untagged(path, image.spec().get_int_attribute("Orientation"))
    image.seek_subimage(part, 0)
    spec = image.spec()
    if image.format_name() == "dpx":  # so that a copy has the same byte order, which the reader does not report
        with path.open("rb") as file:
            spec.attribute("oiio:Endian", "big" if file.read(4) == b"SDPX" else "little")
    pixels = image.read_image(part, 0, 0, spec.nchannels, spec.format)
    if pixels is None or image.has_error:
        raise unreadable(path, image.geterror())
    return spec, pixels


def _read_untagged(path: Path, orientation: int) -> tuple[oiio.ImageSpec, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        tag_dpx(untagged := Path(shutil.copyfile(path, Path(folder, path.name))), 1)
        spec, pixels = read_pixels(untagged)
    spec.attribute("Orientation", orientation)
    return spec, pixels


def file_state(path: Path) -> str:
    """Text that changes when the file does, even if its size and modification time are put back."""
    try:
        status = path.stat()
        changed = change_time(path, status)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {changed}"


class Decoder:
    """Decodes files. It keeps some that are yet to be copied, since the engine reads those well before, and often."""

    lasting: ClassVar[Store | None] = None  # where a process that runs job after job keeps its plates' planes

    def __init__(self) -> None:
        self._awaited: set[Path] = set()
        self._kept: dict[Path, tuple[object, Any]] = {}
        self._most, self._lock = 0, threading.Lock()

    def expect(self, paths: Iterable[Path], most: int) -> None:
        """These files will be asked for until `forget` is told of them. Keep at most so many at a time."""
        self._awaited, self._most = set(paths), most

    def forget(self, path: Path) -> None:
        """The file is no longer expected."""
        with self._lock:
            self._awaited.discard(path)
            self._kept.pop(path, None)

    def planes(self, path: Path, header: Header, part: int) -> Planes:
        """Not to be written to."""
        if self.lasting is None or not self._most:  # only a plate is expected, and none under a memory limit
            return self._planes(path, header, part)
        return Memo(self.lasting)(digest(path, file_state(path), part), lambda: self._planes(path, header, part))

    def _planes(self, path: Path, header: Header, part: int) -> Planes:
        has_ids = any(channel.part == part and channel.dtype == np.uint32 for channel in header.channels)
        if header.format == "openexr" and (len(header.windows) == 1 or has_ids):
            channels = self.decoded(read_exr, path, len(header.windows)).parts[part].channels
            return {name: channel.pixels for name, channel in channels.items()}
        spec, pixels = self.decoded(read_pixels, path, part)
        pixels = upright(pixels, header.orientation)
        return {name: pixels[..., index] for index, name in enumerate(spec.channelnames)}

    def decoded(self, read: Callable[[Path, int], _Decoded], path: Path, number: int, hold: bool = False) -> _Decoded:
        """What `read_exr` or `read_pixels` gives. Other threads may be reading the same arrays.

        With `hold`, it is kept until `forget`, however many others are.
        """
        key, (kept_key, decoded) = (read, number, file_state(path)), self._kept.get(path, (None, None))
        if kept_key != key:
            decoded = read(path, number)
        with self._lock:
            if hold or (path in self._awaited and len(self._kept) < self._most):
                self._kept[path] = key, decoded
        return decoded


def to_float(planes: Sequence[np.ndarray]) -> np.ndarray:
    """(h, w) planes as (h, w, C) float32; integers span 0..1."""
    if len(planes) <= 4 and planes[0].size and all(plane.dtype == np.float16 for plane in planes):  # the usual plate
        halves = cv2.merge([plane.view(np.uint16) for plane in planes]).view(np.float16)
        return from_halves(halves).reshape(*planes[0].shape, len(planes))
    pixels = np.empty((*planes[0].shape, len(planes)), np.float32)
    for index, plane in enumerate(planes):
        if plane.dtype.kind == "f":
            pixels[..., index] = plane
        else:
            np.divide(plane, np.float32(np.iinfo(plane.dtype).max), out=pixels[..., index], casting="same_kind")
    return pixels


def read_image(path: str | Path) -> np.ndarray:
    """The picture in the display window, as (H, W, C) float32: RGB or grey, then alpha if there is one."""
    header = read_header(Path(path))
    colours, alpha = picture_channels(in_view(header.channels, next(iter(views_of(header.channels)), None)))
    planes = Decoder().planes(Path(path), header, colours[0].part)
    pixels = to_float([planes[channel.name] for channel in (*colours, alpha) if channel])
    return reframed(pixels, header.windows[colours[0].part], header.display)


def write_image(path: str | Path, pixels: np.ndarray, channels: Sequence[str] = (), dtype: str = "half") -> None:
    """Write (H, W) or (H, W, C) pixels. A PNG gets 8 bits, unless `dtype` is "uint16"."""
    pixels, file_format = np.atleast_3d(pixels), format_of(Path(path))
    height, width, count = pixels.shape
    spec = oiio.ImageSpec(width, height, count, dtype if file_format != "png" or dtype == "uint16" else "uint8")
    spec.channelnames = tuple(channels or ("Y", "YA", "RGB", "RGBA")[count - 1])
    spec.alpha_channel = spec.channelindex("A")
    spec.attribute("compression", {"openexr": "zips", "jpeg": "jpeg:95", "png": "pngfast"}.get(file_format, "zip"))
    write_pixels(Path(path), spec, pixels)


def write_pixels(path: Path, spec: oiio.ImageSpec, pixels: np.ndarray) -> None:
    file_format, orientation = format_of(path), valid(spec.get_int_attribute("Orientation"))
    if file_format == "dpx":
        spec = spec.copy()
        spec.attribute("Orientation", 1)
    with replacing(path) as partial:
        # libjpeg ends the process when the disk is full, so find out first.
        partial.write_bytes(bytes(pixels.size + 2**16 if file_format == "jpeg" else 0))
        output = oiio.ImageOutput.create(file_format)
        assert output
        written = output.open(str(partial), spec) and output.write_image(np.ascontiguousarray(pixels))
        if not (output.close() and written and is_complete(partial, file_format)):
            reason = output.geterror().partition("\n")[0].replace(str(partial), path.name)
            raise OSError(f"{reason or 'it was cut short'} (is the disk full?)")
        if file_format == "dpx":
            tag_dpx(partial, orientation)


def is_complete(path: Path, file_format: str) -> bool:
    """Whether a file that we wrote has its end. The libraries do not report a failure to write the last bytes."""
    try:
        if last := _LAST_BYTES.get(file_format):
            with path.open("rb") as file:
                file.seek(-len(last), 2)
                return file.read() == last
        read_header(path, whole=True)
    except InputError, OSError:
        return False
    return True
