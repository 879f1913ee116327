"""What the library, the command line and the node all offer. It imports nothing, so that `--help` is quick."""

MIN_SCORE = 0.5  # objects that score lower are left out by default
ENGINES = ("numba", "triton", "torch", "spconv")
RECIPE_NAMES = ("default", "paper")
