"""Proves the product on the computer that runs it: the probe of an engine, and `sphere-rpn check`."""
