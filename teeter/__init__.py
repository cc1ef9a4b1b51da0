"""Take a control policy from simulation to a microcontroller, and prove each step."""

import os

import lazy_loader

# onnxruntime reads this as it loads, here and in every worker. Without it, it reports to Microsoft and
# stores a device identifier.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ.get("ORT_DISABLE_TELEMETRY") or "1"

# The public names are in __init__.pyi. Each is loaded on first use, so that the command line starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
