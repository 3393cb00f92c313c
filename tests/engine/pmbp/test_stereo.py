import numpy as np
import pytest
from pmbp_scenes import sampled, texture

from cleanplate.engine.pmbp import stereo
from cleanplate.engine.pmbp.planes import disparities
from cleanplate.engine.pmbp.stereo import solve_stereo

Y, X = np.indices((48, 96))


@pytest.mark.parametrize("gain", [1, 0.01, 40])
def test_a_slanted_plane_is_found_at_any_exposure(gain):
    right, truth = gain * texture(48, 96), 3 + 0.1 * X + 0.15 * Y
    solved = solve_stereo(sampled(right, -truth), right, 24)
    assert np.percentile(np.abs(solved.disparity(raw=True) - truth)[:, 16:], 95) < 0.2
    np.testing.assert_allclose(np.median(solved.left[..., :2], axis=(0, 1)), [0.1, 0.15], atol=0.02)
    # The right view's column u is the left's x - d.
    seen_from_right = disparities(solved.right)[:, ::-1]
    assert np.median(np.abs(seen_from_right - (3 + 0.1 * X + 0.15 * Y) / 0.9)) < 0.1


def test_a_large_pair_is_solved_from_a_smaller_one(monkeypatch):
    monkeypatch.setattr(stereo, "SEARCHED_PIXELS", 1500)
    right, truth, steps = texture(47, 95), (3 + 0.1 * X + 0.15 * Y)[:47, :95], []
    solved = solve_stereo(sampled(right, -truth), right, 24, stepped=lambda: steps.append(1))
    assert np.percentile(np.abs(solved.disparity(raw=True) - truth)[:, 16:], 95) < 0.2
    assert len(steps) == stereo.sweeps(47, 95) > stereo.STEPS


def test_what_the_right_view_cannot_see_is_filled_from_the_background():
    wall, card = texture(48, 96) * [1, 0.5, 0.5], texture(48, 96, seed=1) * [0.5, 0.5, 1]
    front = (X >= 50) & (X < 80)
    left = np.where(front[..., None], card, wall)
    right = np.where(np.roll(front, -16, 1)[..., None], np.roll(card, -16, 1), np.roll(wall, -4, 1))
    solved, occluded = solve_stereo(left, right, 20), (X >= 38) & (X < 50)
    wrong, raw_wrong = (np.abs(solved.disparity(raw=raw) - np.where(front, 16, 4)) > 1 for raw in (False, True))
    assert wrong.mean() < 0.02
    assert wrong[occluded].mean() < 0.1 < raw_wrong[occluded].mean()


def test_smoothness_lowers_the_error_on_a_grainy_pair():
    right, grain = texture(48, 96), 0.05 * np.random.default_rng(0).standard_normal((2, 48, 96, 3))
    pair = np.stack([np.roll(right, 6, 1), right]) + grain
    smooth, plain = (solve_stereo(*pair, 16, smoothness=each).disparity(raw=True) for each in (10, 0))
    assert np.abs(smooth - 6)[:, 8:].mean() < 0.7 * np.abs(plain - 6)[:, 8:].mean()


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (5, 7)])
@pytest.mark.parametrize("level", [0, 1])
def test_tiny_and_black_pairs_stay_in_range(shape, level):
    left, right = level * np.random.default_rng(0).random((2, *shape, 3))
    disparity = solve_stereo(left, right, 10).disparity()
    assert (disparity.shape, disparity.dtype) == (shape, np.float32)
    assert ((disparity >= 0) & (disparity <= 10)).all()
