"""The console, in a browser, on running workers."""

import signal

import pytest
from playwright.sync_api import expect

from stream.local.process import HOST, free_port
from stream.local.servers import kafka_server
from stream.settings import Redis, Settings
from tests import plant
from tests.conftest import obtain
from tests.http_servers import http_server
from tests.site import Site, ready, until
from tests.stream.outputs.web.browsing import across, assert_accessible, console, proxy, request

NAME = "<script>alert(1)</script> & #泵"
TOKEN = "a-token-of-some-length"
FORGERIES = """(url) => Promise.allSettled(["cors", "no-cors"].flatMap((mode) => ["text/plain", "application/json"].map(
    (type) => fetch(url, { method: "POST", mode, headers: { "Content-Type": type }, body: '{"pattern": "*"}' }))))"""


def test_behind_a_proxy_and_a_token_it_follows_sensors_books_and_alerts(site, page):
    site.configure(ledgers={"shop": {"relations": plant.RELATIONS}}, http={"token": TOKEN})
    address = site.stack.enter_context(proxy("/tools/offbeat", [site.start().address]))
    page.goto(f"http://{address}/tools/offbeat/")
    page.get_by_label("Token").fill("a guess")
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not this console's token.")
    assert_accessible(page)
    page.get_by_label("Token").fill(f" {TOKEN} ")
    page.keyboard.press("Enter")
    expect(page.locator("#subjects")).to_contain_text("No sensor or book has reported yet")

    readings, table = plant.readings(NAME, plant.series(1000)), plant.table(10)
    right, table[8]["sales"] = table[8]["sales"], 1500
    site.produce(site.topics.sensors, [readings[:720], plant.readings("new", plant.series(10))], key=b"one")
    site.produce(site.topics.transactions, [plant.figures(month, **row) for month, row in enumerate(table)])
    expect(page.locator("#counts .pill")).to_have_text(["2 firing", "1 learning"])

    # Neither the pointer on the chart nor the focus in the list stops the news, or is disturbed by it.
    (link := page.locator(".subject", has_text=NAME)).click()
    expect(page.locator("figure.wrong .name").first).to_have_text("heat")
    page.mouse.move(*across(page, 1))
    site.produce(site.topics.sensors, [readings[720:]], key=b"one")
    expect(page.locator(".heading .pill")).to_have_text("watching")
    expect(page.locator(".span")).to_contain_text("to 2026-03-01 00:16:39")
    expect(page.locator(".subject").last).to_contain_text(NAME)
    expect(link).to_be_focused()
    expect(page.locator(".alert.resolved", has_text=NAME).first).to_contain_text("heat")
    assert_accessible(page)

    page.locator(".alert", has_text="shop/main").click()
    expect(page.locator(".findings b")).to_have_text(f"sales is 1,500, expected {right}")
    site.produce(site.topics.transactions, [plant.figures(8, sales=right)])
    expect(page.locator(".item.wrong")).to_have_count(0)
    page.fill("#search", " <SCRIPT")
    expect(page.locator(".subject .name")).to_have_text([NAME])


def act(page, button, answer, **fields):
    page.locator("#page").get_by_role("button", name=button, exact=True).click()
    for name, value in fields.items():
        page.locator(f"dialog [name={name}]").fill(value)
    page.locator("dialog .primary").click()
    expect(page.locator("dialog")).to_contain_text(answer)
    page.keyboard.press("Escape")


