"""The report, in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from imagenet_ilsvrc_tfds import DatasetError, find_duplicates, write_report
from imagenet_ilsvrc_tfds.published import report_samples
from tests.support import DEVKIT_ORDER, build, build_boxes, build_folders, by_name, plain, write
from tests.support.scenes import altered, scene

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a dataset's report, and checks that it stands alone and fits the window."""

    def open_report(dataset, width=1280, **options):
        path, requests = tmp_path / "report.html", []
        write_report(dataset, path, **options)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("script").count() == 0
        return page

    return open_report


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_shows_the_dataset(show, built, width):
    page = show(built, width)
    assert page.locator("img").count() == 32 + 8 + 8
    text = page.inner_text("body")
    for part in ("red triangle", f"{built.info.metadata['rgb_mean']['G']:.2f}", "CMYK", "devkit"):
        assert part in text

    figure = page.locator("figure:has(.box)").first
    image, box = (figure.locator(part).bounding_box() for part in ("img", ".box"))
    top, left = (box["y"] - image["y"]) / image["height"], (box["x"] - image["x"]) / image["width"]
    drawn = top, left, top + box["height"] / image["height"], left + box["width"] / image["width"]
    assert drawn == pytest.approx(
        by_name(built)[figure.locator("figcaption span").first.inner_text()]["bboxes"], abs=0.01
    )


def test_class_and_file_names_stay_text(show, tmp_path, data_dir):
    write(tmp_path / 'source/<script>/"><img src=x>.jpg', plain("red"))
    page = show(build_folders(tmp_path / "source", data_dir, test_fraction=0))
    assert page.inner_text("nav a") == "<script>"
    assert '"><img src=x>.jpg' in page.inner_text("figcaption")


def test_box_labels_stay_text(show, tmp_path, data_dir):
    label = '"><script>alert(1)</script>'
    write(tmp_path / "source/a.jpg", plain("red"))
    write(tmp_path / "source/a.json", {"shapes": [{"label": label, "points": [[1, 1], [9, 9]]}]})
    assert show(build_boxes(tmp_path / "source", data_dir)).text_content(".box span") == label


def test_many_classes_are_plotted_as_a_profile(show, tmp_path, data_dir):
    for number in range(90):
        write(tmp_path / f"source/class{number % 60}/{number}.jpg", plain("red"))
    page = show(build_folders(tmp_path / "source", data_dir, test_fraction=0))
    heights = page.eval_on_selector_all("rect", "bars => bars.map(b => b.height.baseVal.value)")
    assert [2 * height / heights[0] for height in heights] == [2] * 30 + [1] * 30


def test_image_sizes_are_plotted_against_their_axes(show, tmp_path, data_dir):
    for number, size in enumerate([(100, 20), (40, 50)]):
        write(tmp_path / f"source/class{number}/a.jpg", plain("red", size))
    chart = show(build_folders(tmp_path / "source", data_dir, test_fraction=0)).locator("#sizes")
    assert "width in pixels" in chart.text_content() and "height in pixels" in chart.text_content()

    def centre(shape):
        box = shape.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    wide, tall = map(centre, chart.locator("circle").all())
    assert wide[0] == pytest.approx(centre(chart.get_by_text("100", exact=True))[0], abs=3)
    assert tall[1] == pytest.approx(centre(chart.get_by_text("50", exact=True))[1], abs=3)


def shown(page):
    """The names of the images under each class's label."""
    return {
        section.get_attribute("id").removeprefix("class-"): sorted(
            section.locator("figcaption span:first-child").all_inner_texts()
        )
        for section in page.locator(".classes section").all()
    }


def test_a_small_dataset_is_shown_whole_by_class_and_a_class_can_be_found(show, built):
    page, stored = show(built, 360), by_name(built)
    assert shown(page) == {
        str(label): sorted(name for name, e in stored.items() if e["label"] == [label])
        for label in range(4)
    }
    page.get_by_role("link", name="yellow hexagon").click()
    heading = page.locator(":target h3")
    assert DEVKIT_ORDER[3] in heading.inner_text()
    assert 0 <= heading.bounding_box()["y"] < 100


