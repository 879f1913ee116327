"""The steps from a frame to its outputs, which the node, replay and evaluation all drive."""
