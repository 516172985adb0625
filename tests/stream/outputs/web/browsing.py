"""What the browser tests do with a page, and the servers that they put around a console."""

from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle

from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace

from stream.admin import actions
from stream.local.process import HOST, free_port
from stream.outputs.health import Health
from stream.outputs.web.server import serving
from tests.http_servers import http_server

STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


def assert_accessible(page):
    results = Axe().run(page, options={"runOnly": STANDARDS, "resultTypes": ["violations"]})
    assert not results.violations_count, results.generate_report()


def visit(page, folder, report, fragment=""):
    (folder / "report.html").write_text(report, "utf-8")
    page.goto(f"{(folder / 'report.html').as_uri()}#{fragment}")


def across(page, share):
    """The point that is this far across the first plot."""
    page.locator(".u-over").first.scroll_into_view_if_needed()
    box = page.locator(".u-over").first.bounding_box()
    return box["x"] + share * box["width"], box["y"] + 20


def swipe(page, *fingers):
    """Each finger goes from one point to another. Playwright itself can only tap."""
    session = page.context.new_cdp_session(page)
    for step in range(5):
        points = [
            {"id": number, "x": x + (to_x - x) * step / 4, "y": y + (to_y - y) * step / 4}
            for number, ((x, y), (to_x, to_y)) in enumerate(fingers)
        ]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    page.wait_for_timeout(200)  # A finger that lifts while moving flings, and the next tap only stops that.
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def request(address, path, method="GET", body=None, headers=None):
    with closing(HTTPConnection(address, timeout=20)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()


@contextmanager
def console(settings, **http):
    """A worker's web thread with no worker behind it. Gives its address."""
    address, health = f"{HOST}:{free_port()}", Health()
    health.progress()
    with serving(replace(settings, http=replace(settings.http, bind=address, **http)), health, actions):
        yield address


def proxy(prefix, upstreams):
    """Serves the consoles at `upstreams` in turn, under `prefix` alone."""

    turns = cycle(upstreams)

    def forward(method, path, body, headers):
        if not path.startswith(f"{prefix}/"):
            return 404, {}, ""
        upstream = next(turns)
        try:
            return request(upstream, path.removeprefix(prefix), method, body, headers | {"Host": "localhost"})
        except OSError:
            return 502, {"Content-Type": "text/html"}, "<h1>Bad Gateway</h1>"

    return http_server(forward)
