"""Which folders of parts/ the firmware is built with, their facts, and what it then takes of each period."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from teeter.codegen.targets.target import Overhead

_I2C_DRIVER_S = 150e-6  # for each transfer


@dataclass(frozen=True)
class Part:
    """The facts.toml of a part's folder."""

    name: str
    address: int
    clock_hz: int
    transfers: list[dict[str, int]]  # the bytes written and read by each, in the busiest period
    counts_per_g: tuple[float, ...] = ()  # in each range of an IMU
    counts_per_deg_s: tuple[float, ...] = ()
    full_duty: int = 0  # the most that a motor driver takes

    @classmethod
    def named(cls, name: str) -> "Part":
        facts = Path(__file__).parent / "parts" / name / "facts.toml"
        return cls(name, **tomllib.loads(facts.read_text(encoding="utf-8")))

    @property
    def bus_s(self) -> float:
        return sum(self._transfer_s(**transfer) for transfer in self.transfers)

    def _transfer_s(self, written: int, read: int) -> float:
        """Nine clocks for each byte and address, one for each start and stop, and the driver."""
        starts = 2 if read else 1
        return (9 * (written + read + starts) + starts + 1) / self.clock_hz + _I2C_DRIVER_S


# By the member of the C struct `teeter_parts` that each fills.
FITTED = {
    "imu": Part.named("mpu6886"),
    "motors": Part.named("bala2_base"),
    "encoders": Part.named("bala2_base"),
    "power": Part.named("ip5306"),
}
BUS_S = {part.name: part.bus_s for part in FITTED.values()}

# All but the bus is the control core around the actor.
OVERHEAD = Overhead(
    bus_s=sum(BUS_S.values()),
    cycles=6000,
    ram_bytes=4096,
    stack_bytes=1024,
    flash_bytes=32768,
    bus_label="the BALA2's I2C",
)
