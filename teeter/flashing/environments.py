"""The PlatformIO environments that can be built."""

from typing import Literal

Environment = Literal["bala2", "bala2_hil", "native"]
DEFAULT_ENVIRONMENT: Environment = "bala2"
