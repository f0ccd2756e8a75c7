"""Errors whose message is written for the user."""


class InputError(ValueError):
    """Something that the user gave cannot be used; the message names the cause."""


class UnreadableImage(InputError):
    """A file that should be a mammogram cannot be analysed: its status is `failed`."""


class NotAMammogram(InputError):
    """A file is evidently something else: its status is `skipped`."""
