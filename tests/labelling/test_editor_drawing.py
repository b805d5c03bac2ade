import numpy as np
import pytest

from streamvos.core.images import ArrayPicture
from streamvos.labelling.click_window import WHOLE_PICTURE, ClickWindow
from streamvos.labelling.drawing import paint_stroke


@pytest.mark.parametrize("width_px", [1, 3, 9, 41])
@pytest.mark.parametrize(("x", "y"), [(30, 20), (0, 39), (-3, 5), (70, -30)])
def test_a_dab_is_a_disc_of_its_width_also_across_the_border(x, y, width_px):
    rows, columns = np.indices((40, 60))
    painted = paint_stroke(np.zeros((40, 60), np.uint8), [((x + 0.5) / 60, (y + 0.5) / 40)], width_px, 2)
    assert np.array_equal(painted, 2 * (np.hypot(columns - x, rows - y) < width_px / 2))


class SameColour:
    def outline(self, picture, clicks, size):
        ((x, y, _),) = clicks
        red = picture.rgb(size)[..., 0]
        return red == red[int(y * size[1]), int(x * size[0])]


def test_a_click_in_a_zoomed_view_is_segmented_in_a_crop_that_is_kept_while_it_will_do():
    pixels = np.zeros((1080, 1920, 3), np.uint8)
    pixels[900:945, 1800:1845] = pixels[:45, :45] = 255
    whole = ClickWindow(ArrayPicture(pixels))
    window = whole.for_view((0.9, 0.8, 1, 0.9))
    assert max(window.picture.size) < 400
    mask = window.outline(SameColour(), [(1800.5 / 1920, 944.5 / 1080, True)], (1920, 1080))
    assert mask.sum() == mask[900:945, 1800:1845].sum() == 45 * 45
    assert window.for_view((0.89, 0.81, 0.99, 0.91)) is window
    assert window.for_view((0.5, 0.8, 0.6, 0.9)) is not window
    assert window.for_view(WHOLE_PICTURE).picture is whole.picture
