"""The error for what goes wrong between a client and its server."""


class ServerError(OSError):
    """The server could not be reached, refused the caller, or failed."""

    def __init__(self, message: str, status: str = "UNKNOWN") -> None:
        super().__init__(message)
        self.status = status
        """The name of the gRPC status, such as "UNAVAILABLE" or "NOT_FOUND"."""
