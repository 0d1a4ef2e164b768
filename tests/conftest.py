import pytest

pytest_plugins = ["tests.servers"]


def pytest_collection_modifyitems(items):
    """A test that needs a server is slow, since the server must start."""
    for item in items:
        if "server" in item.fixturenames or "remote" in item.name:
            item.add_marker(pytest.mark.slow)
