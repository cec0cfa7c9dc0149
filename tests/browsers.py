"""Chromium and Firefox, driven by Selenium, with nothing downloaded, reported or updated."""

import os
import shutil
from importlib import resources
from pathlib import Path

from tests.conftest import PROJECT, installed, lacking

os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true", SE_AVOID_BROWSER_DOWNLOAD="true")

DESKTOP, PHONE = (1280, 800), (340, 700)
_TOOLS = Path(os.environ.get("SHARDSMITH_TOOLS", PROJECT / ".venv/tools"))
_CHROMIUM_FLAGS = (
    "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking",
    "--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
)  # fmt: skip
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "app.update.enabled": False,
    "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


def _program(*names, cure):
    path = os.pathsep.join([os.environ.get("PATH", ""), str(_TOOLS / "browsers/bin")])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or lacking(f"{names[0]} is not on PATH; {cure}")


def _chromium(webdriver, downloads, is_dark):
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", cure="install Debian's chromium")
    for flag in (*_CHROMIUM_FLAGS, f"--blink-settings=preferredColorScheme={0 if is_dark else 1}"):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.enable_bidi = True
    service = webdriver.ChromeService(_program("chromedriver", cure="install Debian's chromium-driver"))
    return webdriver.Chrome(options, service)


def _firefox(webdriver, downloads, is_dark):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox", cure="install Debian's firefox-esr")
    options.add_argument("-headless")
    own = {"browser.download.dir": str(downloads), "layout.css.prefers-color-scheme.content-override": int(not is_dark)}
    for name, value in (_FIREFOX_PREFERENCES | own).items():
        options.set_preference(name, value)
    options.enable_bidi = True
    service = webdriver.FirefoxService(_program("geckodriver", cure="run scripts/setup-browsers"))
    return webdriver.Firefox(options, service)


class Browser:
    """One window. Elements are named by CSS selectors, and only those that are displayed count."""

    def __init__(self, name, downloads, is_dark=False):
        webdriver = installed("selenium.webdriver", "test")
        self.downloads, self.is_dark, self.trouble = downloads, is_dark, []
        self.driver = {"chromium": _chromium, "firefox": _firefox}[name](webdriver, downloads, is_dark)
        self.driver.script.add_javascript_error_handler(self.trouble.append)
        self.driver.script.add_console_message_handler(self.trouble.append)
        self._size = None

    def visit(self, path, size=DESKTOP):
        if size != self._size:
            viewport, self._size = dict(zip(("width", "height"), size, strict=True)), size
            self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)
        self.driver.get(Path(path).as_uri())
        self.wait_for("document.body.classList.contains('ready')")
        return self

    def value(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def wait_for(self, expression):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 20, 0.03).until(lambda _: self.value(expression), f"{expression}: {self.trouble}")

    def all(self, selector, text=""):
        return self.value(
            "[...document.querySelectorAll(arguments[0])]"
            ".filter((one) => one.checkVisibility() && one.textContent.includes(arguments[1]))",
            selector,
            text,
        )

    def texts(self, selector):
        texts = self.value("arguments[0].map((one) => one.innerText)", self.all(selector))
        return [" ".join(text.split()) for text in texts]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def click(self, selector, text=""):
        element = self.all(selector, text)[0]
        self.value("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def type(self, selector, text):
        self.all(selector)[0].send_keys(text)

    def choose(self, selector, text):
        options = self.all(selector)[0].find_elements("tag name", "option")
        next(option for option in options if option.text.startswith(text)).click()

    def press(self, key):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(getattr(Keys, key)).perform()

    def rectangles(self, selector):
        return self.value("arguments[0].map((one) => one.getBoundingClientRect().toJSON())", self.all(selector))

    def style(self, selector, name):
        return self.value("getComputedStyle(arguments[0])[arguments[1]]", self.all(selector)[0], name)

    def accessibility_faults(self):
        """What axe-core finds, of any impact, under WCAG 2.2 AA and its own best practices."""
        if not self.value("'axe' in window"):
            self.driver.execute_script(
                (resources.files(installed("axe_playwright_python", "test")) / "axe.min.js").read_text()
            )
        violations = self.value(
            "axe.run({resultTypes: ['violations'], rules: {'target-size': {enabled: true}}})"
            ".then((result) => result.violations)"
        )
        return [(fault["id"], fault["impact"], fault["nodes"][0]["html"][:200]) for fault in violations]
