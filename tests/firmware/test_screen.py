"""An owner can tell the state without a computer."""

import os
import re
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib import image

from teeter.common.native import build_library
from teeter.firmware import protocol
from teeter.firmware.binding import FOLDER, constant, declare, ffi, pointer, read_sources
from teeter.firmware.protocol import EVENTS, LOG_STATES, STATES

declare("balancer/screen/screen.h")
CAUSES = [name for name in EVENTS if EVENTS[name] >= EVENTS["stalled"]] + ["tipped", "picked_up", "stop"]


def status_of(state, reason, log_state=0, battery=100):
    status = protocol.new("status", log_state=log_state, battery_percent=battery)
    status["sample"]["state"], status["sample"]["reason"] = STATES[state], EVENTS[reason]
    return status


def test_each_cause_has_words_of_its_own_that_fit_the_screen():
    assert len({protocol.describe(status_of("fault", name)[0])["cause"] for name in CAUSES} - {""}) == len(
        CAUSES
    )
    glyphs = set(re.findall(r"\{'(.)'", (FOLDER / "balancer/screen/font.h").read_text())) | {" "}
    for situation in product(STATES, EVENTS, LOG_STATES.values(), (100, 25)):
        words = protocol.describe(status_of(*situation)[0])
        assert set("".join(words.values()).upper()) <= glyphs
        assert max(map(len, words.values())) <= constant("TEETER_LONGEST_LINE") >= 2 * len(words["title"])


def test_each_fault_has_advice_of_its_own_and_every_state_has_some():
    faults = [name for name in EVENTS if EVENTS[name] >= EVENTS["stalled"] and name != "booted"]
    advice = {protocol.describe(status_of("fault", name)[0])["advice"] for name in [*faults, "none"]}
    assert len(advice) == len(faults) + 1
    for state in STATES:
        words = protocol.describe(status_of(state, "none")[0])
        assert words["advice"] and ("resume" in words["buttons"]) == (state in ("stopped", "fault"))


def test_it_fills_the_screen_and_then_redraws_only_what_changed():
    library = ffi.dlopen(str(build_library(read_sources("**/*.h", "balancer/words.c", "balancer/screen/*"))))
    screen, pixels, rows = ffi.new("teeter_screen *"), np.zeros((240, 320), np.uint16), []

    @ffi.callback("teeter_draw_row")
    def draw_row(y, row):
        rows.append(y)
        pixels[y] = ffi.unpack(row, 320)

    library.teeter_screen_show_network(screen, b"TEETER-1A2B", b"B8S5Z2G6QUV", b"192.168.4.1")
    fault, low = status_of("fault", "picked_up"), status_of("fault", "picked_up", battery=25)
    library.teeter_screen_draw(screen, pointer(fault), draw_row)
    assert rows == list(range(240)) and not pixels[134:168].any()
    library.teeter_screen_draw(screen, pointer(low), draw_row)
    assert rows[240:] == list(range(134, 168)) and pixels[134:168].any()
    if folder := os.environ.get("TEETER_SCREENSHOTS"):
        image.imsave(
            Path(folder, "lcd.png"),
            np.dstack([(pixels >> 11) / 31, (pixels >> 5 & 63) / 63, (pixels & 31) / 31]),
        )
