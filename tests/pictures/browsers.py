"""Chromium and Firefox behind the few actions that the page's tests need. All input is real."""

import shutil
import socket
import time
from contextlib import contextmanager

from tests.pictures.support import chromium

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
WIDTH, HEIGHT = 1100, 640


class Browser:
    def open(self, path, address=""):
        self.goto("about:blank")
        self.goto(path.as_uri() + address)

    def of(self, selector, expression):
        return self.evaluate(f"document.querySelector({selector!r}).{expression}")

    def text(self, selector):
        return self.of(selector, "textContent").strip()

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)"
        )

    def box(self, selector):
        return self.of(selector, "getBoundingClientRect().toJSON()")

    def enter(self, selector, text):
        """Type over what a field holds, key by key, and press Enter."""
        self.click(selector)
        self.of(selector, "select()")
        self.type(selector, str(text))
        self.press(selector, "Enter")

    def travel(self, steps):
        """Back or forward in the history, within the page."""
        before = self.evaluate("location.hash")
        self.evaluate(f"history.go({steps})")
        wait_for(lambda: self.evaluate("location.hash") != before)


class Chromium(Browser):
    def __init__(self, page):
        self.page, self.problems = page, []
        self.goto, self.evaluate, self.reload = page.goto, page.evaluate, page.reload
        self.click, self.press = page.click, page.press
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("console", lambda message: self.problems.append(message.text))
        page.on(
            "request", lambda r: r.url.startswith(("file:", "data:")) or self.problems.append(r)
        )

    def type(self, _, text):
        self.page.keyboard.type(text)

    def drag(self, start, *ends):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for end in ends:
            self.page.mouse.move(*end)
        self.page.mouse.up()

    def download(self, selector):
        with self.page.expect_download() as started:
            self.click(selector)
        return started.value.path().read_bytes()


class Firefox(Browser):
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.problems = driver, downloads, []
        self.goto, self.reload = driver.navigate, driver.refresh

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, selector, text):
        self.driver.actions.sequence("key", "keys").send_keys(text).perform()

    def press(self, selector, key):
        from marionette_driver.keys import Keys

        self.of(selector, "focus()")
        self.type(selector, {"Enter": Keys.ENTER, "ArrowUp": Keys.ARROW_UP}[key])

    def drag(self, start, *ends):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*map(round, start)).pointer_down()
        for end in ends:
            mouse.pointer_move(*map(round, end))
        mouse.pointer_up().perform()

    def download(self, selector):
        def finished():
            files = list(self.downloads.iterdir())
            whole = len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size
            return files[0] if whole else None

        self.click(selector)
        content = (path := wait_for(finished)).read_bytes()
        path.unlink()
        return content


def wait_for(find, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def in_chromium(_):
    with chromium() as browser:
        yield Chromium(browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, offline=True))


@contextmanager
def in_firefox(folder):
    from marionette_driver.marionette import Marionette

    (downloads := folder / "downloads").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preferences = {
        "browser.download.dir": str(downloads),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
        "network.dns.disabled": True,  # so that the browser's own services reach no network
    }
    driver = Marionette(
        "127.0.0.1",
        port,
        bin=FIREFOX,
        headless=True,
        prefs=preferences,
        workspace=str(folder),
        gecko_log=str(folder / "log"),
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=WIDTH, height=HEIGHT + 90)
        yield Firefox(driver, downloads)
    finally:
        driver.cleanup()
