"""Process-wide tuning, for the programs of this package. The library alone changes none of it."""

import ctypes
import os
import platform
import sys

_M_TRIM_THRESHOLD = -1  # options of glibc's mallopt
_M_MMAP_THRESHOLD = -3


def tune_process(threads: int) -> None:
    """Limits the CPU threads of the calling thread's work; 0 leaves all cores in use."""
    import numba
    import torch
    from threadpoolctl import ThreadpoolController

    # Numba prefers TBB, which a desktop ROS installs. Its threads would compete with those of torch's OpenMP.
    if "NUMBA_THREADING_LAYER_PRIORITY" not in os.environ:
        numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
    # NumPy's products are small here. Its BLAS's own threads would spin on the network's cores, and stall it for 0.1 s.
    ThreadpoolController().select(threading_layer="pthreads").limit(limits=1)
    if threads:
        torch.set_num_threads(threads)
    sys.setswitchinterval(0.0005)  # the network takes the GIL back after every layer; by default that can wait 5 ms
    if platform.libc_ver()[0] == "glibc":
        # By default each frame's buffers go back to the kernel and fault in again, which can take as long as the
        # arithmetic.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, (1 << 31) - 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 30)


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0))
