"""The faults that stop an arm. After one, it moves again only once `Arm.recover` has been called."""

from fastrwr.errors import FastrwrError, InvalidValueError


class ArmError(FastrwrError):
    """The base of every fault of an arm or of the connection to it."""


class ConnectionLostError(ArmError, ConnectionError):
    """The controller cannot be reached, or its state no longer advances."""


class ArmBusyError(ArmError):
    """Another client or program commands the arm."""


class CommandExpiredError(ArmError):
    """The next command came too late, so the controller braked."""


class ProtectiveStopError(ArmError):
    """The controller stopped the arm: a collision, a reflex or a stop button."""


class TrackingError(ArmError):
    """A joint does not follow its commands."""


class StoppedError(ArmError):
    """`Arm.stop` was called from another thread or a signal handler."""


class UnsafeCommandError(ArmError, InvalidValueError):
    """A velocity has the wrong shape, is not finite or is above the limit."""
