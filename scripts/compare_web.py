"""Planted bugs found in equal time by `explore`, gremlins.js and Bombadil. The table of docs/explore-web.md.

    npm install --prefix TOOLS gremlins.js @antithesishq/bombadil
    python scripts/compare_web.py TOOLS [--seconds 60] [--repeats 3]

The pages are in tests/explore/pages. Each tells the server when a bug is hit, so all tools are counted
alike. A tool's time starts when it first asks for the page, and the tools run one after another.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

from evopolicygym.explore.web import Site
from evopolicygym.explore.web.browser import FLAGS, Browser, fence, find_chromium

PAGES = Path(__file__).parents[1] / "tests" / "explore" / "pages"
BUGS = {page.name: re.findall(r'bug\("(.+?)"\)', page.read_text()) for page in sorted(PAGES.glob("*.html"))}

# With `aimed`, a horde that is set up for such pages: it clicks only buttons, fills fields and waits less.
HORDE = """([seed, aimed]) => void gremlins.createHorde({
  randomizer: new gremlins.Chance(seed),
  mogwais: [gremlins.mogwais.alert()],  // not gizmo, which stops the horde after ten errors
  strategies: [gremlins.strategies.distribution({ nb: 1e9, delay: aimed ? 1 : 10 })],
  logger: { log() {}, info() {}, warn() {}, error() {} },
  ...(aimed && { species: [
    gremlins.species.clicker({
      clickTypes: ["click"],
      showAction() {},
      positionSelector() {
        const buttons = [...document.querySelectorAll("button:enabled")];
        const button = buttons[Math.floor(Math.random() * buttons.length)];
        button.scrollIntoView({ block: "nearest" });
        const box = button.getBoundingClientRect();
        return [box.x + box.width / 2, box.y + box.height / 2];
      },
    }),
    gremlins.species.formFiller({ showAction() {} }),
  ] }),
}).unleash()"""
RELOAD_SECONDS = 10  # a horde cannot reset a page by itself


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.start = self.server.start or time.monotonic()
        super().do_GET()

    def do_POST(self):
        self.server.hits.setdefault(self.path.removeprefix("/hit/"), time.monotonic() - self.server.start)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=PAGES)) as server:
        server.start, server.hits = None, {}
        server.handle_error = lambda *arguments: None  # a browser that leaves in mid-answer
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def explore(url, seconds, seed, tools, folder):
    options = ["--time", str(seconds), "--seed", str(seed), "--shrink-steps", "0", "--out", folder]
    done = subprocess.run(
        [sys.executable, "-m", "evopolicygym", "explore", url, *options], capture_output=True
    )
    assert done.returncode in (0, 3), done.stderr.decode()


def gremlins(url, seconds, seed, tools, folder, aimed=False):
    browser = Browser(Site(url).origins)
    try:
        page, end = browser.context.new_page(), time.monotonic() + seconds
        page.add_init_script(path=tools / "node_modules/gremlins.js/dist/gremlins.min.js")
        while (left := end - time.monotonic()) > 0:
            page.goto(url)
            page.evaluate(HORDE, [seed := seed + 1000, aimed])
            page.wait_for_timeout(1000 * min(left, RELOAD_SECONDS))
    finally:
        browser.close()


def bombadil(url, seconds, seed, tools, folder):
    """Its default properties and actions. It takes no seed, and goes on after a violation."""
    # Its browser gets the same flags as the others', and so can reach only this server.
    wrapper = Path(folder, "chromium")
    with fence(Site(url).origins) as flags:
        wrapper.write_text(
            f'#!/bin/sh\nexec {shlex.quote(find_chromium())} "$@" {shlex.join([*FLAGS, *flags])}\n'
        )
        wrapper.chmod(0o755)
        command = [tools / "node_modules/.bin/bombadil", "browser", "test", url, "--headless", "--no-sandbox"]
        command += ["--time-limit", f"{seconds}s", "--output-path", Path(folder, "out")]
        done = subprocess.run(
            command, env=os.environ | {"CHROME": str(wrapper)}, capture_output=True, text=True
        )
    assert done.returncode in (0, 2), done.stdout[-2000:] + done.stderr[-2000:]


TOOLS = {
    "explore": explore,
    "gremlins.js": gremlins,
    "gremlins.js, aimed": partial(gremlins, aimed=True),
    "Bombadil": bombadil,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--seconds", type=int, default=60, help="for each tool on each page")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", action="append", choices=TOOLS)
    given = parser.parse_args()
    found = {tool: Counter() for tool in given.only or TOOLS}
    for seed, page, tool in product(range(given.repeats), BUGS, found):
        with serving() as server, tempfile.TemporaryDirectory() as folder:
            url = f"http://127.0.0.1:{server.server_port}/{page}"
            TOOLS[tool](url, given.seconds, seed, given.tools.resolve(), folder)
        hits = {bug: round(when, 1) for bug, when in server.hits.items() if when <= given.seconds}
        found[tool].update(list(hits))
        print(page, tool, hits, file=sys.stderr, flush=True)
    print("| Page | Depth |", " | ".join(found), "|")
    for page, bugs in BUGS.items():
        for bug in sorted(bugs, key=depth):
            print(
                f"| {Path(page).stem} | {depth(bug)} |", " | ".join(str(n[bug]) for n in found.values()), "|"
            )
    print(
        "| Mean in a search | |", " | ".join(f"{n.total() / given.repeats:.1f}" for n in found.values()), "|"
    )


def depth(bug):
    return int(bug.partition("-")[0])


if __name__ == "__main__":
    main()
