"""The one error that commands show without a traceback."""


class InputError(Exception):
    """Bad input or usage. The message names the cause, and the fix where there is one."""
