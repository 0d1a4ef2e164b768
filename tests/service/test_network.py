"""A peer that vanishes is noticed."""

from threading import Timer

import psutil

from agglo.remote import channel
from agglo_proto.network import KEEPALIVE
from tests.servers import status_of
from tests.service.scripts import HOLD, job_data


def test_the_keepalive_settings_alone_decide_when(scripted, monkeypatch):
    """With each at a hundredth, a wait that gRPC's own defaults govern would take a minute."""
    quick = [(name, value // 100) for name, value in KEEPALIVE]
    monkeypatch.setattr(channel, "_OPTIONS", (*quick, *channel._OPTIONS[len(KEEPALIVE) :]))
    server = scripted().start()
    merges = server.client().stream(job_data(HOLD))
    next(merges)
    process = psutil.Process(server.process.pid)
    process.suspend()
    server.release()
    # If the client still waits by then, it gets its merges and no error.
    (waking := Timer(20, process.resume)).start()
    try:
        assert status_of(lambda: list(merges)) == "UNAVAILABLE"
    finally:
        waking.cancel()
