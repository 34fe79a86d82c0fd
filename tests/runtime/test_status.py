from datetime import timedelta

import httpx
from fastapi import FastAPI

from refundry.runtime.telemetry import heartbeat
from refundry.runtime.telemetry.status import status_routes


async def test_a_loop_that_has_stopped_coming_round_fails_liveness_by_name(monkeypatch):
    clock = [0]
    monkeypatch.setattr(heartbeat, "monotonic", lambda: clock[0])
    beats, app = heartbeat.Heartbeat(timedelta(seconds=60)), FastAPI()
    app.include_router(status_routes(None, None, beats, lambda: None, None))
    beats.beat("consumer")
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        for clock[0], status in ((60, 200), (61, 503)):
            beats.beat("workers")
            answer = await client.get("http://service/live")
            assert answer.status_code == status
    assert answer.json() == {"detail": "stalled: consumer"}
