"""Stage 4: choose a kernel for each step and a place in memory for each buffer."""

from dataclasses import dataclass, field

from teeter.codegen.kernels.code import Kernel
from teeter.codegen.kernels.dense import dense_kernel
from teeter.codegen.kernels.loops import map_kernel
from teeter.codegen.lower import Program
from teeter.codegen.memory import Buffer
from teeter.codegen.program import Dense, Step
from teeter.codegen.targets import Target

MAX_STACK_SCRATCH = 2048  # bytes; more would endanger a small task's stack, so it becomes static


@dataclass(frozen=True)
class Call:
    label: str
    kernel: Kernel

    def buffers(self, role: str) -> list[Buffer]:
        return list(dict.fromkeys(x.buffer for x in self.kernel.arguments if x.buffer.role == role))


@dataclass
class Plan:
    calls: list[Call]
    arenas: dict[str, Buffer] = field(default_factory=dict)  # the scratch memory of each C type
    offsets: dict[Buffer, int] = field(default_factory=dict)  # of scratch buffers, in their arenas
    in_ram: dict[Buffer, bool] = field(default_factory=dict)  # for every constant

    @property
    def scratch_bytes(self) -> int:
        return sum(arena.bytes for arena in self.arenas.values())

    @property
    def scratch_on_stack(self) -> bool:
        return self.scratch_bytes <= MAX_STACK_SCRATCH

    @property
    def ram_bytes(self) -> int:
        constants = sum(buffer.bytes for buffer, in_ram in self.in_ram.items() if in_ram)
        return constants + (0 if self.scratch_on_stack else self.scratch_bytes)


def make_plan(program: Program, target: Target) -> Plan:
    plan = Plan([_call(step) for step in program.steps])
    _share_scratch(plan)
    _place_constants(plan, target.ram_bytes)
    return plan


def _call(step: Step) -> Call:
    if isinstance(step, Dense):
        outputs, inputs = step.weights.shape
        return Call(f"{step.label} {inputs}x{outputs}", dense_kernel(step))
    return Call(f"{step.label} {step.target.positions.size}", map_kernel(step))


def _share_scratch(plan: Plan) -> None:
    """Give each buffer the first gap that is free from its first use to its last."""
    last_use = {buffer: time for time, call in enumerate(plan.calls) for buffer in call.buffers("scratch")}
    live: list[Buffer] = []
    for time, call in enumerate(plan.calls):
        for buffer in (buffer for buffer in call.buffers("scratch") if buffer not in plan.offsets):
            offset = 0
            for other in sorted((x for x in live if x.type == buffer.type), key=plan.offsets.__getitem__):
                if plan.offsets[other] >= offset + buffer.size:
                    break
                offset = plan.offsets[other] + other.size
            plan.offsets[buffer] = offset
            arena = plan.arenas.setdefault(buffer.type, Buffer(buffer.type, 0))
            arena.size = max(arena.size, offset + buffer.size)
            live.append(buffer)
        live = [buffer for buffer in live if last_use[buffer] > time]


def _place_constants(plan: Plan, ram_bytes: int) -> None:
    """Fill the RAM, smallest arrays first: the tables among them are read many times in each call."""
    room = ram_bytes - plan.ram_bytes
    plan.in_ram = {buffer: False for call in plan.calls for buffer in call.buffers("constant")}
    for buffer in sorted(plan.in_ram, key=lambda buffer: buffer.bytes):
        room -= buffer.bytes
        plan.in_ram[buffer] = room >= 0
