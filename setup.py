"""For pip, which reads the rest from pyproject.toml. colcon builds from CMakeLists.txt."""

import os

from setuptools import setup

# The compiled modules of these distributions cannot load NumPy 2.
on_older_ros = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy", "kilted")

# An environment that sees the system's packages gets apt's versions of these, which break Numba and setuptools.
NEWER_THAN_APT = ["coverage>=7.6.1", "packaging>=24.2"]

setup(
    install_requires=[
        "huggingface-hub>=0.30",
        "laspy[lazrs,pyproj]>=2.5",
        "numba>=0.61",
        "numpy>=1.24,<2" if on_older_ros else "numpy>=1.24",
        "onnx>=1.16",
        "onnxruntime>=1.20",
        "opencv-python-headless>=4.8",
        "pillow>=10.1",
        "python-neo-lzf>=0.3.5",
        "pyyaml>=5.4",
        "safetensors>=0.4",
        "scipy>=1.11",
        "threadpoolctl>=3.5",
        "torch",  # no version, so that pip never replaces the user's own, such as a Jetson's
        "tqdm>=4.57",
        *(NEWER_THAN_APT if on_older_ros else []),
    ]
)
