"""What Process costs over the command line: the node's own work, and the three passes that it always asks for.

    python tests/benchmarks/nuke_process.py [WIDTH HEIGHT FRAMES [FOLDER]]

FOLDER holds a shot from interfaces.py, in place of a generated one.
The node runs on the stand-in, from plain Reads. How long Nuke takes to render other inputs cannot be measured here.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import OpenImageIO as oiio

PROGRAM = str(Path(sysconfig.get_path("scripts")) / "cleanplate")
REPOSITORY = Path(__file__).resolve().parents[2]


def write_exr(path, pixels, channels):
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], len(channels), "half")
    spec.channelnames = tuple(channels)
    spec["compression"] = "zips"
    output = oiio.ImageOutput.create("exr")
    assert output.open(str(path), spec) and output.write_image(np.ascontiguousarray(pixels)) and output.close()


def write_shot(folder, width, height, count):
    """A grainy pan, crossed by a disc."""
    rng = np.random.default_rng(0)
    wall = cv2.GaussianBlur(rng.random((height, width + 3 * count, 3), np.float32), (0, 0), 2) * 4 - 1.5
    for frame in range(1, count + 1):
        hole = np.zeros((height, width, 1), np.float32)
        cv2.circle(hole, (width * frame // (count + 1), height // 2), height // 10, 1, -1)
        plate = wall[:, 3 * frame : 3 * frame + width] + rng.standard_normal((height, width, 3), np.float32) * 0.005
        write_exr(folder / f"plate.{frame:04d}.exr", np.where(hole, 2, plate), "RGB")
        write_exr(folder / f"roto.{frame:04d}.exr", hole, "A")


def seconds(call, cache):
    os.environ["CLEANPLATE_CACHE"] = str(cache)
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(folder, width=1920, height=1080, count=24, shot=None):
    sys.path[:0] = [str(REPOSITORY / "tests/nuke/stand_in"), str(REPOSITORY / "nuke")]
    import cleanplate_nuke
    import nuke

    os.environ["CLEANPLATE_COMMAND"] = PROGRAM
    if shot is None:
        write_shot(folder, width, height, count)
    plate, roto = (f"{shot or folder}/{name}.####.exr" for name in ("plate", "roto"))
    nuke.scriptSaveAs(str(folder / "shot.nk"))
    reads = [nuke.nodes.Read(file=file, first=1, last=count) for file in (plate, roto)]
    node = cleanplate_nuke.create(plate=reads[0], matte=reads[1])
    remove = [PROGRAM, "remove", plate, "--matte", roto, "--out", f"{folder}/out/clean.####.exr"]
    cases = {
        "cleanplate remove": (lambda: subprocess.run(remove, check=True, capture_output=True), "a"),
        "Process": (lambda: cleanplate_nuke.process(node), "b"),
        "Preview, first": (lambda: cleanplate_nuke.preview(node, count // 2), "c"),
        "Preview, after Process": (lambda: cleanplate_nuke.preview(node, count // 2), "b"),
        "Before the engine starts": (lambda: cleanplate_nuke.job.prepare(node), "b"),
    }
    print(f"{width} x {height}, {count} frames")
    for name, (call, cache) in cases.items():
        print(f"{name:26}{seconds(call, folder / cache):7.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), *map(int, sys.argv[1:4]), *(Path(each).resolve() for each in sys.argv[4:]))
