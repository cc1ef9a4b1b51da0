"""A recipe's `[criteria]` table."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat

from teeter.common.validation import Table

Fraction = Annotated[float, Field(ge=0, le=1)]


class Criteria(Table):
    """What the finished policy must show on held-out worlds, fixed before it is trained.

    Speeds are shares of full stick, so the defaults suit any robot. All but `hard_upright` are judged in
    usual worlds, and those that default to None only if they are given.
    """

    upright: Fraction = 0.95
    driving_upright: Fraction = 0.95
    drift: NonNegativeFloat = 0.05  # distance from the start, divided by the time that it stood
    speed_error: NonNegativeFloat = 0.25
    turn_error: NonNegativeFloat = 0.25
    hard_upright: Fraction | None = None
    chatter: NonNegativeFloat | None = None
    push_m_s: NonNegativeFloat | None = None
