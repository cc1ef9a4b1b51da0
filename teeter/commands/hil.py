"""`teeter hil`"""

from typing import Any

import click

from teeter.common import defaults
from teeter.options import PATH, finish, json_option, policy_command, starting, wired_as_option


@policy_command("hil")
@click.option(
    "--port",
    required=True,
    help="A serial port, a pyserial URL, virtual (this computer) or xtensa (an ESP32 under QEMU).",
)
@click.option("--faults", is_flag=True, help="Also inject every fault case.")
@click.option("--real-time", is_flag=True, help="Also run against the clock, and report latency.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first check that fails.")
@click.option("--out", type=PATH, help="Write report.html, report.json, junit.xml and the traces here.")
@wired_as_option
@click.option("--steps", type=int, default=defaults.HIL_STEPS, help="To replay, or 250 if fewer.")
@click.option("--seconds", type=int, default=defaults.HIL_SECONDS, help="Of closed loop, or more if needed.")
@click.option("--seed", type=int, default=defaults.HIL_SEED, help="Of the simulated worlds and noise.")
@click.option("--sanitize", is_flag=True, help="Build the virtual board with address and undefined checks.")
@json_option
def command(as_json: bool, **options: Any) -> None:
    """Test the firmware on a board, against a simulated robot."""
    with starting():
        from teeter import run_hil

    finish(run_hil(**options), as_json)
