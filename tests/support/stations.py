"""A live station whose sensor and clock a test controls, and what stands around it."""

import json
import queue
import select
import socket
import sqlite3
import threading
import uuid
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

import numpy as np

from tests.support.models import GREEN, RED, card_of
from tests.support.mosquitto import wait_until
from trapline.broker import Broker, Session
from trapline.clock import Clock
from trapline.errors import SensorError
from trapline.journal import Stage, read_messages
from trapline.link import Link
from trapline.live import LiveStation
from trapline.profile import Profile
from trapline.sensing import Evidence, Observation, Sensor, Sighting
from trapline.terms import Sense
from trapline.verdict import Judge
from trapline.watchlist import WatchList
from trapline_hub.ingest.worker import Worker
from trapline_hub.store.database import Database

SNAKE, LIZARD, CAT, NOTHING = LABELS = RED, GREEN, "Felis catus", "nothing"
JPEG = b"\xff\xd8\xff"
"""A hub takes a picture only if it begins like one."""
POSITION = {"latitude": 27.9, "longitude": -15.6}


class SetClock(Clock):
    """Stands still until the test moves it."""

    def __init__(self, *, synced=True, boot="first", boot_time=1_780_000_000.0):
        super().__init__()
        self.uptime, self.boot_time, self.synced, self.boot = 100.0, boot_time, synced, boot

    def uptime_s(self):
        return self.uptime

    def boot_time_s(self):
        return self.boot_time

    def boot_id(self):
        return self.boot

    def is_synced(self):
        return self.synced


class Script:
    """A source that gives, or raises, what the test puts in `items`. It is its own examiner."""

    def __init__(self):
        self.items, self.opened, self.absent, self.is_open = queue.SimpleQueue(), 0, False, False

    def open(self):
        if self.absent:
            raise SensorError("it is not plugged in")
        self.items, self.is_open, self.opened = queue.SimpleQueue(), True, self.opened + 1

    def read(self):
        if isinstance(item := self.items.get(), Exception):
            raise item
        return item

    def close(self):
        self.is_open = False
        self.items.put(SensorError("closed"))

    def examine(self, item):
        return item() if callable(item) else item


def scripted_sensor(sense=Sense.CAMERA, labels=LABELS, source=None):
    card, script = card_of(*labels, sense=sense), source or Script()
    model = SimpleNamespace(card=card, id="test@00000000")
    return Sensor(script, script, model, Judge(card, WatchList.load("canary-islands")))


def sighting(label, time, *, picture=b"crop", frame=b"frame", sure=0.94, **fields):
    probabilities = np.where(np.array(LABELS) == label, sure, (1 - sure) / 3)
    encoders = {
        "evidence": lambda: [Evidence("jpg", JPEG + picture)],
        "scene": lambda: [Evidence("jpg", frame)],
    }
    return Sighting(time, probabilities, **encoders | fields)


class Rig(LiveStation):
    def __init__(self, folder, url=None, *, clock=None, sensors=None, name="north", **options):
        broker = Broker.at(url) if isinstance(url, str) else url
        budget = options.pop("budget", {})
        profile = Profile(name=name, position=POSITION, state=folder, broker=broker, budget=budget)
        self.clock = clock or SetClock()
        super().__init__(sensors or [scripted_sensor()], profile, self.clock, **options)
        self.post = self.posts[0]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for post in self.posts:
            post.sensor.source.items.put(None)
        self.stop()

    def see(self, label=SNAKE, *, another=True, **fields):
        """Shows the station one frame: by default, of an animal that it has not seen before."""
        now = self.clock.now()
        self.take(self.post, Observation(now, (sighting(label, now, **fields),), None, another))

    def advance(self, seconds):
        self.clock.uptime += seconds
        if self.uplink:
            self.uplink.wake()
        return self.tick()

    def count(self, *stages):
        query = f"SELECT count(*) FROM messages WHERE stage IN ({','.join('?' * len(stages))})"
        return self.state.use(lambda journal: journal.db.execute(query, stages).fetchone()[0])

    def wait_until_published(self):
        wait_until(lambda: not self.count(Stage.DUE))

    def wait_until_confirmed(self):
        """Lets time pass, so that heartbeats ask for receipts."""

        def is_confirmed():
            self.clock.uptime += 30
            self.uplink.wake()
            return not self.count(Stage.DUE, Stage.PUBLISHED)

        wait_until(is_confirmed)


def journalled(folder, channel="alerts"):
    """The payloads on one channel, parsed unless they are evidence."""
    return _on(channel, read_messages(folder))


def _on(channel, packets):
    payloads = [payload for topic, payload in packets if topic.split("/")[2] == channel]
    read = (lambda data: data.removeprefix(JPEG)) if channel == "evidence" else json.loads
    return [read(payload) for payload in payloads]


class Subscriber:
    """Hears what `mosquitto_sub` would."""

    def __init__(self, broker):
        self.packets = []
        session = Session(uuid.uuid4().hex, ("trapline/#",), on_message=self._hear)
        self.link = Link(Broker.at(broker) if isinstance(broker, str) else broker, session)

    def _hear(self, _client, message):
        self.packets.append((message.topic, message.payload))

    def __enter__(self):
        self.link.start(insist=True)
        return self

    def __exit__(self, *_):
        self.link.stop()

    def on(self, channel):
        return _on(channel, list(self.packets))

    def wait_for(self, channel, count=1):
        wait_until(lambda: len(self.on(channel)) >= count)
        return self.on(channel)


@contextmanager
def hub(folder, url):
    with Database(folder) as database, Worker(database, Broker.at(url)) as worker:
        wait_until(lambda: worker.link.client)
        yield worker


@contextmanager
def notify_socket(address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0"))
        manager.settimeout(60)
        yield iter(lambda: manager.recv(4096).decode(), None)


def stored(folder, query):
    with closing(sqlite3.connect(folder / "hub.sqlite")) as db:
        return db.execute(query).fetchall()


class Cable:
    """A loopback relay to the broker that can be cut, and that counts what it carries."""

    def __init__(self, port):
        self._port, self._peers = port, {}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self.bytes_up = self.bytes_down = self.cuts = 0
        self._cutting, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._relay, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()
        for stream in (self._listener, *self._peers):
            stream.close()

    def cut(self):
        """Breaks the next connection that there is. What is on the wire then is lost."""
        self._cutting.set()
        wait_until(lambda: not self._cutting.is_set())

    def _relay(self):
        while not self._closing.is_set():
            ready, _, _ = select.select([self._listener, *self._peers], [], [], 0.02)
            if self._cutting.is_set() and self._peers:
                self._drop(*self._peers)
                self.cuts += 1
                self._cutting.clear()
            for stream in ready:
                if stream is self._listener:
                    self._accept()
                elif stream in self._peers:
                    self._forward(stream)

    def _accept(self):
        near, _ = self._listener.accept()
        try:
            far = socket.create_connection(("127.0.0.1", self._port))
        except OSError:
            near.close()
        else:
            for stream in (near, far):
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._peers |= {near: (far, "bytes_up"), far: (near, "bytes_down")}

    def _forward(self, stream):
        peer, counter = self._peers[stream]
        with suppress(OSError):
            if data := stream.recv(2**16):
                peer.sendall(data)
                setattr(self, counter, getattr(self, counter) + len(data))
                return
        self._drop(stream, peer)

    def _drop(self, *streams):
        for stream in streams:
            del self._peers[stream]
            stream.close()
