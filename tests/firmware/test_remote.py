import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teeter.firmware import protocol
from teeter.firmware.protocol import DTYPES, REQUESTS, Message
from teeter.firmware.remote import Remote, reply

OWN = "http://192.168.4.1"


@given(st.integers(1, 999_999_999), st.integers(-1000, 1000), st.integers(-1000, 1000))
def test_a_command_reads_back(client, speed, turn):
    verdict, request = Remote(OWN).post(OWN, f"{client} drive {speed} {turn}".encode())
    assert (verdict, request["kind"]) == ("obey", REQUESTS["drive"])
    assert request["values"] == pytest.approx([speed / 1000, turn / 1000])


@given(
    st.lists(st.sampled_from(["7", "0", "-", " ", " drive", " stop", " resume", " 5", "9999", "\0", "nan"]))
)
def test_nothing_but_the_grammar_is_obeyed(pieces):
    body = "".join(pieces)
    match = re.fullmatch(r"(\d{1,9}) (?:stop|resume|drive (-?\d{1,9}) (-?\d{1,9}))", body)
    valid = match and int(match[1]) and all(abs(int(share or 0)) <= 1000 for share in match.groups()[1:])
    assert Remote(OWN).post(OWN, body.encode())[0] == ("obey" if valid else "malformed")


@pytest.mark.parametrize(
    "origin", ["", "null", OWN + "0", OWN[:-1], OWN + ".other.test", "https://192.168.4.1"]
)
def test_other_origins_are_refused(origin):
    assert Remote(OWN).post(origin, b"1 stop")[0] == "foreign"


@pytest.mark.parametrize("start_s", [0, 2**32 / 1000 - 1])
def test_one_driver_at_a_time_but_anyone_may_stop(start_s):
    remote = Remote(OWN)
    posts = [
        (0.0, b"1 drive 500 0", "obey"),
        (1.5, b"2 drive -500 0", "watch"),
        (1.5, b"2 resume", "watch"),
        (1.5, b"2 stop", "obey"),
        (1.9, b"1 drive 0 0", "obey"),
        (3.8, b"2 drive 0 0", "watch"),
        (4.0, b"2 drive 0 0", "obey"),
        (4.1, b"1 drive 0 0", "watch"),
    ]
    assert [remote.post(OWN, body, start_s + time_s)[0] for time_s, body, _ in posts] == [
        post[2] for post in posts
    ]


@given(st.binary(min_size=DTYPES["status"].itemsize, max_size=DTYPES["status"].itemsize))
def test_any_status_gives_json(payload):
    status = Message("status", payload).record
    assert json.loads(reply(status, True))["title"] == protocol.describe(status)["title"]
