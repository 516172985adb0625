"""The worker's HTTP port. It has a thread of its own, so that it answers while the agents are busy or stuck."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from stream import alertmanager, redis
from stream.errors import UserError
from stream.service.health import Health
from stream.settings import Settings
from stream.web import console
from stream.web.board import Board
from stream.web.hosts import guard
from stream.web.lookups import Lookups


def probes(health: Health) -> list[web.RouteDef]:
    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if health.alive else web.Response(status=503, text="stuck\n")

    async def readyz(_: web.Request) -> web.Response:
        trouble = health.trouble
        return web.Response(status=503, text=f"{trouble}\n") if trouble else web.Response(text="ready\n")

    return [web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)]


@contextmanager
def serving(settings: Settings, health: Health) -> Iterator[None]:
    async def start() -> None:
        host, _, port = settings.http.bind.rpartition(":")
        app = web.Application(middlewares=[guard(host := host.strip("[]"))])
        app.add_routes(probes(health) + console.routes(Lookups(settings, store, board)))
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, host, int(port)).start()
        chores.append(asyncio.create_task(board.ring()))
        if settings.alertmanager.url:
            chores.append(asyncio.create_task(alertmanager.forward(settings.alertmanager.url, store, board)))

    store = redis.connect(settings)
    board = Board(store)
    chores: list[asyncio.Task[None]] = []  # the loop itself keeps no hold on a task
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="web", daemon=True).start()
    try:
        try:
            asyncio.run_coroutine_threadsafe(start(), loop).result()
        except (OSError, OverflowError) as error:
            raise UserError(f"cannot listen on {settings.http.bind} ({error}); set another http.bind") from None
        yield
    finally:
        loop.call_soon_threadsafe(loop.stop)
