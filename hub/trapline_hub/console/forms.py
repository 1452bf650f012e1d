"""What reviewers do. Each form ends on the page that it was sent from."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from trapline_hub.accounts import User
from trapline_hub.console.access import Reviewer, back_to
from trapline_hub.console.office import Office, TheOffice
from trapline_hub.console.pages import Number
from trapline_hub.console.queries import Text
from trapline_hub.notify import notices
from trapline_hub.review import Desk
from trapline_hub.terms import Outcome, Review

Note = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Seen = Annotated[str, StringConstraints(pattern=r"^[0-9]{1,16}:[0-9]{1,16}$")]

router = APIRouter()


class Deed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    back: str = "/"
    note: Note = ""


class Judgement(Deed):
    visit: list[Seen] = Field(max_length=100)
    """Each as <id>:<seq>."""
    choice: Review = Review.RELABELLED
    picked: Text = ""
    name: Text = ""


class Assignment(Deed):
    assignee: Text = ""


class Closure(Deed):
    outcome: Outcome
    seen: int


@contextmanager
def _desk(office: Office, user: User) -> Iterator[Desk]:
    with office.database.writing() as db:
        yield Desk(db, user.name, time.time())


@router.post("/review")
def review(office: TheOffice, user: Reviewer, form: Annotated[Judgement, Form()]) -> Response:
    seen = {int(number): int(seq) for number, seq in (each.split(":") for each in form.visit)}
    with _desk(office, user) as desk:
        desk.review(seen, form.choice, form.picked or form.name, office.names)
    return back_to(form.back)


@router.post("/visits/{number}/erase")
def erase(
    office: TheOffice, user: Reviewer, number: Number, form: Annotated[Deed, Form()]
) -> Response:
    with _desk(office, user) as desk:
        desk.erase(number)
    return back_to(form.back)


@router.post("/cases/{number}/acknowledge")
def acknowledge(
    office: TheOffice, user: Reviewer, number: Number, form: Annotated[Deed, Form()]
) -> Response:
    with _desk(office, user) as desk:
        desk.acknowledge(number, form.note)
    return back_to(form.back)


@router.post("/cases/{number}/assign")
def assign(
    office: TheOffice, user: Reviewer, number: Number, form: Annotated[Assignment, Form()]
) -> Response:
    with _desk(office, user) as desk:
        desk.assign(number, form.assignee)
    return back_to(form.back)


@router.post("/cases/{number}/close")
def close(
    office: TheOffice, user: Reviewer, number: Number, form: Annotated[Closure, Form()]
) -> Response:
    with _desk(office, user) as desk:
        desk.close(number, form.outcome, form.seen, form.note)
    return back_to(form.back)


@router.post("/cases/{number}/reopen")
def reopen(
    office: TheOffice, user: Reviewer, number: Number, form: Annotated[Deed, Form()]
) -> Response:
    with _desk(office, user) as desk:
        desk.reopen(number)
    return back_to(form.back)


@router.post("/stations/{name}/retire")
def retire(
    office: TheOffice, user: Reviewer, name: Text, form: Annotated[Deed, Form()]
) -> Response:
    with _desk(office, user) as desk:
        desk.retire(name)
    return back_to(form.back)


@router.post("/system/test")
def send_test(office: TheOffice, user: Reviewer) -> Response:
    title, body = f"[test] {office.settings.name} can reach you", f"Sent by {user.name}."
    with office.database.writing() as db:
        notices.post(db, notices.Kind.TEST, title, body, "/system", time.time())
    return back_to("/system")
