import sys
from pathlib import Path

# These tests share the benchmarks' models and their harness for the peer.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
