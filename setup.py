"""For pip, which reads the rest from pyproject.toml. colcon builds from CMakeLists.txt."""

from setuptools import setup

setup()
