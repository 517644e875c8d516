"""Errors whose messages are written for the user.

A message may quote patient data, so it goes to the caller and never to a log.
"""

import errno
from collections.abc import Sequence
from typing import NotRequired

from typing_extensions import TypedDict

# A full disk, a quota, and a limit on a file's size.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ErrorDetail(TypedDict):
    """Input that was not used: where it is, why, and what to do about it."""

    location: str
    code: NotRequired[str]
    reason: str
    detail: str


class WardcastError(Exception):
    """A failure that the user can act on."""


class InvalidInputError(WardcastError):
    """A record, cohort or option that cannot be used as it stands."""

    def __init__(self, message: str, details: Sequence[ErrorDetail] = ()) -> None:
        super().__init__(message)
        self.details = list(details)

    @classmethod
    def at(cls, location: str, reason: str, detail: str) -> "InvalidInputError":
        return cls.of([ErrorDetail(location=location, reason=reason, detail=detail)])

    @classmethod
    def of(cls, details: Sequence[ErrorDetail]) -> "InvalidInputError":
        """An error that quotes the first detail and counts the rest."""
        first, others = details[0], len(details) - 1
        more = f", and {others} more under errors" if others else ""
        return cls(f"{first['detail']} ({first['location']}){more}", details)


class TooLargeError(WardcastError):
    """An input past a stated limit."""


class NotFoundError(WardcastError):
    """Nothing stored has that name or number."""


class ConflictError(WardcastError):
    """A request that the present state does not allow."""


class UnavailableError(WardcastError):
    """Something that the request needs is temporarily unavailable."""


class DiskFullError(UnavailableError):
    """A write for which there is no room."""

    def __init__(
        self, message: str = "the disk of Wardcast's home folder is full; free some space"
    ) -> None:
        super().__init__(message)


class DamagedModelError(WardcastError):
    """A stored model that fails its checks, and so is never served."""


def explained(error: BaseException | None) -> WardcastError | None:
    """The error as the user is told it, or None if it is unexpected. Any write may fill a disk."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return DiskFullError()
    return error if isinstance(error, WardcastError) else None
