"""The person who handles the robot, and a simulated one who does as they would."""

from collections.abc import Callable

from rich.prompt import Confirm

from teeter.common.ctrl_c import waiting
from teeter.common.errors import TeeterError
from teeter.common.progress import console
from teeter.firmware.protocol import LOG_STATES
from teeter.hil.bench.lock_step import Bench
from teeter.hil.bench.virtual_robot import robot_link
from teeter.hil.link.client import Client, state_is

INSTRUCTIONS = {
    "lay down": "Lay the robot down, and leave it still.",
    "hold upright": "Hold the robot upright and still, with its wheels off the table.",
    "tip forward": "Tip it forward by about 45° and hold it. A BALA2's buttons are at its back.",
    "straighten": "Bring it back upright.",
    "tip left": "Tip it towards its own left by about 45° and hold it.",
    "roll left": "Turn its left wheel by hand, half a turn, as it would roll going forward.",
    "roll right": "Turn its right wheel by hand, half a turn, as it would roll going forward.",
    "free the wheels": "Hold the robot or lay it down, so that both wheels can spin freely.",
    "stand": "Stand it upright on the floor, with the cable slack, and hold it until it says Balancing.",
    "let go": "Let go, and be ready to catch it.",
    "pick up": "Pick it up, and hold it leaning a little.",
    "catch": "Get ready to catch it.",
    "record untethered": (
        "Unplug the robot and follow its screen: hold C to resume, stand it up, let it balance, and press B "
        "when the log is full. Once it says 'Log saved', plug it in again."
    ),
}


class Owner:
    def __init__(self, agrees: bool = False) -> None:
        self._agrees = agrees

    def tell(self, instruction: str) -> None:
        """For a move that the robot's own sensors will show."""
        console.print(f"> {INSTRUCTIONS[instruction]}")

    def wait_for(self, instruction: str) -> None:
        self.tell(instruction)
        with waiting():
            console.input("  Then press Enter: ")

    def permit(self, question: str) -> None:
        """Comes before anything that moves a wheel."""
        with waiting():
            agreed = self._agrees or Confirm.ask(question, console=console, default=False)
        if not agreed:
            raise TeeterError("stopped there, as you chose")


class SimulatedOwner(Owner):
    def __init__(self, bench: Bench) -> None:
        super().__init__(agrees=True)
        self._bench, hand = bench, bench.hand
        self._moves: dict[str, Callable[[], None]] = {
            "lay down": lambda: hand.move(80, lifted=True),
            "hold upright": lambda: hand.move(lifted=True),
            "tip forward": lambda: hand.move(45, lifted=True),
            "straighten": lambda: hand.move(lifted=True),
            "tip left": lambda: hand.move(roll_deg=-45, lifted=True),
            "roll left": lambda: hand.roll_wheel(0),
            "roll right": lambda: hand.roll_wheel(1),
            "free the wheels": lambda: hand.move(60, lifted=True),
            "stand": hand.move,
            "let go": hand.let_go,
            "pick up": lambda: hand.move(8, lifted=True, seconds=0.3),
            "catch": lambda: None,
            "record untethered": self._record_untethered,
        }

    def tell(self, instruction: str) -> None:
        super().tell(instruction)
        self._moves[instruction]()

    def wait_for(self, instruction: str) -> None:
        self.tell(instruction)
        self._bench.run(0.8)

    def _record_untethered(self) -> None:
        bench, screen = self._bench, Client(robot_link(self._bench))

        def watch_screen(done: Callable[[int], bool], seconds: float) -> None:
            give_up = bench.periods + seconds / bench.period_s
            while bench.periods < give_up and not done(screen.status()["log_state"]):
                bench.run(0.05)

        bench.start("reset")  # unplugging
        bench.hand.move()
        bench.run(0.1)
        bench.press("C", 1.1)
        watch_screen(lambda log: state_is(bench.result["sample"], "armed"), 10)
        bench.hand.let_go()
        watch_screen(lambda log: log != LOG_STATES["recording"], 600)
        screen.stop()
        bench.hand.move(80, lifted=True)
        watch_screen(lambda log: log == LOG_STATES["saved"], 10)
        bench.start("reset")  # plugging in
