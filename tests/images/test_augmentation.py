"""Each parameter's direction and extent, from where marks land on a non-square image."""

import numpy as np
import pytest

from imagenet_ilsvrc_tfds import FoldersConfig

WIDTH, HEIGHT, ARM = 201, 121, 20


def variants(picture, count=150, **options):
    augmentation = FoldersConfig(name="test", copies=2, **options).augmentation()
    return np.array([augmentation.apply(picture, str(seed)) for seed in range(count)])


def marks(**options):
    """Per variant: how far the centre moved, and where a step right and a step down now lead."""
    picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    for channel, (x, y) in enumerate([(100, 60), (100 + ARM, 60), (100, 60 + ARM)]):
        picture[y - 3 : y + 4, x - 3 : x + 4, channel] = 255
    weights = variants(picture, **options)
    xs = (weights.sum(1) * np.arange(WIDTH)[:, None]).sum(1) / weights.sum((1, 2))
    ys = (weights.sum(2) * np.arange(HEIGHT)[:, None]).sum(1) / weights.sum((1, 2))
    centre, right, down = (xs + 1j * ys).T
    return centre - (100 + 60j), (right - centre) / ARM, (down - centre) / ARM


def assert_fills(values, low, high):
    slack = (high - low) * 0.01
    assert low - slack <= values.min() <= low + 5 * slack
    assert high - 5 * slack <= values.max() <= high + slack


def assert_near(values, expected):
    np.testing.assert_allclose(values, expected, atol=0.03)


def test_rotation_turns_about_the_centre():
    moved, right, down = marks(rotation_range=20)
    assert_fills(np.angle(right, deg=True), -20, 20)
    assert_near(moved, 0)
    assert_near(abs(right), 1)
    assert_near(down, right * 1j)


@pytest.mark.parametrize(
    ("options", "axis", "extent"),
    [
        ({"width_shift_range": 0.15}, 1, 0.15 * WIDTH),
        ({"height_shift_range": 0.15}, 1j, 0.15 * HEIGHT),
        ({"width_shift_range": 12}, 1, 12),
        ({"height_shift_range": 12}, 1j, 12),
    ],
)
def test_a_shift_moves_along_its_own_axis(options, axis, extent):
    moved, right, down = marks(**options)
    assert_fills((moved / axis).real, -extent, extent)
    assert_near((moved / axis).imag, 0)
    assert_near([right, down / 1j], 1)


def test_shear_leans_the_vertical_and_keeps_the_horizontal():
    moved, right, down = marks(shear_range=25)
    assert_fills(np.angle(down / 1j, deg=True), -25, 25)
    assert_near(moved, 0)
    assert_near(right, 1)


@pytest.mark.parametrize(("given", "low", "high"), [(0.3, 0.7, 1.3), ([1.2, 2], 1.2, 2)])
def test_zoom_is_drawn_per_axis_and_shrinks_above_one(given, low, high):
    moved, right, down = marks(zoom_range=given)
    assert_fills(1 / right.real, low, high)
    assert_fills(1 / down.imag, low, high)
    assert abs(np.corrcoef(right.real, down.imag)[0, 1]) < 0.3
    assert_near(moved, 0)


@pytest.mark.parametrize(("option", "axis"), [("horizontal_flip", 1), ("vertical_flip", 0)])
def test_a_flip_mirrors_half_of_the_variants(option, axis):
    picture = np.arange(6 * 9 * 3, dtype=np.uint8).reshape(6, 9, 3)
    made = variants(picture, **{option: True})
    same, mirrored = ((made == x).all((1, 2, 3)).sum() for x in (picture, np.flip(picture, axis)))
    assert same + mirrored == 150
    assert 55 < mirrored < 95


def test_channel_shift_adds_one_value_to_all_channels_and_saturates():
    picture = np.full((2, 3, 3), (100, 150, 250), np.uint8)
    red, green, blue = variants(picture, channel_shift_range=40)[:, 0, 0].T.astype(int)
    assert_fills(red - 100, -40, 40)
    assert (green == red + 50).all()
    assert (blue == np.minimum(red + 150, 255)).all()


@pytest.mark.parametrize(
    ("mode", "padding"),
    [
        ("nearest", {"mode": "edge"}),
        ("constant", {"mode": "constant", "constant_values": 7}),
        ("reflect", {"mode": "symmetric"}),
        ("wrap", {"mode": "wrap"}),
    ],
)
def test_fill_mode_says_what_lies_beyond_the_edges(mode, padding):
    picture = np.arange(50, 50 + 5 * 9 * 3, dtype=np.uint8).reshape(5, 9, 3)
    (variant,) = variants(picture, 1, zoom_range=[3, 3], fill_mode=mode, cval=7)
    expected = np.pad(picture, [(4, 4), (8, 8), (0, 0)], **padding)[::3, ::3]
    np.testing.assert_array_equal(variant, expected)
