import pytest

from agglo_kernels.runtime.notice import say_compiling

pytest_plugins = ["tests.servers"]

say_compiling()  # it is said once, so no test's log then depends on what the cache holds


def pytest_collection_modifyitems(items):
    """A test that needs a server is slow, since the server must start."""
    for item in items:
        if "server" in item.fixturenames or "remote" in item.name:
            item.add_marker(pytest.mark.slow)
