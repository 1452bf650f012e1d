"""Where a broker is, how to log in to it, and one connection to it."""

import ipaddress
import logging
import os
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field, ValidationError, field_validator

from trapline.errors import BrokerError, ConfigError
from trapline.messages import MAX_EVIDENCE_BYTES
from trapline.settings import Settings, describe
from trapline.tables import read_text

PASSWORD_VARIABLE = "TRAPLINE_BROKER_PASSWORD"
PASSWORD_CREDENTIAL = "broker-password"
KEEPALIVE_S = 60
ANSWER_TIMEOUT_S = 20
MQTT5_TIMEOUT_S = 5
"""Some brokers misread the greeting of MQTT 5, and wait for more."""
OLDER_PROTOCOL = "mqtt=3.1.1"
"""The query that spares such a broker the attempt."""
SESSION_EXPIRY_S = 90 * 86400
MAX_PACKET_BYTES = 2 * MAX_EVIDENCE_BYTES
"""A broker that speaks MQTT 5 keeps larger ones from us. paho would hold them whole."""
_PORTS = {"mqtt": 1883, "mqtts": 8883}

log = logging.getLogger(__name__)


class Will(NamedTuple):
    topic: str
    payload: bytes


@dataclass(frozen=True)
class Session:
    """What a client asks of each of its connections. Callbacks run on the network thread."""

    client_id: str
    topics: tuple[str, ...] = ()
    persistent: bool = False
    """The broker keeps messages while we are away, and each one until `client.ack` is called."""
    will: Callable[[], Will] | None = None
    on_message: Callable[[Client, MQTTMessage], None] | None = None
    on_published: Callable[[Client, int, ReasonCode], None] | None = None


class Connection(NamedTuple):
    client: Client
    lost: threading.Event

    def close(self) -> None:
        self.client.disconnect()
        self.lost.wait(ANSWER_TIMEOUT_S)


class _Client(Client):
    """Reports every end of its network thread, of which paho leaves some untold."""

    on_end: Callable[[], None]

    def loop_forever(self, *arguments: Any, **options: Any) -> MQTTErrorCode:
        try:
            return super().loop_forever(*arguments, **options)
        except Exception:
            log.exception("dropping the connection to the broker")
            return MQTTErrorCode.MQTT_ERR_UNKNOWN
        finally:
            if stream := self.socket():
                stream.close()
            self.on_end()


class _NotUnderstood(BrokerError):
    """The broker turned down the protocol's version, hung up on it or stayed silent."""


