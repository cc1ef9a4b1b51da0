"""Run the HIL tests on each program given as an argument, a native build of the shipped policy."""

import sys

from teeter.hil.checks.sequence import Options, run_on_link
from teeter.hil.link.virtual_board import run_board
from teeter.training.policy.loading import load_policy

for program in sys.argv[1:]:
    with run_board([program], program) as link:
        report = run_on_link(load_policy(), link, Options(steps=1000, seconds=2))
    print(report)
    if not report.passed:
        sys.exit(1)
