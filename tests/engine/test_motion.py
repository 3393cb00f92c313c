"""The fill follows the surface that it sits on."""

import cv2
import numpy as np
import pytest
from scenes import SIZE, crossing, discs, error, film, pan, texture, with_grain, with_object

from cleanplate.engine import Remover, Settings, Shot, inpaint
from cleanplate.engine.arrays import ArrayClip
from cleanplate.engine.flow.measure import measure, pmbp_flow
from cleanplate.engine.flow.plane import plane_flow


def remover(plate, mattes, settings=None):
    return Remover(Shot(range(len(plate)), plate.shape[1:3], ArrayClip(plate), ArrayClip(mattes)), settings)


def flow_pass(plate, mattes, frame, settings=None):
    """(H, W, 4) forward and backward, with y up."""
    engine = remover(plate, mattes, settings)
    return np.dstack(list(engine.passes(engine.fill(frame), ["flow"]).values()))


@pytest.mark.parametrize("estimator", ["patch", "pmbp"])
def test_motion_is_measured_round_a_hole_and_completed_in_it(estimator):
    greys = np.log(pan(2, (5.3, 2.6)).mean(3)) / 4
    greys[crossing(2)] = np.nan
    found = measure(list(greys), pmbp_flow if estimator == "pmbp" else None)
    flow = found.parallax[0] + plane_flow(found.plane[0], found.parallax[0].shape)
    assert np.abs(flow[found.depth[0] > 0] + [5.3, 2.6]).max() < 0.15
    assert not found.cut[0]


def test_warping_with_the_flow_pass_gives_the_neighbouring_frames():
    truth, mattes = pan(5, (2.5, 1.25)), crossing(5)
    flow = flow_pass(with_object(truth, mattes), mattes, 2)
    y, x = np.indices(SIZE, np.float32)
    for other, (u, v) in ((3, (0, 1)), (1, (2, 3))):
        warped = cv2.remap(truth[other], x + flow[..., u], y - flow[..., v], cv2.INTER_LANCZOS4)
        assert error(warped, truth[2], np.pad(np.ones((80, 112), bool), 8)) < 0.02


def subject(speed, frames, radius):
    """A textured disc that moves over a still set, and its centres."""
    centres = [(40 + speed * time, 48) for time in range(frames)]
    skin = film(texture((96, 260), 1), [(100 - speed * time, 0) for time in range(frames)])
    return np.where(discs(centres, radius)[..., None], skin, pan(frames, (0, 0))), centres


def test_a_marker_on_a_moving_face_moves_with_the_face():
    truth, centres = subject(4, 9, 30)
    on_face, on_set = discs(centres, 5), discs([(112, 10)] * 9, 4)
    plate = with_object(truth, on_face | on_set)
    flow = flow_pass(plate, on_face | on_set, 4)
    assert np.abs(flow[on_face[4]] - [4, 0, -4, 0]).max() < 0.3
    assert np.abs(flow[on_set[4]]).max() < 0.3
    result = inpaint(plate, on_face | on_set)
    assert error(result[2], np.roll(result[6], -16, 1), on_face[2]) < 0.06


def test_a_marker_on_a_green_screen_gets_no_foreign_texture():
    truth, centres = subject(3, 9, 22)
    green = np.float32([0.05, 0.5, 0.08])
    truth = with_grain(np.where(discs(centres, 22)[..., None], truth, green), 0.004)
    markers = discs([(100, 40)] * 9, 5) | discs([(30, 12)] * 9, 5)
    result = inpaint(with_object(truth, markers), markers)
    assert np.abs(result[markers] - green).max() < 0.03


def test_inertia_carries_a_subject_that_passes_wholly_behind_the_matte():
    size, frames = (96, 200), 25
    centres = [(40 + 5 * time, 48) for time in range(frames)]
    skin = film(texture((96, 400), 1), [(150 - 5 * time, 0) for time in range(frames)], size)
    truth = np.where(discs(centres, 20, size)[..., None], skin, pan(frames, (0, 0), size))
    mattes = np.zeros((frames, *size), bool)
    mattes[:, 16:80, 74:126] = True
    core = discs(centres, 10, size)[12]
    assert np.abs(flow_pass(with_object(truth, mattes), mattes, 12)[core][:, 0] - 5).max() < 0.5
    assert error(inpaint(with_object(truth, mattes), mattes)[12], truth[12], core) < 0.25


