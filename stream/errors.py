"""Failures that users can act on. The command line prints their message with no traceback."""


class Failure(Exception):
    """The work cannot go on. The message names the cause and the remedy."""

    exit_status = 1


class BadSetting(Failure):
    """A flag, variable or config entry is wrong."""

    exit_status = 2
