"""The errors that reach users as a message instead of a traceback."""


class InputError(ValueError):
    """Something the user gave is wrong. `field` names it, where it is one argument."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.message = message
        self.field = field


class MachineError(Exception):
    """This machine or its store has failed, as with a full disk. No input is to blame."""
