import io

import numpy as np
import pytest
from PIL import Image

from assets_tests.support.files import write
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media import photo


def saved(image, format, **options):
    data = io.BytesIO()
    image.save(data, format, **options)
    return data.getvalue()


def test_a_phone_photo_is_turned_upright_shrunk_and_loses_its_metadata():
    image, exif = Image.new("RGB", (4000, 2000), "blue"), Image.Exif()
    image.paste("red", (0, 0, 2000, 2000))
    exif[0x0112], exif[0x8825] = 6, {1: "N", 2: (52.0, 1.0, 2.0)}
    data = photo.normalize(saved(image, "JPEG", exif=exif, comment="secret den", xmp=b"<secret/>"))
    result = Image.open(io.BytesIO(data))
    assert (result.format, result.mode, result.size) == ("JPEG", "RGB", (768, 1536))
    assert result.getpixel((10, 10)) == pytest.approx((255, 0, 0), abs=3)
    assert not result.getexif() and b"secret" not in data


@pytest.mark.parametrize(
    ("image", "format", "grey"),
    [
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", 255),
        (Image.fromarray(np.full((9, 9), 32768, np.uint16)), "PNG", 128),
        (Image.new("CMYK", (9, 9), (0, 0, 0, 255)), "TIFF", 0),
        (Image.new("L", (9, 9), 70), "WEBP", 70),
    ],
)
def test_other_modes_become_rgb(image, format, grey):
    assert Image.open(io.BytesIO(photo.normalize(saved(image, format)))).getpixel((4, 4)) == pytest.approx(
        (grey,) * 3, abs=3
    )


def test_quality_falls_until_the_photo_fits(monkeypatch):
    noise = saved(Image.fromarray(np.random.RandomState(0).randint(0, 256, (400, 400, 3), np.uint8)), "PNG")
    limit = len(photo.normalize(noise)) // 2
    monkeypatch.setattr(photo, "MAX_BYTES", limit)
    assert len(photo.normalize(noise)) <= limit


def test_a_jpeg_that_is_cut_short_keeps_the_rows_that_it_has():
    whole = saved(Image.effect_noise((200, 200), 50), "JPEG")
    cut = whole[: len(whole) * 3 // 4]
    assert np.array_equal(*(np.asarray(photo.upright(data))[:100] for data in (whole, cut)))
    files = {"whole": whole, "cut": cut, "padded": whole + bytes(100_000)}
    assert [name for name, data in files.items() if photo.is_cut_short(write(f"{name}.jpg", data))] == ["cut"]


def test_a_photo_with_no_pixels_is_refused():
    with pytest.raises(WildlifeError, match="corrupt"):
        photo.normalize(saved(Image.effect_noise((200, 200), 50), "JPEG")[:100])