class Broker(Settings):
    url: str = Field(repr=False)
    username: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    """The authority to trust in place of the system's."""
    allow_cleartext_password: bool = False

    @classmethod
    def at(cls, url: str, **options: Any) -> Self:
        """From a command line's options."""
        try:
            return cls(url=url, **options)
        except ValidationError as error:
            raise ConfigError(f"broker {describe(error)}") from error

    @field_validator("url")
    @classmethod
    def _is_mqtt(cls, url: str) -> str:
        parts = urlsplit(url)
        try:
            usable = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
        except ValueError:
            usable = False
        plain = not parts.path.strip("/") and parts.query in ("", OLDER_PROTOCOL)
        if not (usable and plain and parts.scheme in _PORTS):
            raise ValueError("write it as mqtts://host:8883, or mqtt://host:1883 without TLS")
        return url

    def __str__(self) -> str:
        """The address without the login, for messages."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @property
    def user(self) -> str | None:
        return self.username or unquote(urlsplit(self.url).username or "") or None

    def verify_settings(self) -> None:
        """Raises for what no amount of retrying would mend."""
        self._password()
        self._tls()

    def refusal(self, topic: str, reason: ReasonCode) -> str:
        """What to tell a person about a publish that failed."""
        advice = ": its ACL must let this login write there" if reason == "Not authorized" else ""
        return f"{self} denies publishing to {topic} ({reason}){advice}"

    def connect(self, session: Session) -> Connection:
        """One connection that is never renewed. MQTT 5 comes first, since it reports refusals."""
        if urlsplit(self.url).query != OLDER_PROTOCOL:
            with suppress(_NotUnderstood):
                return self._connect(session, MQTTProtocolVersion.MQTTv5, MQTT5_TIMEOUT_S)
        return self._connect(session, MQTTProtocolVersion.MQTTv311, ANSWER_TIMEOUT_S)

    def _connect(
        self, session: Session, protocol: MQTTProtocolVersion, welcome_s: float
    ) -> Connection:
        client = self._client(session, protocol)
        answers: SimpleQueue[ReasonCode | None] = SimpleQueue()
        lost = threading.Event()

        def on_end() -> None:
            answers.put(None)
            lost.set()

        client.on_connect = lambda _c, _u, _f, reason, _p: answers.put(reason)
        client.on_subscribe = lambda _c, _u, _m, reasons, _p: answers.put(max(reasons))
        client.on_end = on_end
        self._dial(client, session, protocol)
        client.loop_start()
        try:
            self._require_welcome(answers.get(timeout=welcome_s))
            if session.topics:
                client.subscribe([(topic, 1) for topic in session.topics])
                granted = answers.get(timeout=ANSWER_TIMEOUT_S)
                if granted is None:
                    raise BrokerError(f"{self} hung up")
                # A station that may not hear receipts must still get its alerts out.
                if granted.is_failure and session.will is None:
                    raise BrokerError(f"{self} denies {', '.join(session.topics)}: check its ACL")
        except (Empty, BrokerError) as error:
            client.disconnect()
            if isinstance(error, Empty):
                raise _NotUnderstood(f"{self} does not answer as an MQTT broker") from error
            raise
        return Connection(client, lost)

    def _client(self, session: Session, protocol: MQTTProtocolVersion) -> _Client:
        client = _Client(
            CallbackAPIVersion.VERSION2,
            session.client_id,
            clean_session=None if protocol == protocol.MQTTv5 else not session.persistent,
            protocol=protocol,
            reconnect_on_failure=False,
            manual_ack=session.persistent,
        )
        client.connect_timeout = ANSWER_TIMEOUT_S
        if self.user:
            client.username_pw_set(self.user, self._password())
        if context := self._tls():
            client.tls_set_context(context)
        if session.will:
            client.will_set(*session.will(), qos=1, retain=True)
        if on_message := session.on_message:
            client.on_message = lambda client, _u, message: on_message(client, message)
        if on_published := session.on_published:
            client.on_publish = lambda client, _u, mid, code, _p: on_published(client, mid, code)
        client.on_socket_open = _send_at_once
        return client

    def _dial(self, client: Client, session: Session, protocol: MQTTProtocolVersion) -> None:
        parts = urlsplit(self.url)
        options: dict[str, Any] = {}
        if protocol == protocol.MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = MAX_PACKET_BYTES
            properties.SessionExpiryInterval = SESSION_EXPIRY_S if session.persistent else 0
            options = {"clean_start": not session.persistent, "properties": properties}
        try:
            port = parts.port or _PORTS[parts.scheme]
            client.connect(parts.hostname or "", port, KEEPALIVE_S, **options)
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"the certificate of {self} is not trusted ({error.verify_message.rstrip('.')}): "
                "check the CA file, the host name and this computer's clock"
            ) from error
        except OSError as error:
            raise BrokerError(f"cannot reach {self}: {error.strerror or error}") from error

    def _require_welcome(self, answer: ReasonCode | None) -> None:
        if answer is None or answer == "Unsupported protocol version":
            raise _NotUnderstood(
                f"{self} hung up: is that an MQTT port, and does it need mqtts://?"
            )
        if answer in ("Not authorized", "Bad user name or password"):
            who = f"the login '{self.user}'" if self.user else "clients without a login"
            advice = "check the user name and the password"
            if self.user and not self._password():
                advice = f"it has no password, so set {PASSWORD_VARIABLE} or a password_file"
            raise BrokerError(f"{self} refuses {who}: {advice}")
        if answer.is_failure:
            raise BrokerError(f"{self} refuses the connection: {answer}")

    def _password(self) -> str | None:
        parts = urlsplit(self.url)
        file = self.password_file
        if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
            file = next(Path(folder).glob(PASSWORD_CREDENTIAL), file)
        password = (
            unquote(parts.password or "")
            or (file and read_text(file).rstrip("\r\n"))
            or os.environ.get(PASSWORD_VARIABLE)
        )
        exposed = parts.scheme == "mqtt" and not _is_loopback(parts.hostname or "")
        if password and exposed and not self.allow_cleartext_password:
            raise ConfigError(
                f"the password would travel to {self} in clear: use mqtts://, "
                "or accept that with allow_cleartext_password (--allow-cleartext-password)"
            )
        return password or None

    def _tls(self) -> ssl.SSLContext | None:
        if urlsplit(self.url).scheme == "mqtt":
            if self.ca_file:
                raise ConfigError(f"a CA file is given, yet {self} has no TLS: use mqtts://")
            return None
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise ConfigError(f"cannot use the CA file {self.ca_file}: {error.strerror}") from error


def _send_at_once(_client: Client, _userdata: object, stream: Any) -> None:
    """Without this, a small alert can wait 40 ms for the previous packet's acknowledgement."""
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
