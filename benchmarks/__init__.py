"""Measurements that are too long or too noisy for tests. Run one as: scripts/run python -m benchmarks.node"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "test"))  # they drive the product with the tests' helpers
