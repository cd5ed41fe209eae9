import json

import cv2
import numpy as np
import pytest
from PIL import Image

from vedette.devices.iris import IrisCode, compare, distances, encode, find_eye, read_image
from vedette.devices.iris.codes import METHODS
from vedette.devices.iris.images import read_frames
from vedette.devices.iris.synthetic import Capture, Person


def picture(person, capture=0, **settings):
    return Capture(Person(person), capture, **settings).image()


def saved(folder, **images):
    for name, image in images.items():
        cv2.imwrite(str(folder / f"{name}.png"), image)
    return [folder / f"{name}.png" for name in images]


@pytest.mark.parametrize("person", range(5))
def test_finds_both_edges_for_each_camera(person):
    capture = Capture(Person(person), 0)
    eye = find_eye(capture.image())
    assert eye.pupil == pytest.approx(capture.pupil(), abs=2.5)
    assert eye.iris == pytest.approx(capture.iris, abs=0.1 * capture.iris.radius)
    assert eye.problem is None


@pytest.mark.parametrize("code", ["gabor", "512"])
def test_only_the_same_eye_matches(tmp_path, code):
    pairs = compare(saved(tmp_path, a=picture(4), b=picture(4, 1), c=picture(9)), code)
    assert pairs["match"].to_list() == [True, False, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.resize(image, None, fx=6, fy=6),
        lambda image: cv2.resize(image, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
        lambda image: image // 4 + 90,
        lambda image: np.pad(image, ((200, 300), (600, 250)), constant_values=140),
        lambda image: cv2.warpAffine(image, cv2.getRotationMatrix2D((160, 120), 12, 1), (320, 240), borderValue=130),
        lambda image: cv2.warpAffine(image, np.array([[0.9, 0.08, 0], [0.08, 0.95, 0]]), (320, 240), borderValue=130),
    ],
    ids=["large", "small", "faint", "wide frame", "turned", "oblique"],
)
def test_size_contrast_framing_and_rotation_do_not_matter(change):
    assert distances(encode(find_eye(change(picture(4, 1)))), encode(find_eye(picture(4))))[0] < 0.25


def test_a_sliver_of_iris_cannot_match():
    code = encode(find_eye(picture(4)))
    sliver = IrisCode(code.bits, np.where(np.arange(len(code.mask)) < 4, code.mask, 0))
    assert distances(sliver, code)[0] > METHODS["gabor"].threshold


def test_a_poor_picture_is_try_again_even_beside_itself(tmp_path):
    blurred = cv2.GaussianBlur(picture(4), (0, 0), 5)
    paths = saved(tmp_path, a=picture(4), b=blurred, c=blurred, d=picture(4, cover=0.5), e=picture(4) * 0)
    pairs = compare(paths)
    assert not pairs["match"].any()
    assert pairs["problem"].str.contains("try again").all()


def test_bad_images_are_refused_with_the_cause(cli, tmp_path):
    good, blank, dot = saved(tmp_path, good=picture(4), blank=picture(4) * 0, dot=picture(4)[:1, :1])
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:5000])
    (tmp_path / "text.png").write_text("hello")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    causes = {blank: "no eye", dot: "no eye", "cut.png": "damaged", "text.png": "not an image", "huge.png": "limit"}
    for name, cause in causes.items():
        run = cli("iris", "compare", good, tmp_path / name, "--format", "jsonl")
        assert (run.code, json.loads(run.out)["match"]) == (2, False)
        assert cause in run.err


def test_a_bad_image_costs_only_its_own_pairs(tmp_path):
    good, again, blank = saved(tmp_path, good=picture(4), again=picture(4, 1), blank=picture(4) * 0)
    assert compare([good, again, blank])["match"].to_list() == [True, False, False]
    assert compare([blank, blank, tmp_path / "gone.png"])["distance"].to_list() == [None] * 3


def test_finds_the_real_eyes(shared):
    eye = find_eye(read_image(shared / "iris" / "open-iris-sample.png"))
    assert (*eye.pupil, *eye.iris) == pytest.approx((328, 234, 62, 324, 234, 120), abs=6)
    _, frame = next(read_frames(shared / "iris" / "deepvog-eye.mp4", 1))
    eye = find_eye(frame)
    assert (eye.pupil.radius, eye.iris.radius) == pytest.approx((46, 113), abs=6)
