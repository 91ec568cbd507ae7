"""A real Chromium, on pages that these tests serve on loopback."""

import json
import runpy
import select
import shutil
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from evopolicygym.cli.commands.explore import command
from evopolicygym.cli.traces import replay_trace
from evopolicygym.errors import ConfigError
from evopolicygym.explore import AdapterError, play
from evopolicygym.explore.web import Site, WebPage

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        status = int(path[1:4]) if path[1:4].isdigit() else 200
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Location", self.path.partition("?")[2])
        self.end_headers()
        self.wfile.write(self.server.html.encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.html, server.url = "", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def visit(server):
    """Plays a script on some HTML. All share one browser, which also shows that a reset is complete."""
    site = Site(server.url, invariants=["!window.broken"], ignore=["harmless"])
    with WebPage(site) as page:

        def visit(html, *script, seed=1):
            server.html = html
            return play(page, script, seed=seed, dt=0.25)

        visit.page = page
        yield visit


def button(name, script):
    return f'<button onclick="{script}">{name}</button>'


GO = 'click button "Go"'


@needs_chromium
@pytest.mark.parametrize(
    ("script", "finding"),
    [
        ("null.x", "uncaught TypeError: Cannot read properties of null (reading 'x')"),
        ("setTimeout(() => { throw Error('row 17') }, 100)", "uncaught Error: row N"),
        ("Promise.reject(RangeError('no'))", "unhandled rejection: RangeError: no"),
        ("fetch('/503/orders/12', {method: 'POST'})", "HTTP 503 from POST /N/orders/N"),
        ("location = '/500'", "HTTP 500 from GET /N"),
        ("broken = true", "invariant is false: !window.broken"),
        ("fetch('/404'); console.error('x'); Promise.reject(1).catch(() => {}); confirm('?')", ""),
        ("throw Error('harmless')", ""),
    ],
)
def test_what_goes_wrong_is_a_finding_and_nothing_else(visit, script, finding):
    trace = visit(button("Go", script), GO)
    assert (len(trace.steps), trace.finding) == (1, finding)


@needs_chromium
@pytest.mark.parametrize(
    ("script", "typed", "finding"),
    [
        ("out.innerHTML = value", "<x-typed>", "typed text comes back as markup in p#out"),
        (
            "out.innerHTML = `<i title='${value}'>`",
            "' x-typed='",
            "typed text comes back as an attribute of #out i",
        ),
        ("out.textContent = out.title = value", "<x-typed>", ""),
        ("JSON.parse(value)", "milk", "uncaught SyntaxError: Unexpected token '…', \"…\" is not valid JSON"),
    ],
)
def test_typed_text_is_followed(visit, script, typed, finding):
    html = f'<input aria-label="Name" onchange="{script}"><p id="out">'
    assert visit(html, ('enter textbox "Name"', typed)).finding == finding


@needs_chromium
def test_controls_are_those_that_a_user_can_reach(visit):
    visit("""
        <style>li i { display: none } li:hover i { display: inline }</style>
        <button>Cart (3)</button> <button>Ok</button> <button>Ok</button> <button disabled>Off</button>
        <button hidden>Hidden</button> <a href="/in">In</a> <a href="mailto:a@example.com">Out</a>
        <label>Size <select><option>S<option>M</select></label> <label><input type="checkbox"> Gift</label>
        <span style="cursor: pointer">More</span> <b ondblclick="0">Title</b> <li>Row <i>x</i></li>
        <p style="position: relative"><button>Under</button><u style="position: absolute; inset: 0"></u></p>
        <div><template shadowrootmode="open"><button>Shadow</button></template></div>
        <script>const URL = "/api"; class Node {}; var navigation = 1</script>
        <p style="margin-top: 3000px"><input type="date" title="Day">
    """)
    assert list(visit.page.offers) == [
        *('click button "Cart (N)"', 'click button "Ok"', 'click button "Ok" [2]', 'click link "In"'),
        *('fill combobox "Size"', 'click checkbox "Gift"', 'click span "More"', 'double-click b "Title"'),
        *('hover li "Row"', 'click button "Shadow"', 'fill textbox "Day"'),
    ]


@needs_chromium
def test_storage_time_and_randomness_start_afresh_and_go_on_across_a_reload(visit):
    show = "[localStorage.n, sessionStorage.length, document.cookie, Date.now(), Math.random()]"
    store = f"out.textContent = {show}; localStorage.n = sessionStorage.n = 1; "
    store += "document.cookie = 'a=1; expires=' + new Date(Date.now() + 60000).toUTCString()"
    html = '<p id="out"></p>' + button("Go", store)
    first, again = (visit(html, GO, "reload", GO) for _ in range(2))
    assert first == again != visit(html, GO, "reload", GO, seed=2)
    before, after = (first.steps[n].observation.coverage[-1].split(",") for n in (0, 2))
    assert (before[:3], after[:3]) == (["#out:", "0", ""], ["#out:1", "1", "a=1"])
    assert before[3] < after[3] and before[4] != after[4]


@needs_chromium
def test_a_fault_of_loading_does_not_hide_the_rest_of_the_page(visit):
    html = button("Go", "throw Error('second')") + "<script>throw Error('first')</script>"
    assert visit(html, "see fault 1 of loading").finding == "uncaught Error: first"
    assert visit(html, GO).finding == "uncaught Error: second"


@needs_chromium
def test_nothing_reaches_another_origin(visit):
    with socket.create_server(("127.0.0.1", 0)) as other, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{other.getsockname()[1]}"
        stun = f"stun:127.0.0.1:{datagrams.getsockname()[1]}"
        html = f"""
            <img src="http://{host}/"> <iframe src="http://{host}/"></iframe> <script src="http://{host}/"></script>
            <link rel="preconnect" href="http://{host}/"> <a href="/302?http://{host}/">Away</a>
            <button onclick="go()">Go</button>
            <script>function go() {{
                fetch("http://{host}/"); fetch("/307?http://{host}/"); new WebSocket("ws://{host}/");
                navigator.sendBeacon("http://{host}/"); open("http://{host}/");
                new Worker(URL.createObjectURL(new Blob(["fetch('http://{host}/').catch(() => {{}})"])));
                const peer = new RTCPeerConnection({{iceServers: [{{urls: "{stun}"}}]}});
                peer.createDataChannel(""); peer.setLocalDescription();
            }}</script>
        """
        trace = visit(html, GO, GO, 'click link "Away"')
        assert (len(trace.steps), trace.final.outcome) == (3, "ended")
        assert f"http://{host}" in visit.page.search_warnings[0]
        assert select.select([other, datagrams], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "url",
    [
        "http://shop.invalid/",
        "http://localhost.invalid/",
        "http://127.0.0.1@shop.invalid/",
        "http://shop.invalid\\@127.0.0.1/",
        "http://*/",
        "file:///a",
    ],
)
def test_only_loopback_is_taken_without_being_named(url):
    """A Site only reads its addresses: nothing here makes a connection."""
    with pytest.raises(ConfigError, match=r"--allow-host|not an address"):
        Site(url)
    with pytest.raises(ConfigError, match=r"--allow-host|not an address"):
        Site("http://[::1]:8000/", allow_origins=[url], allow_hosts=["other.invalid"])
    assert Site("http://Shop.invalid/", allow_hosts=["shop.invalid"]).origins[0].port == 80


@needs_chromium
def test_a_setup_file_an_allowed_origin_and_a_hang(server, tmp_path):
    (setup := tmp_path / "site_setup.py").write_text(
        "def log_in(page): page.get_by_role('button', name='Log in').click()\n"
        "def check_title(page): assert page.title() != 'bad', 'the title is bad'\n"
    )
    with serving() as api:
        inside = button("Go", "document.title = 'bad'") + button("Spin", "for (;;);")
        inside += button("Call", f"fetch('{api.url}/500', {{mode: 'no-cors'}})")
        server.html = button("Log in", "sessionStorage.user = 1") + f"<main hidden>{inside}</main>"
        server.html += "<script>document.querySelector('main').hidden = !sessionStorage.user</script>"
        with WebPage(Site(server.url, setup=setup, allow_origins=[api.url], hang_seconds=1.5)) as page:
            assert play(page, ['click button "Call"']).finding == "HTTP 500 from GET /N"
            assert play(page, ['click button "Spin"']).finding == 'hang after click button "Spin"'
            checked = play(page, [GO])
            assert (checked.finding, checked.detail) == ("check_title fails", "the title is bad")


@needs_chromium
def test_a_page_that_is_not_there_is_an_error(server):
    with WebPage(f"{server.url}/404") as page, pytest.raises(AdapterError, match="answers 404"):
        play(page, [])


@needs_chromium
def test_from_an_address_to_a_test_that_fails_until_the_bug_is_fixed(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.html = '<input aria-label="It\'s &quot;a&quot;" onchange="if (value) more.hidden = false">'
    server.html += '<p id="more" hidden>' + button("Save", "save()")
    found = CliRunner().invoke(command, [server.url, "--max-findings=1", "--steps=300", "--json"])
    (finding,) = json.loads(found.stdout)["findings"]
    assert (found.exit_code, finding["finding"]) == (3, "uncaught ReferenceError: save is not defined")
    assert finding["action_names"] == ['enter textbox "It\'s "a""', 'click button "Save"']
    assert finding["arguments"] == ["a", None]
    assert Path(finding["screenshot"]).read_bytes().startswith(b"\x89PNG")
    (test,) = [value for name, value in runpy.run_path(finding["test"]).items() if name.startswith("test_")]
    server.html = button("New", "") + server.html
    replay_trace(finding["trace"], server.url, as_json=False)
    with pytest.raises(AssertionError, match="save is not defined"):
        test()
    server.html += "<script>function save() {}</script>"
    test()