def test_a_near_layer_keeps_its_own_motion():
    frames, size = 15, (120, 200)
    near = film(texture((120, 400), 1), [(6 * time, 0) for time in range(frames)], size)
    columns = np.arange(size[1]) + 6 * np.arange(frames)[:, None, None]
    in_front = np.broadcast_to(np.abs(columns - 142) < 20, (frames, *size))
    truth = np.where(in_front[..., None], near, pan(frames, (2, 0), size))
    mattes = np.zeros((frames, *size), bool)
    mattes[:, 45:75, 85:115] = True
    plate, core = with_object(truth, mattes), mattes[7] & (np.abs(columns[7] - 142) < 12)
    assert error(inpaint(plate, mattes)[7], truth[7], core) < 0.05
    assert error(inpaint(plate, mattes, Settings(motion="planar"))[7], truth[7], core) > 0.2


@pytest.mark.parametrize(("motion", "speed"), [("locked", 0), ("planar", 2), ("dense", 2), ("auto", 2)])
def test_motion_models(motion, speed):
    flow = flow_pass(pan(3), crossing(3), 1, Settings(motion=motion))
    assert np.abs(flow[8:-8, 8:-8] - [-speed, 0, speed, 0]).max() < 0.15


def test_the_artists_vectors_are_used_but_not_under_the_matte():
    truth, mattes = pan(5, (3, 0)), crossing(5)
    vectors = np.where(mattes[..., None], np.float32([16, 0, -16, 0]), np.float32([-3, 0, 3, 0]))
    plate = with_object(truth, mattes)
    assert error(inpaint(plate, mattes, vectors=vectors), truth, mattes) < 0.01
    assert error(inpaint(plate, mattes, vectors=vectors * 0), truth, mattes) > 0.1


def test_nothing_is_taken_from_across_a_cut():
    truth = np.concatenate([pan(5, (0, 0)), pan(5, (0, 0), seed=1)])
    mattes = np.concatenate([discs([(40, 48)] * 5), discs([(90, 48)] * 5)])
    engine = remover(with_object(truth, mattes), mattes)
    for frame, own_side in ((4, range(5)), (5, range(5, 10))):
        assert set() < set(engine.fill(frame).source[:, 2]) <= set(own_side)


def test_what_no_frame_shows_sticks_to_the_set():
    truth, mattes = pan(20, (2, 0)), discs([(90 - 2 * time, 48) for time in range(20)])
    result = inpaint(with_object(truth, mattes), mattes)
    assert error(result[2], np.roll(result[18], 32, 1), mattes[2]) < 0.03
    assert np.diff(result[9])[mattes[9]].std() > 0.6 * np.diff(truth[9])[mattes[9]].std()


def test_pixels_are_found_at_the_far_end_of_a_long_shot():
    size = (48, 64)
    truth, mattes = pan(100, (0, 0), size), discs([(20, 24)] * 97 + [(50, 24)] * 3, 7, size)
    fill = remover(with_object(truth, mattes), mattes).fill(1)
    assert fill.synthesis.max() == 0
    assert np.abs(fill.pixels - truth[1][fill.rows, fill.columns]).max() < 0.01


@pytest.mark.parametrize("width", [50, 24])
def test_a_fence_that_passes_behind_the_matte_keeps_its_edges(width):
    size, count = (120, 240), 24
    far, near = pan(count, (4, 0), size), pan(count, (8, 0), size, seed=1) * 3
    posts = (np.arange(size[1]) + 8 * np.arange(count)[:, None]) % 120 < 30
    truth, mattes = np.where(posts[:, None, :, None], near, far), np.zeros((count, *size), bool)
    mattes[:, 30:90, 95 : 95 + width] = True
    solid, dense = (inpaint(with_object(truth, mattes), mattes, Settings(motion=each)) for each in ("auto", "dense"))
    assert error(solid, truth, mattes) < min(0.2, 0.75 * error(dense, truth, mattes))
