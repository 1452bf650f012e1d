import getpass
import sys
from typing import Annotated

import typer

from trapline.errors import InputError
from trapline_hub import accounts
from trapline_hub.commands.options import DatabaseOption, DataOption
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import Database
from trapline_hub.terms import Role


def account(
    data: DataOption,
    name: Annotated[str | None, typer.Argument(help="Without it, list the accounts.")] = None,
    role: Annotated[
        Role | None,
        typer.Option(help="A viewer only looks. Default: the present role, else reviewer."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the account.")] = False,
    database: DatabaseOption = None,
) -> None:
    """Add an account to the console, or give it a new password, from a prompt or a pipe."""
    if remove and not name:
        raise InputError("say which account to remove")
    password = _ask() if name and not remove else None
    url = HubSettings.load(data, database=database).database
    with Database(data, url, create=password is not None) as store, store.writing() as db:
        if name and password is not None:
            present = dict(accounts.everyone(db)).get(accounts.canonical(name), Role.REVIEWER)
            accounts.save(db, name, role or present, password)
        elif name:
            accounts.remove(db, name)
        for user in accounts.everyone(db):
            print(f"{user.name}\t{user.role}")


def _ask() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass()
    if getpass.getpass("Again: ") != password:
        raise InputError("the two passwords differ")
    return password
