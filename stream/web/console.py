"""The console's routes. All of them only read."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web
from redis import RedisError

from state.store import Incompatible
from stream.web.lookups import Lookups
from stream.web.page import page, policy
from stream.web.reader import Reader

LOOK_SECONDS = 0.25  # between a subscriber's looks at the alerts
KEEP_ALIVE_SECONDS = 10  # a write now and then finds out who has left, and keeps proxies from hanging up
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def routes(lookups: Lookups) -> list[web.RouteDef]:
    reader = Reader()

    async def answer(lookup: Callable[[], bytes]) -> web.Response:
        try:
            return web.Response(body=await reader.run(lookup), content_type="application/json", headers=HEADERS)
        except (RedisError, Incompatible) as error:
            return web.Response(status=503, text=f"Cannot read Redis: {error}", headers=HEADERS)

    async def index(_: web.Request) -> web.Response:
        protection = {"Content-Security-Policy": f"{policy(live=True)}; frame-ancestors 'none'"}
        return web.Response(text=page(), content_type="text/html", headers=HEADERS | protection)

    async def subjects(request: web.Request) -> web.Response:
        return await answer(lambda: lookups.subjects(request.query.get("search", "")))

    async def sensor(request: web.Request) -> web.Response:
        try:
            after = int(request.query.get("after", 0))
        except ValueError:
            raise web.HTTPBadRequest(text="after must be a whole number, the `page` of an earlier answer") from None
        return await answer(lambda: lookups.sensor(request.query.get("name", ""), after))

    async def book(request: web.Request) -> web.Response:
        return await answer(lambda: lookups.book(request.query.get("name", "")))

    async def alerts(request: web.Request) -> web.StreamResponse:
        """Server-sent events. Each is the whole list, so one that is missed does no harm."""
        response = web.StreamResponse(
            headers=HEADERS | {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        sent, written = b"", time.monotonic()
        with suppress(ConnectionError, RedisError, Incompatible):  # the browser connects again
            await response.prepare(request)
            while True:
                listing = await reader.run(lookups.alerts)
                if listing != sent or time.monotonic() - written > KEEP_ALIVE_SECONDS:
                    await response.write(b":\n\n" if listing == sent else b"data: %b\n\n" % listing)
                    sent, written = listing, time.monotonic()
                await asyncio.sleep(LOOK_SECONDS)
        return response

    api = [web.get(f"/api/{each.__name__}", each, allow_head=False) for each in (subjects, sensor, book, alerts)]
    return [web.get("/", index), *api]
