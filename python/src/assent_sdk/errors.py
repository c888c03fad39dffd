"""Everything that this package raises on purpose."""

__all__ = [
    "AssentError",
    "CLIConnectionError",
    "CLIJSONDecodeError",
    "CLINotFoundError",
    "CortexCodeSDKError",
    "InvalidOptionValueError",
    "ProcessError",
]


class CortexCodeSDKError(Exception):
    """The base of our errors. Where the engine refused something, `code` says why, such as `already_settled`."""

    def __init__(self, message: str = "", *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class AssentError(CortexCodeSDKError):
    """The engine refused a request. The connection goes on."""


class InvalidOptionValueError(CortexCodeSDKError, ValueError):
    """An option has a value that cannot be used."""


class CLIConnectionError(CortexCodeSDKError):
    """The engine could not start, or the client is not connected."""


class CLINotFoundError(CLIConnectionError):
    """The engine, or a Node.js that can run it, is not installed."""


class ProcessError(CortexCodeSDKError):
    """The engine's process ended by itself. `stderr` holds the last of what it wrote there."""

    def __init__(self, message: str, exit_code: int | None = None, stderr: str | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code
        self.stderr = stderr

    def __str__(self) -> str:
        status = "" if self.exit_code is None else f" (exit code {self.exit_code})"
        return f"{super().__str__()}{status}\n{self.stderr or ''}".rstrip()


class CLIJSONDecodeError(CortexCodeSDKError):
    """The engine wrote a line that is no message."""

    def __init__(self, line: str, original_error: Exception) -> None:
        super().__init__(f"Cannot read a line from the engine: {original_error}. It starts with {line[:100]!r}.")
        self.line = line
        self.original_error = original_error

    def __reduce__(self) -> tuple[type[CLIJSONDecodeError], tuple[str, Exception]]:
        return type(self), (self.line, self.original_error)