@pytest.fixture
def uneven(tmp_path):
    for name, count in {"common": 30, "rare": 1, "usual": 10}.items():
        for number in range(count):
            write(tmp_path / f"source/{name}/{number}.jpg", plain((8 * number, count, 0)))
    return tmp_path / "source"


def test_each_class_gets_its_share_or_only_those_named(show, uneven, data_dir):
    dataset = build_folders(uneven, data_dir, test_fraction=0)
    assert list(map(len, shown(show(dataset, samples=9)).values())) == [4, 1, 4]
    assert list(map(len, shown(show(dataset, classes=["Usual"])).values())) == [10]
    assert shown(show(dataset, samples=0)) == {}
    with pytest.raises(DatasetError, match="The nearest are: usual"):
        show(dataset, classes=["usuel"])


def test_augmented_copies_make_way_for_every_original(show, uneven, data_dir, monkeypatch):
    monkeypatch.setattr(report_samples, "WHOLE_UP_TO", 50)
    dataset = build_folders(uneven, data_dir, test_fraction=0, copies=3, rotation_range=9)
    names = [name for some in shown(show(dataset)).values() for name in some]
    assert sorted(names) == sorted(name for name in by_name(dataset) if "#" not in name)


def test_unlabelled_images_are_under_no_class(show, source, data_dir):
    name = "ILSVRC2012_test_00000001.JPEG"
    write(source / "ILSVRC/Data/CLS-LOC/test" / name, plain("red"))
    page = show(build(source, data_dir, unlabelled_test=True))
    assert shown(page)["None"] == [name]
    assert page.locator("img").count() == 49


@pytest.fixture
def twins(tmp_path):
    """Two datasets, with a mirrored copy between them and a twin within the first."""
    write(tmp_path / "one/cat/<i>.jpg", scene(1))
    write(tmp_path / "one/cat/b.jpg", scene(2))
    write(tmp_path / "one/dog/b.jpg", scene(2))
    write(tmp_path / "two/cat/copy.jpg", altered(scene(1), (80, 60), mirror=True))
    write(tmp_path / "two/dog/other.jpg", scene(3))
    return [
        build_folders(tmp_path / n, tmp_path / f"{n}-data", test_fraction=0) for n in ("one", "two")
    ]


@pytest.mark.parametrize("width", [1280, 360])
def test_near_copies_stand_side_by_side(show, twins, width):
    found = find_duplicates(*twins, near=True)
    mirrored, same = show(twins[0], width, duplicates=found).locator("#twins section").all()
    left, right = (image.bounding_box() for image in mirrored.locator("img").all())
    assert left["y"] == pytest.approx(right["y"], abs=1) and left["x"] < right["x"]
    assert re.search(
        r"(?s)cat/<i>\.jpg.*copy\.jpg.*80.60.*distance \d+, mirrored", mirrored.inner_text()
    )
    assert "different labels" in same.inner_text() and "distance 0" in same.inner_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_commands_output_is_taken_however_a_shell_saves_it(cli, twins, tmp_path, encoding):
    printed = cli("duplicates", twins[0].data_dir, "--json").out
    listed, page = write(tmp_path / "twins.json", printed.encode(encoding)), tmp_path / "page.html"
    cli("report", twins[0].data_dir, "--duplicates", listed, "-o", page)
    assert "Groups of duplicates: 1." in page.read_text()


def test_the_duplicates_of_something_else_are_refused(twins, built, tmp_path):
    found, page = find_duplicates(twins[0]), tmp_path / "page.html"
    with pytest.raises(DatasetError, match="is of class_folders/mine, not imagenet_ilsvrc"):
        write_report(built, page, duplicates=found)
    with pytest.raises(DatasetError, match="another build"):
        write_report(twins[1], page, duplicates=found)
    with pytest.raises(DatasetError, match=r"leaks\.txt is no list of duplicates"):
        write_report(twins[0], page, duplicates=write(tmp_path / "leaks.txt", "cat/b.jpg\n"))
    assert not page.exists()
