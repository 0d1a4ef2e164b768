"""The SDK for a server: `Client` and its jobs."""
