"""Events to an MQTT broker, with the service's availability as a last will."""

import json
import logging
import threading
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from ..core.events import Event
from .outbox import Undelivered

_AT_LEAST_ONCE = 1
_PATIENCE, _KEEPALIVE = 5.0, 15  # seconds
_IN_TOPICS = str.maketrans("/+#", "___")  # the first parts levels, and the others are wildcards


class MqttCourier:
    """Paho reconnects by itself, and then sends again, in order, what has not been answered."""

    name, most_at_once = "broker", 20

    def __init__(self, url: str, topic: str) -> None:
        self._topic, self._availability = topic.rstrip("/"), f"{topic.rstrip('/')}/availability"
        self._answered, self._answers = threading.Condition(), set[int]()  # by message id
        self._awaited = set[int]()
        self._is_failing = False
        parts, client = urlsplit(url), Client(CallbackAPIVersion.VERSION2)
        self._client, self._host = client, parts.hostname or ""
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or "") or None)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._availability, "offline", _AT_LEAST_ONCE, retain=True)
        client.reconnect_delay_set(1, 8)
        client.on_connect = lambda client, data, flags, reason, properties: self._connected(reason)
        client.on_connect_fail = lambda *details: self._note_failure("it does not answer")
        client.on_publish = lambda client, data, number, reason, properties: self._answer(number)
        port = parts.port or (8883 if parts.scheme == "mqtts" else 1883)
        client.connect_async(self._host, port, _KEEPALIVE)
        client.loop_start()

    def deliver(self, events: Sequence[Event]) -> None:
        if not self._awaited:  # or else Paho has these events already
            if not self._client.is_connected():
                raise Undelivered("it is not connected")
            with self._answered:
                self._answers.clear()
            self._awaited = set(map(self._publish, events))
        with self._answered:
            if not self._answered.wait_for(lambda: self._awaited <= self._answers, _PATIENCE):
                raise Undelivered("it has not answered")
        self._awaited = set()

    def close(self) -> None:
        if self._client.is_connected():  # a broker does not send the will after a proper farewell
            self._client.publish(self._availability, "offline", _AT_LEAST_ONCE, retain=True)
        self._client.disconnect()
        stopping = threading.Thread(target=self._client.loop_stop, daemon=True)
        stopping.start()
        stopping.join(1)  # it may be stuck on a silent broker

    def _publish(self, event: Event) -> int:
        topic = f"{self._topic}/{event.source.translate(_IN_TOPICS)}/events"
        return self._client.publish(topic, json.dumps(event.to_json()), _AT_LEAST_ONCE).mid

    def _answer(self, number: int) -> None:
        with self._answered:
            self._answers.add(number)
            self._answered.notify()

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._note_failure(f'it answers "{reason}"')
        else:
            self._is_failing = False
            self._client.publish(self._availability, "online", _AT_LEAST_ONCE, retain=True)

    def _note_failure(self, cause: str) -> None:
        if not self._is_failing:
            message = "The broker %s is tried again, because %s. Check mqtt.url."
            logging.getLogger(__name__).warning(message, self._host, cause)
        self._is_failing = True
