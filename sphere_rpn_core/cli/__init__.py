"""The `sphere-rpn` command. Its modules import what is slow only once a command runs."""
