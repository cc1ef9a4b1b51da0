"""Functions of one element, from primitives alone: no libm, and the same bits on every chip.

Each gives NaN for NaN, and reads no table out of range whatever its argument.
"""
