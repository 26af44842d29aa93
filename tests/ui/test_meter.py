from types import SimpleNamespace

import pytest

from viewfinder.ui import meter as module


def test_the_rate_is_frames_over_wall_time_and_falls_in_a_stall(monkeypatch):
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    meter, result = module.Meter(), SimpleNamespace(timings={"inference": 0.001})
    for _ in range(200):
        clock.now += 0.02
        meter(result)
        meter.sample(result)
    assert meter.rates[-1] == pytest.approx(50)
    assert meter.milliseconds["inference"][-1] == pytest.approx(1)
    rates = []
    for _ in range(3):
        clock.now += 1
        meter.sample(result)
        rates.append(meter.rates[-1])
    assert 35 > rates[0] > rates[1] > rates[2] == 0
