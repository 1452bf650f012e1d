"""Lets a command that serves end cleanly."""

import signal
import threading


def stop_signal() -> threading.Event:
    """Set by Ctrl-C and by systemd's stop."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # A handler runs in the main thread, which may be holding the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
