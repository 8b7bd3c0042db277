import pytest

from tests.drivers.cameras.bench import catalogue_in


@pytest.fixture
def catalogue(tmp_path):
    with catalogue_in(tmp_path / "state") as catalogue:
        yield catalogue
