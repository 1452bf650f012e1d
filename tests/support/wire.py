"""A station's messages, written by hand, for tests and benchmarks of the hub."""

import io
import time
import uuid
from datetime import UTC, datetime, timedelta

from PIL import Image

from tests.support.mosquitto import wait_until
from trapline import messages
from trapline.broker import Broker, Session
from trapline.messages import Channel
from trapline.taxonomy import UNRANKED, shipped

KINGSNAKE, GIANT_LIZARD = "Lampropeltis californiae", "Gallotia stehlini"
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def jpeg(colour="red"):
    Image.new("RGB", (64, 48), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def packet(message, channel):
    return messages.topic(message.station, channel), message.encode()


class Sender:
    """Numbers its records as a journal does. Each method returns a topic and a payload."""

    def __init__(self, name="north", origin="live", position=(27.91234, -15.43219), title=""):
        self.name, self.origin, self.title = name, origin, title
        self.position = position and {"latitude": position[0], "longitude": position[1]}
        self.journal = uuid.uuid4().hex[:12]
        self.seq = self.last_record = 0

    def detection(self, label=KINGSNAKE, level="alert", **fields):
        taxon = shipped().lineage(label)[-1]
        usual = {
            "visit": uuid.uuid4().hex[:16],
            "sense": "camera",
            "time": NOON,
            "clock_synced": True,
            "position": self.position,
            "scientific_name": None if taxon.rank == UNRANKED else taxon.name,
            "common_name": taxon.common_name or None,
            "rank": taxon.rank,
            "status": "invasive" if level != "log" else None,
            "confidence": 0.9,
            "reason": f"{label} at 0.90 reaches 0.80",
            "model": "test",
            "evidence": "follows" if level != "log" else "none",
        }
        record = messages.Detection(**self._record(), label=label, level=level, **usual | fields)
        self.last_record = self.seq
        return packet(record, messages.CHANNEL_OF_LEVEL[record.level])

    def endemic(self, **fields):
        return self.detection(GIANT_LIZARD, "log", status="endemic", **fields)

    def evidence(self, data=None, extension="jpg"):
        """For the latest detection."""
        self.seq += 1
        record = f"{self.journal}-{self.last_record}"
        return messages.evidence_topic(self.name, record, self.seq, extension), data or jpeg()

    def effort(self, start=NOON, hours=1, share=1, sense="camera"):
        span = {"start": start, "end": start + timedelta(hours=hours)}
        work = {"sense": sense, "working_s": hours * 3600 * share, "position": self.position}
        return packet(messages.Effort(**self._record(), **span, **work), Channel.LOGS)

    def correction(self, first, last, offset_s):
        fields = {"first_seq": first, "last_seq": last, "offset_s": offset_s}
        return packet(messages.ClockCorrection(**self._record(), **fields), Channel.LOGS)

    def dropped(self, *ranges):
        return packet(messages.Dropped(**self._who(), ranges=ranges), Channel.LOGS)

    def heartbeat(self, **fields):
        usual = {
            "origin": self.origin,
            "beat": uuid.uuid4().hex,
            "time": NOON,
            "interval_s": 300,
            "title": self.title,
            "position": self.position,
            "clock_synced": True,
            "last_seq": self.seq,
            "backlog": 0,
            "sensors": [{"sense": "camera", "state": "working", "model": "test"}],
        }
        return packet(messages.Heartbeat(**self._who(), **usual | fields), Channel.STATUS)

    def offline(self, planned=False):
        return packet(messages.Offline(**self._who(), planned=planned), Channel.STATUS)

    def _who(self):
        return {"station": self.name, "journal": self.journal}

    def _record(self):
        self.seq += 1
        numbered = {"id": f"{self.journal}-{self.seq}", "seq": self.seq, "origin": self.origin}
        return self._who() | numbered


class Caller:
    """One connection to a broker, on behalf of any number of senders."""

    def __init__(self, url):
        self.receipts = {}
        topics = (messages.topic("+", Channel.RECEIPTS),)
        session = Session(uuid.uuid4().hex, topics, on_message=self._hear)
        self._connection = Broker.at(url).connect(session)

    def send(self, *packets):
        for sent in [self._connection.client.publish(*each, qos=1) for each in packets]:
            sent.wait_for_publish()

    def receipt(self, sender):
        """Beats until a hub answers."""
        beat, again_at = uuid.uuid4().hex, 0

        def answer():
            nonlocal again_at
            if time.monotonic() > again_at:
                self.send(sender.heartbeat(beat=beat))
                again_at = time.monotonic() + 1
            return self.receipts.get(beat)

        return wait_until(answer)

    def refill(self, sender, journal):
        """Sends again what receipts lack, as a station does, until they lack nothing."""

        def is_whole():
            stored = self.receipt(sender).stored
            held = {seq for first, last in stored for seq in range(first, last + 1)}
            self.send(*(each for seq, each in enumerate(journal, 1) if seq not in held))
            return len(held) == len(journal)

        wait_until(is_whole)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()

    def _hear(self, _client, message):
        receipt = messages.Receipt.model_validate_json(message.payload)
        self.receipts[receipt.beat] = receipt
