"""The options of every command that talks to a broker."""

from pathlib import Path
from typing import Annotated

import typer

BROKER_HELP = (
    "mqtt://[user@]host[:port], or mqtts:// for TLS. "
    "The password comes from the variable TRAPLINE_BROKER_PASSWORD."
)
BrokerOption = Annotated[str, typer.Option("--broker", metavar="URL", help=BROKER_HELP)]
CaFileOption = Annotated[
    Path | None, typer.Option("--ca-file", help="Trust this authority, not the system's.")
]
CleartextOption = Annotated[
    bool, typer.Option("--allow-cleartext-password", help="Send the password even without TLS.")
]
