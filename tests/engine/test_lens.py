"""The fill has the frame's focus, motion blur and fields."""

import cv2
import numpy as np
import pytest
from scenes import discs, error, film, pan, texture, with_grain, with_object

from cleanplate.engine import Remover, Shot, inpaint
from cleanplate.engine.arrays import ArrayClip
from cleanplate.engine.fill.look.interlace import is_combed

SIZE, COUNT = (140, 220), 11
MATTES = discs([(50 + 12 * time, 70) for time in range(COUNT)], 24, SIZE)


def blocks(seed):
    """A wall with hard edges."""
    random, wall = np.random.default_rng(seed), np.full((220, 320, 3), 0.2, np.float32)
    for x, y, width, height in random.integers((-10, -10, 4, 4), (320, 220, 30, 30), (700, 4)).tolist():
        cv2.rectangle(
            wall, (x, y), (x + width, y + height), (random.uniform(0.03, 0.7) * random.uniform(0.8, 1, 3)).tolist(), -1
        )
    return cv2.GaussianBlur(wall, (0, 0), 0.8)


@pytest.mark.parametrize(
    ("kernel", "left"), [(np.outer(*[cv2.getGaussianKernel(13, 2)] * 2), 0.4), (np.eye(7) / 7, 0.7)]
)
def test_a_soft_frame_among_sharp_ones_gets_a_soft_fill_and_gives_none(kernel, left):
    sharp = film(blocks(0), [(10 + 2 * time, 10) for time in range(COUNT)], SIZE)
    truth = sharp.copy()
    truth[5] = cv2.filter2D(sharp[5], -1, kernel)
    result = inpaint(with_object(truth, MATTES), MATTES)
    assert error(result[5], truth[5], MATTES[5]) < left * error(sharp[5], truth[5], MATTES[5])
    assert error(result[[3, 4, 6, 7]], truth[[3, 4, 6, 7]], MATTES[[3, 4, 6, 7]]) < 0.03


@pytest.mark.parametrize("lag", [0.5, -0.5])
def test_an_interlaced_shot_is_filled_field_by_field(lag):
    truth, later = (
        film(blocks(1), [(10 + 4.6 * (time + each), 10 + 3.4 * (time + each)) for time in range(COUNT)], SIZE)
        for each in (0, lag)
    )
    truth[:, 1::2] = later[:, 1::2]
    assert error(inpaint(with_object(truth, MATTES), MATTES), truth, MATTES) < 0.1


@pytest.mark.parametrize("grain", [0, 0.05])
def test_a_progressive_shot_is_not_taken_for_one(grain):
    shot = Shot(range(COUNT), SIZE, ArrayClip(with_grain(pan(COUNT, (3, 2), SIZE), grain)), ArrayClip(MATTES))
    assert not any(is_combed(Remover(shot).filler.frames, frame) for frame in range(0, COUNT, 3))


def test_one_comb_in_the_set_does_not_make_a_frame_interlaced():
    truth = cv2.GaussianBlur(pan(1, size=SIZE)[0], (0, 0), 3)[None]
    rows, columns = np.nonzero(MATTES[5])
    row, column = int(rows.mean()), columns.max() + 16
    truth[0, row - 4 : row + 4 : 2, column : column + 2] = 30
    assert not is_combed(Remover(Shot(range(1), SIZE, ArrayClip(truth), ArrayClip(MATTES[5:6]))).filler.frames, 0)


def test_a_wire_that_runs_off_an_interlaced_frame_is_filled_from_its_rim(monkeypatch):
    monkeypatch.setattr("cleanplate.engine.fill.render.is_combed", lambda *_: True)
    ripples = 1 + 0.5 * np.sin(np.arange(SIZE[1]) / 5 + np.arange(4)[:, None] ** 2)
    truth, wire = texture(SIZE) * np.float32(ripples)[:, None, :, None], np.zeros(SIZE, bool)
    wire[:, 50:56] = True
    assert error(inpaint(with_object(truth, wire), wire), truth, wire) < 0.4


def test_blur_follows_a_focus_that_changes_across_the_hole():
    size, count = (200, 240), 9
    sharp, mattes = (
        film(texture((260, 320)), [(10 + 2 * time, 10) for time in range(count)], size),
        np.zeros((count, *size), bool),
    )
    for time, matte in enumerate(mattes):
        matte[30:170, 30 + 18 * time : 60 + 18 * time] = True
    truth = sharp.copy()
    truth[4, 100:] = cv2.GaussianBlur(sharp[4], (0, 0), 1.6)[100:]
    result = inpaint(with_object(truth, mattes), mattes)[4]
    above, below = (mattes[4] & (abs(np.arange(200) - row) < 20)[:, None] for row in (50, 150))
    mismatch = error(sharp[4], truth[4], below)
    assert error(result, truth[4], below) < 0.5 * mismatch and error(result, truth[4], above) < 0.3 * mismatch


def test_a_sharp_frame_is_filled_from_a_far_sharp_one_before_near_soft_ones():
    count = 17
    sharp, mattes = film(blocks(0), [(10, 10)] * count, SIZE), np.zeros((count, *SIZE), bool)
    mattes[0, 30:70, 30:70] = mattes[1:, 30:70, 100:140] = True
    truth = sharp.copy()
    truth[1:12] = [cv2.GaussianBlur(frame, (0, 0), 2) for frame in sharp[1:12]]
    fill = Remover(Shot(range(count), SIZE, ArrayClip(with_object(truth, mattes)), ArrayClip(mattes))).fill(0)
    assert (fill.source[:, 2] >= 12).mean() > 0.95


@pytest.mark.parametrize("sigma", [2, 3.5])
def test_a_deep_defocus_is_matched_through_grain(sigma):
    sharp = film(blocks(2), [(10 + 2 * time, 10) for time in range(COUNT)], SIZE)
    truth = sharp.copy()
    truth[5] = cv2.GaussianBlur(sharp[5], (0, 0), sigma)
    result = inpaint(with_object(with_grain(truth, 0.01), MATTES), MATTES)
    assert error(result[5], truth[5], MATTES[5]) < 0.35 * error(sharp[5], truth[5], MATTES[5])
