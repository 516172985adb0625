"""The error that is shown as a message, never as a traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the place, the cause and the fix."""
