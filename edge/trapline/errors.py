"""Faults that a user can mend. The command line prints each as one line, without a traceback."""


class TraplineError(Exception):
    """The message names the cause and, where there is one, the remedy."""


class ConfigError(TraplineError):
    """A configuration, a watch list or an option cannot be used."""


class InputError(TraplineError):
    """A picture, a recording, a table or a data set cannot be read."""


class ModelError(TraplineError):
    """A model file or a backbone's weights are missing, damaged or foreign."""


class SensorError(TraplineError):
    """A camera, a hydrophone or a pin does not work."""


class BrokerError(TraplineError):
    """The broker cannot be reached, or refuses us."""


class StoreError(TraplineError):
    """A journal or the hub's database cannot be used."""
