"""The emulator itself must notice what a faulty kernel does."""

import cupy
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("emulated", "unpooled")


def run(body, array, threads=64):
    code = f'extern "C" __global__ void test(int* a) {{ int t = threadIdx.x; {body} }}'
    cupy.RawKernel(code, "test")((1,), (threads,), (array,))
    return array.get()


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("a[t + 1] = 0;", "out of bounds"),
        ("a[t - 1] = 0;", "out of bounds"),
        ("__shared__ int s[63]; s[t] = t; __syncthreads(); a[t] = s[t / 2];", "out of bounds"),
        ("*(int*)((char*)a + t) = 0;", "misaligned"),
        ("if (t % 2) __syncwarp(); else __syncthreads();", "went different ways"),
        ("a[t] = __sad(a[t], t, 1);", "lacks sad"),
    ],
)
def test_faults(body, fault):
    with pytest.raises(cupy.cuda.driver.CUDADriverError, match=fault):
        run(body, cupy.zeros(64, "int32"))


def test_arithmetic_that_the_compiler_expands():
    values = np.array([0.1, -2.5, 7, 1e9, 3e200])
    for name in ("sin", "cos", "arctan", "sqrt", "log"):
        found = getattr(cupy, name)(cupy.asarray(abs(values))).get()
        np.testing.assert_allclose(found, getattr(np, name)(abs(values)), rtol=1e-15)


def test_a_card_cannot_reach_anothers_memory():
    array = cupy.zeros(64, "int32")
    kernel = cupy.RawKernel('extern "C" __global__ void test(int* a) { *a = 1; }', "test")
    with cupy.cuda.Device(1), pytest.raises(cupy.cuda.driver.CUDADriverError, match="another card"):
        kernel((1,), (1,), (np.uint64(array.data.ptr),))


@pytest.mark.parametrize(("barrier", "step"), [("__syncthreads();", 32), ("__syncwarp();", 1)])
def test_a_missing_barrier_shows(emulated, barrier, step):
    emulated.unruly = step == 1
    body = f"volatile __shared__ int s[64]; s[t] = t; WAIT a[t] = s[t ^ {step}];"
    right, wrong = (run(body.replace("WAIT", w), cupy.zeros(64, "int32")) for w in (barrier, ""))
    assert np.array_equal(right, np.arange(64) ^ step) and not np.array_equal(right, wrong)
