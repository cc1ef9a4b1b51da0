"""Stage 4: choose a kernel for each step and a place in memory for each buffer."""

import math
from dataclasses import dataclass, field

from teeter.codegen.computation.memory import Buffer
from teeter.codegen.computation.steps import Computation, Dense, Map, Step
from teeter.codegen.kernels.code import Kernel
from teeter.codegen.kernels.dense import dense_kernel
from teeter.codegen.kernels.loops import map_kernel, reduce_kernel
from teeter.codegen.targets.target import Target

MAX_STACK_SCRATCH = 2048  # bytes; more would endanger a small task's stack, so it becomes static
_BIAS_BYTES = 4
_ROW_GROUP = 8


@dataclass(frozen=True)
class Call:
    label: str
    kernel: Kernel
    passes: int = 1  # over its constants

    def buffers(self, role: str) -> list[Buffer]:
        return list(dict.fromkeys(x.buffer for x in self.kernel.arguments if x.buffer.role == role))


@dataclass
class Plan:
    calls: list[Call]
    ram_allowance: int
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


def make_plan(computation: Computation, chip: Target, ram_bytes: int) -> Plan:
    calls = [_call(step, chip) for step in computation.steps]
    plan = _plan(calls, ram_bytes)
    # The smallest layer that is left in flash is cut in two, so that its first rows fill the RAM.
    left = [
        (step.weights.nbytes, index, step)
        for index, (step, call) in enumerate(zip(computation.steps, calls, strict=True))
        if isinstance(step, Dense)
        and call.passes == 1
        and not all(map(plan.in_ram.get, call.buffers("constant")))
    ]
    if left:
        _, index, layer = min(left)
        row_bytes = layer.weights[0].nbytes + _BIAS_BYTES
        rows = (ram_bytes - plan.ram_bytes) // row_bytes // _ROW_GROUP * _ROW_GROUP
        if 0 < rows < len(layer.weights):
            head, tail = (_call(layer.rows(part), chip) for part in (slice(rows), slice(rows, None)))
            plan = _plan([*calls[:index], head, tail, *calls[index + 1 :]], ram_bytes, tail)
    return plan


def _plan(calls: list[Call], ram_bytes: int, last_for_ram: Call | None = None) -> Plan:
    plan = Plan(calls, ram_bytes)
    _share_constants(plan)
    _share_scratch(plan)
    _place_constants(plan, last_for_ram.buffers("constant") if last_for_ram else [])
    return plan


def _call(step: Step, chip: Target) -> Call:
    if isinstance(step, Dense):
        return Call(step.description, dense_kernel(step, chip), math.prod(step.source.shape[:-1]))
    if isinstance(step, Map):
        return Call(f"{step.label} {step.target.positions.size}", map_kernel(step))
    return Call(f"{step.label} {math.prod(step.shape)}", reduce_kernel(step))


def _share_constants(plan: Plan) -> None:
    """Keep one of each set of equal arrays, such as the weights of a layer that runs at each time step."""
    seen: dict[tuple[str, bytes], Buffer] = {}
    for arguments in (call.kernel.arguments for call in plan.calls):
        for index, argument in enumerate(arguments):
            if (data := argument.buffer.data) is not None:
                first = seen.setdefault((argument.buffer.type, data.tobytes()), argument.buffer)
                arguments[index] = argument._replace(buffer=first)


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


def _place_constants(plan: Plan, last: list[Buffer]) -> None:
    """Fill the RAM, smallest arrays first: the tables among them are read many times in each call."""
    room = plan.ram_allowance - plan.ram_bytes
    plan.in_ram = {buffer: False for call in plan.calls for buffer in call.buffers("constant")}
    for buffer in sorted(plan.in_ram, key=lambda buffer: (buffer in last, buffer.bytes)):
        if buffer.bytes <= room:
            plan.in_ram[buffer], room = True, room - buffer.bytes
