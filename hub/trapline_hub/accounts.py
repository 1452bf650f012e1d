"""Who may use the console, and who is logged in."""

import hashlib
import re
import secrets
from functools import cache
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, insert, select

from trapline.errors import InputError
from trapline_hub.store.database import upsert
from trapline_hub.store.schema import accounts, sessions
from trapline_hub.terms import Role

MIN_PASSWORD_LENGTH = 10
SESSION_S = 30 * 86400

_NAME = re.compile(r"\w[\w .@-]{0,59}")
_HASHER = PasswordHasher()


class User(NamedTuple):
    name: str
    role: Role


def save(db: Connection, name: str, role: Role, password: str) -> None:
    """Adds or replaces an account, and logs it out everywhere."""
    name = canonical(name)
    if not _NAME.fullmatch(name):
        raise InputError("a name has up to 60 letters, digits, spaces and the signs . @ - _")
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"a password needs at least {MIN_PASSWORD_LENGTH} characters")
    values = {"role": role, "password": _HASHER.hash(password)}
    statement = upsert(db, accounts).values(name=name, **values)
    db.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))
    db.execute(delete(sessions).where(sessions.c.name == name))


def remove(db: Connection, name: str) -> None:
    if not db.execute(delete(accounts).where(accounts.c.name == canonical(name))).rowcount:
        raise InputError(f"there is no account named {name}")


def everyone(db: Connection) -> list[User]:
    rows = db.execute(select(accounts.c.name, accounts.c.role).order_by(accounts.c.name))
    return [User(name, Role(role)) for name, role in rows]


def canonical(name: str) -> str:
    """Phones capitalise the first letter, and add a space after the last."""
    return name.strip().lower()


def is_password(db: Connection, name: str, password: str) -> bool:
    known = select(accounts.c.password).where(accounts.c.name == canonical(name))
    stored = db.scalar(known) if name.isprintable() else None
    try:
        # An unknown name takes as long as a wrong password.
        return _HASHER.verify(stored or _decoy(), password)
    except VerificationError:
        return False


def log_in(db: Connection, name: str, now: float) -> str:
    """Returns the session's token, of which the database keeps only a digest."""
    token = secrets.token_urlsafe(32)
    db.execute(delete(sessions).where(sessions.c.expires_at < now))
    session = {"digest": _digest(token), "name": canonical(name), "expires_at": now + SESSION_S}
    db.execute(insert(sessions), session)
    return token


def log_out(db: Connection, token: str) -> None:
    db.execute(delete(sessions).where(sessions.c.digest == _digest(token)))


def user_of(db: Connection, token: str, now: float) -> User | None:
    query = (
        select(accounts.c.name, accounts.c.role)
        .join(sessions, sessions.c.name == accounts.c.name)
        .where(sessions.c.digest == _digest(token), sessions.c.expires_at > now)
    )
    row = db.execute(query).first()
    return User(row.name, Role(row.role)) if row else None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_hex())
