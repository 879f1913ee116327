"""The error that the command line and the node report as one line, without a traceback."""


class InputError(ValueError):
    """A cloud, file or setting that cannot be used. The message names the cause."""
