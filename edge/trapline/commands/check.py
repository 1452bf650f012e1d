"""`trapline check`"""

from pathlib import Path
from typing import Annotated

import typer

from trapline.checks import Checks
from trapline.commands.config_option import DEFAULT_CONFIG, ConfigOption
from trapline.commands.options import JsonOption, print_json
from trapline.config import Config
from trapline.errors import TraplineError


def check(
    config: ConfigOption = DEFAULT_CONFIG,
    picture: Annotated[Path, typer.Option(help="Where to save the camera's view.")] = Path(
        "aim.jpg"
    ),
    wait: Annotated[float, typer.Option(min=0, max=600, help="Seconds to trip each pin.")] = 0,
    test_alert: Annotated[
        bool, typer.Option("--test-alert", help="Send an alert that is marked as a test.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Test each part of a station, and say how to mend it."""
    settings = Config.from_file(config)
    failed = []
    for finding in Checks(settings, picture=picture.absolute(), wait_s=wait, test_alert=test_alert):
        if as_json:
            print_json(finding._asdict())
        else:
            print(f"{finding.result:8} {finding.part:17} {finding.detail}", flush=True)
        if finding.result == "failed":
            failed.append(finding.part)
    if failed:
        raise TraplineError(f"not ready for the field: mend the {', '.join(failed)}")
