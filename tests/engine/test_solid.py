"""Solid sets: their cameras, their depth, and the fill from them."""

import numpy as np
import pytest
from scenes import error, pan, with_object
from solid_scenes import FRAMES, SIZE, solid_set, walker

from cleanplate.engine import Remover, Settings, Shot
from cleanplate.engine.arrays import ArrayClip
from cleanplate.engine.geometry.bundle import adjust
from cleanplate.engine.geometry.depth import Depth
from cleanplate.engine.geometry.rig import Rig
from cleanplate.engine.geometry.visibility import obstructed

MIDDLE = 8


def remover(truth, **settings):
    mattes = walker()
    shot = Shot(range(FRAMES), SIZE, ArrayClip(with_object(truth, mattes)), ArrayClip(mattes))
    return Remover(shot, Settings(grow=0, **settings))


def rig_of(truth):
    engine = remover(truth)
    return Rig(engine.filler.frames, engine.motion)


def fill_error(truth, frames=(4, 8, 12), **settings):
    result = truth.copy()
    remover(truth, **settings).run(frames, lambda fill: fill.paste(result[fill.frame]))
    return np.mean([error(result[frame], truth[frame], walker()[frame]) for frame in frames])


@pytest.mark.parametrize("move", [(0.02, 0, 0), (0, 0, 0.02)], ids=["across", "forwards"])
def test_the_bundle_fits_a_zoom_and_a_bend_and_leaves_out_a_walker(move):
    random, time = np.random.default_rng(0), np.arange(-8, 9)[:, None, None]
    origin = random.uniform(-0.4, 0.4, (300, 2))
    world = np.column_stack([origin, np.ones(300)]) * random.uniform(2, 9, (300, 1)) - time * np.array(move) * 3
    ideal = world[..., :2] / world[..., 2:] * 1.01**time + time * [0.006, 0.003]
    ideal[:, :40] += np.sin(time / 3) * [0.01, 0.03]
    filmed = ideal.copy()
    for _ in range(30):
        filmed = ideal / (1 + 0.3 * np.square(filmed).sum(2, keepdims=True))
    bundle = adjust(filmed[8], filmed + random.normal(0, 1e-4, filmed.shape), np.full(17, 2e-4), solve_bend=True)
    assert bundle.bend == pytest.approx(0.3, abs=0.03)
    assert np.median(bundle.errors[:, 40:]) < 2e-4 and np.median(bundle.errors[:, :40]) > 3e-3


@pytest.mark.parametrize("step", [(0.1, 0, 0), (-0.1, 0.03, 0)])
def test_near_things_come_out_nearer(step):
    truth, depths = solid_set(step)
    nearness, depth = rig_of(truth).nearness(MIDDLE, MIDDLE)[..., 0], depths[MIDDLE, ::2, ::2]
    typical = [np.nanmedian(nearness[depth == each]) for each in (12, 8, 6, 4.5)]
    assert np.diff(typical).min() > 0.5


def test_a_flat_set_gets_no_cameras():
    assert rig_of(pan(FRAMES, (3, 1), SIZE)).cameras(MIDDLE) is None


@pytest.mark.parametrize("bend", [0, 0.3])
def test_depth_fills_a_solid_set_better_than_motion_does(bend):
    truth = solid_set(bend=bend)[0]
    assert fill_error(truth) < 0.8 * fill_error(truth, motion="dense")


@pytest.mark.parametrize("limit", [0, 3, 16])
def test_a_limited_search_keeps_to_its_frames(limit):
    fill = remover(solid_set()[0], search_before=limit, search_after=4).fill(MIDDLE + 3)
    taken = fill.source[fill.synthesis == 0, 2]
    assert MIDDLE + 3 - limit <= taken.min() and taken.max() <= MIDDLE + 7


def test_a_frame_is_the_same_alone_as_in_a_run():
    truth, fills = solid_set()[0], {}
    remover(truth).run(range(2, 7), lambda fill: fills.update({fill.frame: fill}))
    assert np.array_equal(remover(truth).fill(5).pixels, fills[5].pixels)


def test_a_solved_surface_covers_what_lands_behind_it_where_the_frames_own_depth_is_unknown():
    unknown, near = np.full((20, 20, 2), np.nan, np.float32), np.float32([[10, 10, 3]])
    landed = np.float32([[10, 10, 1], [10, 10, 3], [30, 10, 1]])
    assert obstructed(landed, near, unknown)[0].tolist() == [True, False, False]


def test_what_stands_in_front_of_a_slanted_surface_is_told_from_that_surface():
    planes, marked = np.tile(np.float32([0, 0.1, 0]), (20, 20, 1)), np.zeros((20, 20), bool)
    planes[:, :6, 2], marked[8:12, 6:9] = 2, True
    assert np.array_equal(Depth(planes, None, None).in_front_of(marked), planes[..., 2] == 2)


def test_a_strip_of_wall_between_two_cards_is_invented_from_the_wall():
    truth, depths = solid_set()
    truth = truth * np.where(depths[..., None] == 12, np.float32([0.3, 0.3, 1]), np.float32([1, 0.3, 0.3]))
    mattes = np.zeros(depths.shape, bool)
    for time, matte in enumerate(mattes):  # it keeps to the wall, just beside a card
        matte[50:110, 108 - round(1.5 * (time - MIDDLE)) :][:, :45] = True
    shot = Shot(range(FRAMES), SIZE, ArrayClip(with_object(truth, mattes)), ArrayClip(mattes))
    fills = [Remover(shot, Settings(grow=0, motion=motion)).fill(MIDDLE) for motion in ("auto", "dense")]
    on_wall = (fill.pixels[depths[MIDDLE, fill.rows, fill.columns] == 12] for fill in fills)
    red, red_without_depth = ((pixels[:, 0] > pixels[:, 2]).mean() for pixels in on_wall)
    assert fills[0].synthesis.sum() > 500 and red < 0.5 * red_without_depth
