"""Python imports this as it starts, so servers and Dask workers get the emulated GPU too."""

from tests.gpu import emulator

emulator.install()
