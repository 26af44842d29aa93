"""Events to a webhook, through the queue that MQTT shares."""

from contextlib import closing

import pytest

from tests.support.hook import Hook, events
from tests.support.waiting import until
from viewfinder.service.outbox import Outbox
from viewfinder.service.webhook import WebhookCourier


@pytest.mark.parametrize("status", [503, 401, 302])
def test_it_retries_in_order_and_drops_the_oldest_when_full(status, caplog):
    with Hook() as hook, closing(Outbox(WebhookCourier(hook.url, {}), capacity=5)) as outbox:
        hook.status = status
        outbox.take_events(events([0]))
        until(lambda: len(hook.requests) > 1)
        outbox.take_events(events(range(1, 10)))
        hook.status = 200
        until(lambda: len(hook.taken) == 6)
    assert [event["frame"] for event in hook.taken] == [0, 5, 6, 7, 8, 9] and outbox.dropped == 4
    assert {path for path, _ in hook.requests} == {"/hook"}
    assert caplog.text.count(f"the status {status}") == 1 and "missed 4 events" in caplog.text


def test_an_event_that_is_refused_holds_up_no_other():
    with Hook() as hook, closing(Outbox(WebhookCourier(hook.url, {}))) as outbox:
        hook.status = 400
        outbox.take_events(events([0]))
        until(lambda: outbox.dropped)
        hook.status = 200
        outbox.take_events(events([1]))
    assert [event["frame"] for event in hook.taken] == [1]


def test_a_password_in_the_address_becomes_a_header():
    with Hook() as hook:
        WebhookCourier(hook.url.replace("//", "//me:p%40ss@"), {"X-Key": "k"}).deliver(events([0]))
    [(_, headers)] = hook.requests
    assert (headers["Authorization"], headers["X-Key"]) == ("Basic bWU6cEBzcw==", "k")
