"""The SphereRPN network, its geometry, its losses and its weights file."""
