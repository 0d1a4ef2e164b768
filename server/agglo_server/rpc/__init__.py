"""Serving gRPC calls. Start at `service.Service`."""
