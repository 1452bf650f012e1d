import pytest

from tests.support.stations import Subscriber
from trapline import link, live, supervisor


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(link, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(link, "LAST_RETRY_S", 0.05)
    monkeypatch.setattr(supervisor, "FIRST_REOPEN_S", 0.01)
    monkeypatch.setattr(supervisor, "LAST_REOPEN_S", 0.05)
    monkeypatch.setattr(live, "GOODBYE_PATIENCE_S", 0)


@pytest.fixture
def subscriber(mosquitto):
    with Subscriber(mosquitto.url) as listening:
        yield listening


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"
