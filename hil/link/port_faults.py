"""Why a serial port will not open, or the board on it will not talk, in words."""

import errno
import re
import sys
from pathlib import Path

BOOT_BAUD = 115_200

_BOOT = re.compile(rb"rst:0x[0-9a-f]+ \((\w+)\)")
# What the ESP32's ROM and ESP-IDF print, most telling first.
_COMPLAINTS = {
    rb"Brownout detector was triggered|BROWN_OUT": (
        "keeps rebooting, as its supply browns out; charge its battery, or try another cable or USB port"
    ),
    rb"waiting for download": "is waiting in its bootloader; reset it, with nothing holding GPIO 0 low",
    rb"invalid header: 0x|flash read err|No bootable app": (
        "keeps rebooting, as it has no firmware that it can boot; flash it with teeter flash"
    ),
}
_CRASH = re.compile(
    rb"(?:Guru Meditation Error|abort\(\) was called|assert failed|\*\*\*ERROR\*\*\*)[ -~]{0,100}"
)


def why_it_will_not_talk(heard: bytes) -> str:
    """From the text that came in place of frames. Nothing, if that shows no cause."""
    for pattern, cause in _COMPLAINTS.items():
        if re.search(pattern, heard):
            return cause
    if crash := _CRASH.search(heard):
        return f"keeps rebooting, as its firmware crashes ({crash[0].decode()}); flash it again"
    boots = _BOOT.findall(heard)
    if len(boots) > 1:
        cause = boots[-1].decode()
        return f"keeps rebooting (last for {cause}); check its battery and cable, or flash it again"
    return "has booted, but not into teeter's firmware; flash it with teeter flash" if boots else ""


def why_it_will_not_open(error: Exception, port: str) -> str:
    """From pyserial's error. Nothing, unless the port is there and cannot be had."""
    number = getattr(error, "errno", None)
    # Windows denies access to a port that is open elsewhere, and pyserial passes that on only as text.
    if number in (errno.EAGAIN, errno.EBUSY) or (sys.platform == "win32" and "PermissionError" in str(error)):
        return "another program is using it; close any serial monitor or other teeter command"
    if number not in (errno.EACCES, errno.EPERM):
        return ""
    try:
        group = f"the group {Path(port).group()}"
    except (KeyError, OSError):
        group = "the group that owns it, usually dialout"
    return f"you do not have permission to use it; add yourself to {group}, then log in again"
