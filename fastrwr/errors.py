"""The exceptions that fastrwr raises."""


class FastrwrError(Exception):
    """The base of every error that fastrwr raises."""


class InvalidValueError(FastrwrError, ValueError):
    """An argument has the wrong shape, type or value. The call changed nothing."""


class LimitError(InvalidValueError):
    """An input is larger than a stated limit."""


class FileContentError(InvalidValueError):
    """A file is damaged, ambiguous or from a newer format."""


class FileAccessError(FastrwrError, OSError):
    """A file cannot be read or written."""


class StateError(FastrwrError, RuntimeError):
    """The call does not fit the object's state, such as a report with no proposal."""


class MissingDependencyError(FastrwrError, ImportError):
    """A backend or an extra is not installed. The message says what to install."""