def test_an_incident_is_carried_from_its_link_to_its_close(site, page):
    worker = site.start()
    for name, where in ("pump-1", "north"), ("pump-2", "north"), ("pump-3", "north"), (NAME, "<b>south</b>"):
        labelled = [each | {"labels": {"site": where}} for each in plant.readings(name, plant.series(1000)[:720])]
        site.produce(site.topics.sensors, [labelled], key=b"one")
    alert = until(lambda: next((each for each in site.alerts() if each.subject == NAME), None))

    # Another site tries every kind of request that a browser lets it make.
    with (
        http_server(lambda *_: (200, {"Content-Type": "text/html"}, "")) as elsewhere,
        page.context.browser.new_page() as tab,
    ):
        tab.goto(f"http://{elsewhere}")
        tab.evaluate(FORGERIES, f"http://{worker.address}/api/forget")

    page.goto(alert.url.replace(site.settings.http.console, f"http://{worker.address}"))
    expect(page.locator("figure.wrong .name").first).to_have_text("heat")
    expect(page.locator(".group summary")).to_contain_text("3 alerts began together")
    expect(page.locator(".group .label").first).to_have_text("site=north")
    page.get_by_label("Filter by label").select_option("site=<b>south</b>")
    expect(page.locator(".subject .name")).to_have_text([NAME])
    expect(page.locator("#alerts .alert")).to_have_count(1)

    act(page, "Acknowledge", "Acknowledged", note="<b>On my way</b>", by="Ada")
    expect(page.get_by_role("button", name="Acknowledge")).to_be_focused()
    expect(page.locator(".notes p")).to_have_text("<b>On my way</b>")
    expect(page.locator("#alerts .alert")).to_contain_text("acknowledged")
    act(page, "It is normal", "Noted as normal")
    expect(page.locator(".ending")).to_contain_text("dismissed")
    expect(page.locator(".notes small").last).to_contain_text("Marked as normal by Ada")
    expect(page.locator("#alerts .alert.resolved")).to_contain_text("heat is")

    page.get_by_label("Stop filtering").click()
    page.locator(".subject", has_text="pump-1").click()
    page.get_by_role("link", name="Week").click()
    expect(page.locator(".key.band")).to_have_text("lowest to highest")
    act(page, "Mute", "that window ended", start="2020-01-01T00:00")
    act(page, "Mute", "It fits 2 sensors", pattern="pump-[12]", note="New seals")
    expect(page.locator("#counts")).to_contain_text("2 muted")
    expect(page.locator(".mute")).to_contain_text("New seals")
    page.get_by_role("button", name="Unmute").click()
    page.locator("dialog .primary").click()
    expect(page.locator(".mute")).to_have_count(0)
    act(page, "Relearn", "Learning afresh")
    expect(page.locator(".heading .pill")).to_have_text("learning")

    page.get_by_role("button", name="Forget").click()
    page.locator("dialog [name=pattern]").fill("pump-*")
    expect(page.locator(".matches")).to_have_text("This matches pump-1, pump-2, pump-3.")
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect(page.locator(".subject .name")).to_have_text([NAME])
    expect(page.locator(".group summary")).to_contain_text("resolved")
    for body in "{", '{"pattern": 7}', "{}":
        assert request(worker.address, "/api/forget", "POST", body, {"Content-Type": "application/json"})[0] == 400


@pytest.mark.chaos
def test_with_two_workers_it_shows_both_and_tells_of_a_frozen_broker(redis, tmp_path, page, stack):
    broker = stack.enter_context(obtain(kafka_server, tmp_path))  # Freezing the shared one would hold up other tests.
    site = Site(broker.address, redis.address, tmp_path, stack)
    workers = [site.start(), site.start()]
    until(lambda: all(map(ready, workers)))
    address = site.stack.enter_context(proxy("/offbeat", [worker.address for worker in workers]))
    readings = [plant.readings(f"pump-{number}", plant.series(1000)) for number in range(12)]
    site.produce(site.topics.sensors, [each[:720] for each in readings], key=b"one")
    page.goto(f"http://{address}/offbeat/")
    expect(page.locator("#counts")).to_have_text("12 firing")
    expect(page.locator("#connection")).to_have_text("Live")

    broker.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("The worker is not ready", timeout=30_000)
        expect(page.locator("#connection")).to_have_text("Not live")
    finally:
        broker.process.send_signal(signal.SIGCONT)
    site.produce(site.topics.sensors, [each[720:] for each in readings], key=b"one")
    expect(page.locator("#counts")).to_have_text("12 watching")
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator(".span")).to_contain_text("to 2026-03-01 00:16:39")

    for worker in workers:
        worker.stop()
    expect(page.get_by_role("alert")).to_contain_text("The worker does not answer (HTTP 502)")


@pytest.fixture
def without_redis():
    with console(Settings(redis=Redis(url=f"redis://:hunter2@{HOST}:{free_port()}"))) as address:
        yield address


def test_the_page_says_when_redis_is_away_or_its_worker_hangs(without_redis, page):
    page.clock.install()
    page.goto(f"http://{without_redis}")
    expect(page.get_by_role("alert")).to_contain_text("Cannot read Redis")
    assert "hunter2" not in page.content()
    with page.expect_request("**/api/subjects*"):
        page.route("**/api/subjects*", lambda _: None)
    page.clock.fast_forward(16_000)
    expect(page.get_by_role("alert")).to_contain_text("The worker does not answer")
    page.unroute_all(behavior="ignoreErrors")


def test_the_page_cannot_be_framed_and_a_bad_question_is_refused(without_redis):
    policy = request(without_redis, "/")[1]["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert request(without_redis, "/api/sensor?after=x")[0] == 400
