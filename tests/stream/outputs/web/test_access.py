import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from state.tokens import shared_token
from stream.cli.token import token as print_token
from stream.outputs.web.access import guards
from stream.settings import Http

TOKEN = "a-token-of-some-length"
WIDE = Http(bind="0.0.0.0:6066")  # Only the guards read this: the tests' server listens on loopback.
JSON = {"Content-Type": "application/json"}


def status(http, store, path="/api/subjects", method="GET", headers=None):
    async def handler(_):
        return web.Response()

    async def ask():
        app = web.Application(middlewares=guards(http, store))
        app.router.add_route("*", "/{path:.*}", handler)
        async with TestClient(TestServer(app)) as client:
            return (await client.request(method, path, headers=headers)).status

    return asyncio.run(ask())


@pytest.mark.parametrize("bind", ["0.0.0.0:1", "[::]:1", "10.1.2.3:1", "plant.example:1"])
def test_beyond_loopback_even_reading_takes_the_token(store, bind):
    for wrong in None, {"X-Offbeat-Token": ""}, {"X-Offbeat-Token": "泵"}, {"Authorization": f"Bearer {TOKEN}"}:
        assert status(Http(bind=bind), store, headers=wrong) == 401
    token = shared_token(store)
    for right in {"Authorization": f"Bearer {token}"}, {"X-Offbeat-Token": token, "Authorization": "Basic YTpi"}:
        assert status(Http(bind=bind), store, headers=right | {"Host": "plant.example"}) == 200


def test_the_command_prints_the_token_that_the_workers_ask_for(redis, store, tmp_path, capsys):
    (config := tmp_path / "offbeat.toml").write_text(f'name = "{store.name}"\nredis.url = "redis://{redis.address}"')
    print_token(config)
    assert status(WIDE, store, headers={"X-Offbeat-Token": capsys.readouterr().out.strip()}) == 200


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics"])
def test_the_probes_stay_open(store, path):
    assert status(WIDE, store, path, headers={"Host": "plant.example"}) == 200


def test_a_token_in_the_settings_replaces_the_stored_one_and_holds_on_loopback_too(store):
    for given, expected in ("", 401), (shared_token(store), 401), (TOKEN, 200):
        assert status(Http(token=TOKEN), store, headers={"X-Offbeat-Token": given}) == expected
    for weak in "", "short", "sixteen letters and spaces":
        with pytest.raises(ValueError, match="16 or more"):
            Http(token=weak)


def test_without_a_token_it_answers_only_to_local_names(store):
    assert status(Http(), store, headers={"Host": "localhost:6066"}) == 200
    assert status(Http(), store, headers={"Host": "rebound.example"}) == 421


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (JSON, 200),
        (JSON | {"Sec-Fetch-Site": "same-origin"}, 200),
        (JSON | {"Sec-Fetch-Site": "same-site"}, 403),
        (JSON | {"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 403),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 403),
        ({}, 403),
    ],
)
def test_an_action_must_be_one_that_another_site_cannot_send(store, headers, expected):
    assert status(Http(), store, "/api/forget", "POST", headers) == expected
