"""Headless Chromium, driven through its debugging pipe. It opens local files, and resolves no name."""
import contextlib
import json
import os
import select
import subprocess

import support

FLAGS = ["--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--disable-extensions", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND"]
WIDTH, HEIGHT = 1280, 720


class Browser:
    def __init__(self, process):
        self._process = process
        self._unread = b""
        self._asked = 0
        self._events = []
        self._session = {}
        target = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", targetId=target["targetId"], flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.ask(f"{domain}.enable")
        self.ask("Emulation.setDeviceMetricsOverride", width=WIDTH, height=HEIGHT, deviceScaleFactor=1,
                 mobile=False)

    def _next(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 120)[0], "the browser does not answer"
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, "the browser has ended"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        self._events.append(json.loads(message))
        return self._events[-1]

    def tell(self, method, **parameters):
        self._asked += 1
        request = {"id": self._asked, "method": method, "params": parameters} | self._session
        self._process.stdin.write(json.dumps(request) + "\0")
        self._process.stdin.flush()

    def ask(self, method, **parameters):
        self.tell(method, **parameters)
        while (answer := self._next()).get("id") != self._asked:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _seen(self, *methods):
        return [each["params"] for each in self._events if each.get("method") in methods]

    def open(self, path, scheme="light"):
        self.ask("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._events.clear()
        self.ask("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._next()

    def value(self, expression):
        answer = self.ask("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.value(f"document.querySelector({json.dumps(selector)}).innerText").replace("\u00a0", " ")

    def boxes(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          ".map((each) => each.getBoundingClientRect().toJSON())")

    def problems(self):
        """Script errors, what the browser has logged, and requests for anything but the page itself."""
        self.value("0")
        return (self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
                + self._seen("Network.requestWillBeSent")[1:])


@contextlib.contextmanager
def opened(folder):
    with support.started("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh",
                         support.program("chromium"), *FLAGS, f"--user-data-dir={folder}", "about:blank",
                         env={"HOME": str(folder)}, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL,
                         memory=16 * support.GIB) as process:
        browser = Browser(process)
        yield browser
        browser.tell("Browser.close")
        process.wait(60)
