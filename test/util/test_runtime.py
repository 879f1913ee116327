import subprocess
import sys

PROGRAM = """
import torch
from threadpoolctl import threadpool_info
from sphere_rpn_core.util.runtime import tune_process
tune_process(2)
print({pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}, torch.get_num_threads())
"""


def test_numpy_keeps_to_one_thread_and_leaves_the_cores_to_torch():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True) == "{1} 2\n"
