import pytest

from tests.support.models import write_colour_model
from tests.support.mosquitto import Mosquitto
from tests.support.needs import SHARED_DATA, need


@pytest.fixture(scope="session")
def shared_data():
    need(SHARED_DATA.is_dir(), "the field data is not beside the checkout, in ../shared")
    return SHARED_DATA


@pytest.fixture(scope="session")
def colour_model(tmp_path_factory):
    return write_colour_model(tmp_path_factory.mktemp("models") / "colour.tflite")


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker
