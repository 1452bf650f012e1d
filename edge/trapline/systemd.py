"""The service manager's notify socket."""

import os
import socket
from contextlib import suppress


def notify(*lines: str) -> None:
    """Does nothing outside systemd. A manager that does not listen cannot hold us up."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stream, suppress(OSError):
            stream.settimeout(1)
            abstract = "\0" + address[1:] if address.startswith("@") else None
            stream.sendto("\n".join(lines).encode(), abstract or address)
