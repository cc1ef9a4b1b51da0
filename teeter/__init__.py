"""Take a control policy from simulation to a microcontroller, and prove each step."""

import lazy_loader

# The public names are in __init__.pyi. Each is loaded on first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
