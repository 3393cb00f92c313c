"""A matchmove's camera and distortion, from their files."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import error, with_object
from shot_files import OUT, PLATE, ROTO, ShotFiles, box, read_flat, refusal, remove, write_exr
from solid_scenes import FOCAL, FRAMES, SIZE, path, solid_set, turn, walker

from cleanplate.plugin import Job
from cleanplate.plugin.processor import check_job

STEP, BEND = (0.1, 0, 0), 0.3
FIELD = np.degrees(2 * np.arctan(SIZE[0] / 2 / FOCAL))


def write_chan(rows, field=FIELD, first=1001, name="camera.chan"):
    np.savetxt(name, np.column_stack([np.arange(len(rows)) + first, rows, np.full(len(rows), field)]), "%.9g", "\t")


def write_stmap(overscan=0, dtype=np.float32):
    size = np.array(SIZE[::-1])
    ideal = filmed = np.dstack(np.indices((size + 2 * overscan)[::-1])[::-1]) - overscan - (size - 1) / 2
    for _ in range(30):
        filmed = ideal / (1 + BEND * np.square(filmed / SIZE[1]).sum(2, keepdims=True))
    write_exr("stmap.exr", np.dstack([0.5 + filmed / size * [1, -1], 0 * filmed[..., 0]]), dtype)


def write_shot(bend=0):
    truth = solid_set(STEP, bend)[0]
    ShotFiles(range(1001, 1001 + FRAMES), SIZE).write(PLATE, with_object(truth, walker())).write(ROTO, walker() * 1.0)
    return truth


def fill_error(truth, **options):
    remove(frames=1009, grow=0, **options)
    return error(read_flat("out/clean.1009.exr").astype(np.float32), truth[8], walker()[8])


def opened(**options):
    [(inputs, _)] = check_job(Job.checked({"plate": PLATE, "mattes": ROTO, "out": OUT} | options))
    return inputs.views[0].shot


@pytest.mark.parametrize("overscan", [0, 20])
def test_a_camera_and_its_distortion_fill_a_solid_set(files, overscan):
    truth = write_shot(BEND)
    write_chan(path(STEP))
    write_stmap(overscan)
    given = fill_error(truth, camera="camera.chan", distortion="stmap.exr")
    assert given < 0.87 * fill_error(truth, motion="dense")


def test_a_camera_that_does_not_fit_is_refused_with_its_error(files):
    write_shot()
    write_chan(path(STEP) * [1, 1, 1, -3, 1, -1])
    assert "misses the set by" in refusal(camera="camera.chan", frames=1009)


def test_an_edited_camera_redoes_the_frames(files):
    write_shot()
    write_chan(path(STEP))
    remove(camera="camera.chan", frames=1009)
    assert remove(camera="camera.chan", frames=1009).kept == 1
    write_chan(path(STEP), FIELD + 0.01)
    assert remove(camera="camera.chan", frames=1009).written == 1


@pytest.mark.parametrize("order", ["ZXY", "XYZ"])
def test_the_camera_projects_as_nukes_does(files, order):
    """The film back's width spans the format, whatever its height. Here the plate has overscan and wide pixels."""
    files.write_plate(displayWindow=box(4, 2, 80, 60), pixelAspectRatio=2.0)
    files.write_roto(displayWindow=box(4, 2, 80, 60), pixelAspectRatio=2.0)
    angles, eye = np.array([20.0, -35, 50]), np.array([1.0, 2, 3])
    write_chan([[*eye, *angles]] * 6, np.degrees(2 * np.arctan(9 / 50)))
    camera = opened(camera="camera.chan", rotation_order=order, film_back="24x18").camera.read(1002)
    x, y, z = (cv2.Rodrigues(np.radians(angle) * axis)[0] for angle, axis in zip(angles, np.eye(3), strict=True))
    point = eye + (turn(*angles) if order == "ZXY" else z @ y @ x) @ [12, 3, -50]  # on the film back's right edge
    across, down, depth = camera @ [*point, 1]
    assert (across / depth, down / depth, depth) == pytest.approx((83.5, 31.5 - 20, 50))


def test_a_chan_file_from_windows_with_a_comment_is_the_same(shot):
    write_chan(path(STEP))
    Path("saved.chan").write_bytes(b"\xef\xbb\xbf# cam\r\n" + Path("camera.chan").read_bytes().replace(b"\n", b"\r\n"))
    assert opened(camera="saved.chan").camera.stamp(1003) == opened(camera="camera.chan").camera.stamp(1003)


def test_bad_files_are_named(shot):
    assert "Cannot read the camera" in refusal(camera="camera.chan")
    write_chan(path(STEP), first=1)
    assert "has frames 1-17, and lacks the plate's 1001-1006" in refusal(camera="camera.chan")
    write_chan(path(STEP)[:, :5])
    assert "has 7 numbers on a line" in refusal(camera="camera.chan")
    write_chan(path(STEP), field=0)
    assert "field of view outside" in refusal(camera="camera.chan")
    assert "is not a .chan file" in refusal(camera="plate.1001.exr")
    assert "as in 24.576x18.672" in refusal(film_back="35mm")
    write_stmap(dtype=np.float16)
    assert "32-bit floats" in refusal(distortion="stmap.exr")
