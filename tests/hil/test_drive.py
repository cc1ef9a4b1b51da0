"""The phone page in headless Chromium. TEETER_SCREENSHOTS names a folder for pictures of it."""

import http.client
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from support import require_tools
from teeter.hil.physical.driving import serving
from teeter.hil.physical.session import open_session


@pytest.fixture
def server(policy):
    done = threading.Event()
    with (
        open_session(policy, "virtual", balancing=True, real_time=True) as session,
        serving(session) as served,
    ):

        def relay():
            while not done.is_set():
                served.relay()

        thread = threading.Thread(target=relay)
        thread.start()
        served.simulator = session.owner._bench.simulator
        yield served
        done.set()
        thread.join()


@pytest.fixture(scope="module")
def phone():
    require_tools("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"):
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_experimental_option(
        "mobileEmulation", {"deviceMetrics": {"width": 360, "height": 640, "touch": True}}
    )
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


def wait(browser, condition):
    WebDriverWait(browser, 30, 0.05).until(lambda _: condition())


def says(browser, identifier, text):
    wait(browser, lambda: text in browser.find_element("id", identifier).text)
    if folder := os.environ.get("TEETER_SCREENSHOTS"):
        browser.save_screenshot(Path(folder, f"{text}.png"))


def touch(browser, phase, identifier=None, right=0, down=0):
    points = []
    if identifier:
        box = browser.find_element("id", identifier).rect
        points = [{"x": box["x"] + box["width"] / 2 + right, "y": box["y"] + box["height"] / 2 + down}]
    browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": points})


def tap(browser, identifier):
    touch(browser, "Start", identifier)
    touch(browser, "End")


def post(server, body, origin="own"):
    headers = {"Origin": server.url if origin == "own" else origin} if origin else {}
    with closing(http.client.HTTPConnection("127.0.0.1", server.server_port, timeout=30)) as connection:
        connection.request("POST", "/command", body, headers)
        return connection.getresponse().status


def test_driving_stopping_and_losing_the_link(server, phone):
    phone.get(server.url)
    says(phone, "title", "Balancing")
    assert phone.execute_script("return [document.body.scrollWidth, document.body.scrollHeight]") == [
        360,
        640,
    ]

    touch(phone, "Start", "stick")
    touch(phone, "Move", "stick", right=-40, down=-50)
    wait(phone, lambda: server.simulator.speed[0] > 0.15 and server.simulator.yaw_rate[0] > 0.5)
    says(phone, "speed", "0.")
    touch(phone, "End")
    wait(phone, lambda: not any(server.status["command"].tolist()))

    tap(phone, "stop")
    says(phone, "title", "Stopped")
    assert not server.status["sample"]["channels"].any()
    wait(phone, phone.find_element("id", "resume").is_enabled)
    tap(phone, "resume")
    says(phone, "title", "Balancing")

    touch(phone, "Start", "stick", down=-50)
    wait(phone, lambda: server.status["command"]["speed_m_s"] > 0)
    time_outs = server.status["counters"]["command_timeouts"]
    with server.rules_lock:  # no post gets through
        says(phone, "title", "No link")
        wait(phone, lambda: server.status["counters"]["command_timeouts"] > time_outs)
    says(phone, "title", "Balancing")
    wait(phone, lambda: not any(server.status["command"].tolist()))  # though the finger is still down
    touch(phone, "End")


def test_a_second_phone_watches_but_can_stop(server, phone):
    phone.get("about:blank")
    post(server, "7 drive 0 0")
    phone.get(server.url)
    wait(
        phone,
        lambda: post(server, "7 drive 0 0") and "Someone else" in phone.find_element("id", "notice").text,
    )
    tap(phone, "stop")
    says(phone, "title", "Stopped")


def test_other_origins_and_bad_posts_are_refused(server):
    assert server.server_address[0] == "127.0.0.1"
    assert [post(server, "1 stop", origin) for origin in ("http://other.test", "null", None)] == [403] * 3
    assert [post(server, body) for body in ("1 fly", "1 drive 0 1001", "x" * 1000)] == [400] * 3
    assert post(server, "1 drive 0 0") == 200
    assert not server.status["counters"]["events"].any()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_drives_a_robot_on_a_port_and_ends_on_ctrl_c(robot_at_url):
    with robot_at_url() as (url, bench):
        command = [sys.executable, "-m", "teeter", "drive", "--port", url]
        restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=restore) as process:
            try:
                address = process.stdout.readline().split()[1]
                served = SimpleNamespace(url=address, server_port=urlsplit(address).port)
                wait(None, lambda: post(served, "1 drive 600 0") and bench.simulator.speed[0] > 0.15)
            finally:
                process.send_signal(signal.SIGINT)
    assert process.returncode == 130
