"""The SDK for a server. `AsyncClient` holds the logic, and `Client` runs it without a loop."""
