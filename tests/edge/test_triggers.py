import pytest
from gpiozero.pins.mock import MockFactory

from trapline.errors import SensorError
from trapline.triggers import STUCK_AFTER_S, PinSettings, Trigger


@pytest.fixture
def pins():
    return MockFactory()


@pytest.fixture
def trigger(pins):
    trigger = Trigger([PinSettings(pin=17), PinSettings(pin=27, kind="beam")], factory=pins)
    trigger.open()
    yield trigger
    trigger.close()


def test_a_beam_broken_between_two_polls_counts_once(trigger, pins):
    assert not trigger.poll(0)
    pins.pin(27).drive_low()
    pins.pin(27).drive_high()
    assert [trigger.poll(1), trigger.poll(2)] == [True, False]


def test_a_pir_counts_while_it_holds_and_is_a_fault_once_stuck(trigger, pins):
    pins.pin(17).drive_high()
    assert trigger.poll(0) and trigger.poll(300) and trigger.fault is None
    assert not trigger.poll(STUCK_AFTER_S + 1)
    assert trigger.fault == "the pir trigger on GPIO 17 is stuck"
    pins.pin(27).drive_low()
    assert trigger.poll(STUCK_AFTER_S + 2)
    pins.pin(17).drive_low()
    assert trigger.fault is None


def test_a_pin_that_is_taken_is_named(trigger, pins):
    with pytest.raises(SensorError, match="GPIO 17"):
        Trigger([PinSettings(pin=17)], factory=pins).open()
