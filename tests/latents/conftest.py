import pytest

from tests.latents import pooling
from tests.support import encode, noise, write


@pytest.fixture
def vae(tmp_path, monkeypatch):
    pooling.install(monkeypatch.setattr)
    return pooling.save(tmp_path / "vae")


@pytest.fixture
def photos(tmp_path):
    """Three classes of seven images, of which some are smaller than a crop."""
    for number in range(21):
        picture = noise(20 + 9 * number, 150 - 5 * number, number)
        write(tmp_path / f"photos/{'cab'[number % 3]}/{number}.jpg", encode(picture))
    return tmp_path / "photos"
