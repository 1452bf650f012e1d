"""Takes notices to their targets through Apprise, and tries again until they arrive."""

import hashlib
import logging
from collections.abc import Callable

from sqlalchemy import Connection, delete, select, update

from trapline.errors import ConfigError
from trapline_hub import evidence
from trapline_hub.notify.notices import Kind, State
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import AnyRow, Database, Values, insert_new
from trapline_hub.store.schema import deliveries, notices, visits

PICTURE_WAIT_S = 10
"""How long an alert waits for the picture that follows it."""
TRIES_WITH_PICTURE = 2
"""Some servers refuse attachments, and the words matter more."""
FIRST_RETRY_S = 15
LAST_RETRY_S = 900
GIVE_UP_S = 7 * 86400

_TONES = {Kind.ALERT: "warning", Kind.ESCALATION: "failure", Kind.FAULT: "warning"}

log = logging.getLogger(__name__)


class Courier:
    """Serves one target, so that a dead mail server never delays a Telegram message."""

    def __init__(self, database: Database, url: str, console: str, clock: Callable[[], float]):
        # Apprise loads over a hundred services, which a hub without targets can spare itself.
        from apprise import Apprise

        self._database, self._console, self._clock = database, console.rstrip("/"), clock
        logging.getLogger("apprise").propagate = False
        self._apprise = Apprise()
        if not self._apprise.add(url) or len(self._apprise) != 1:
            scheme = url.partition("://")[0][:12] if "://" in url else "?"
            raise ConfigError(f"Apprise does not take the URL {scheme}://... as one target")
        self.service = str(self._apprise[0].service_name)
        self.target = hashlib.sha256(url.encode()).hexdigest()[:16]
        """Stands for the URL in the database, as that holds a secret."""

    def deliver(self) -> None:
        due = (
            select(notices, deliveries.c.attempts, visits.c.evidence)
            .join(deliveries, deliveries.c.notice_id == notices.c.id)
            .outerjoin(visits, visits.c.id == notices.c.visit_id)
            .where(deliveries.c.target == self.target, deliveries.c.due_at <= self._clock())
            .order_by(notices.c.visit_id.is_(None), notices.c.id)
        )
        with self._database.reading() as db:
            waiting = db.execute(due).all()
        for notice in waiting:
            with self._database.reading() as db:
                piece = evidence.of_visits(db, [notice.visit_id])[notice.visit_id].picture
                picture = piece and piece.read(db)
            is_young = self._clock() - notice.time < PICTURE_WAIT_S
            if not picture and notice.evidence == "follows" and is_young:
                continue
            if notice.attempts >= TRIES_WITH_PICTURE:
                picture = None
            self._record(notice, self._send(notice, piece, picture))

    def _send(self, notice: AnyRow, piece: evidence.Piece | None, data: bytes | None) -> str | None:
        """Returns the cause of a failure."""
        from apprise.attachment.memory import AttachMemory

        attachment = None
        if piece and data:
            name = f"sighting.{piece.extension}"
            attachment = AttachMemory(content=data, name=name, mimetype=piece.media_type)
        with self._apprise.notify(
            title=notice.title,
            body=f"{notice.body}\n{self._console}{notice.path}",
            notify_type=_TONES.get(notice.kind, "info"),
            # Told that this is text, Apprise escapes it for services that read HTML or Markdown.
            body_format="text",
            attach=attachment,
            log_level=logging.WARNING,
        ) as result:
            causes = [entry.message for entry in result.logs()]
            return None if result else next(iter(causes), "the service refused it")[:300]

    def _record(self, notice: AnyRow, error: str | None) -> None:
        now = self._clock()
        changes: Values = {"attempts": notice.attempts + 1, "error": error, "due_at": None}
        if error is None:
            changes["sent_at"] = now
        else:
            log.warning("could not notify through %s: %s", self.service, error)
            if now - notice.time < GIVE_UP_S:
                changes["due_at"] = now + min(FIRST_RETRY_S * 2**notice.attempts, LAST_RETRY_S)
        this = (deliveries.c.notice_id == notice.id, deliveries.c.target == self.target)
        with self._database.writing() as db:
            db.execute(update(deliveries).where(*this).values(changes))


class PostOffice:
    def __init__(
        self, database: Database, settings: HubSettings, console: str, clock: Callable[[], float]
    ) -> None:
        if settings.escalate and not settings.notify:
            raise ConfigError("escalate is set, but notify is not: nobody would hear an alert")
        urls = dict.fromkeys((*settings.notify, *settings.escalate))
        by_url = {url: Courier(database, url, console, clock) for url in urls}
        self.couriers = list(by_url.values())
        self._first = [courier for url, courier in by_url.items() if url in settings.notify]

    def address(self, db: Connection, now: float) -> None:
        """Gives each new notice to its targets. Escalations and tests go to all of them."""
        for number, kind in db.execute(
            select(notices.c.id, notices.c.kind).where(notices.c.state == State.NEW)
        ).all():
            couriers = self.couriers if kind in (Kind.ESCALATION, Kind.TEST) else self._first
            for courier in couriers:
                row = {"notice_id": number, "target": courier.target, "service": courier.service}
                insert_new(db, deliveries, [row | {"attempts": 0, "due_at": now}])
            state = State.ADDRESSED if couriers else State.UNCONFIGURED
            db.execute(update(notices).where(notices.c.id == number).values(state=state))

    def readdress(self, db: Connection) -> None:
        """What waited for a target that has left the settings goes to today's targets instead."""
        targets = [courier.target for courier in self.couriers]
        stranded = (deliveries.c.due_at.is_not(None), deliveries.c.target.not_in(targets))
        numbers = select(deliveries.c.notice_id).where(*stranded)
        db.execute(update(notices).where(notices.c.id.in_(numbers)).values(state=State.NEW))
        db.execute(delete(deliveries).where(*stranded))
