"""A list that is missing or inconsistent gives the file, the line and what was expected."""

import pytest

from imagenet_ilsvrc_tfds import DatasetError
from tests.support import (
    BLACKLIST,
    TABLE,
    TRAIN_LIST,
    TRUTH,
    VAL_LIST,
    build,
    edit,
    files,
    write,
)


@pytest.mark.parametrize(
    ("file", "second_line", "message"),
    [
        (TRAIN_LIST, "n90000009/n90000009_1 2", "n90000009 is not in the class table"),
        (TRAIN_LIST, "n90000003/n90000003_1 2", "n90000003_1.JPEG occurs twice"),
        (TRAIN_LIST, "n90000001/n90000003_2 2", "expected n90000003_2 to start with n90000001"),
        (TRAIN_LIST, "../../etc/passwd 2", "found '../../etc/passwd 2', expected `n01440764/"),
        (VAL_LIST, "ILSVRC2012_val_00000001 2", "ILSVRC2012_val_00000001.JPEG occurs twice"),
        (VAL_LIST, "2", "found '2', expected `ILSVRC2012_val_"),
        (TABLE, "n90000001 9 green_square", "id 9 is out of range, expected 1 to 4"),
        (TABLE, "n90000001 1 green_square", "id 1 occurs twice"),
        (TABLE, "n90000003 2 green_square", "n90000003 occurs twice"),
        (TABLE, "green_square 2", "found 'green_square 2', expected `n02119789 1 kit_fox`"),
        (TRUTH, "0", "id 0 is out of range, expected 1 to 4"),
        (TRUTH, "5", "id 5 is out of range, expected 1 to 4"),
        (TRUTH, "four", "found 'four', expected one class id"),
        (TRUTH, "", "blank, expected one class id per image"),
        (TRUTH, "\n4", "blank, expected one class id per image"),
        (BLACKLIST, "0", "0 is out of range"),
    ],
)
def test_a_bad_line_is_named(source, data_dir, file, second_line, message):
    lines = (source / file).read_text().splitlines()
    write(source / file, "\n".join([lines[0], second_line, *lines[2:]]))
    with pytest.raises(DatasetError) as caught:
        build(source, data_dir)
    assert f"{source / file}, line 2: {message}" in str(caught.value)
    assert not files(data_dir)


def test_a_short_ground_truth_labels_nothing_by_guess(source, data_dir):
    edit(source / TRUTH, lambda text: text[:-2])
    with pytest.raises(DatasetError, match="the ground truth has no line 10"):
        build(source, data_dir)


def test_a_missing_ground_truth_is_an_error(source, data_dir):
    (source / TRUTH).unlink()
    with pytest.raises(DatasetError, match="Restore the devkit's ground truth"):
        build(source, data_dir)


def test_a_list_that_is_not_utf8_says_so(source, data_dir):
    write(source / VAL_LIST, (source / VAL_LIST).read_text().encode("utf-16"))
    with pytest.raises(DatasetError, match=r"val\.txt: not UTF-8"):
        build(source, data_dir)


def test_two_devkits_may_not_disagree(source, data_dir):
    swapped = (source / TABLE).read_text().replace(" 1 ", " 0 ").replace(" 2 ", " 1 ")
    write(source / "old_devkit/data/map_clsloc.txt", swapped.replace(" 0 ", " 2 "))
    with pytest.raises(DatasetError, match="disagree"):
        build(source, data_dir)
