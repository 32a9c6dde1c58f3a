"""Tensors of other libraries. The PyTorch tests run only where it is installed."""

import ctypes
import gc
import sys
import weakref

import numpy as np
import pytest

import iron
import processes
from iron._core.dtypes import BY_NAME
from iron._runtime.array import as_host_array

T = iron.dtype_var("T", iron.f32, iron.bf16)
M, N = iron.dims("M N")


@iron.kernel
def doubled(x: iron.In[T, M, N], y: iron.Out[T, M, N]):
    i = iron.grid(1)
    iron.store(y, (i, 0), 2 * iron.load(x, (i, 0), (16, 16)))


class Producer:
    """Exports a NumPy array. `patch` sets bytes of the DLTensor, for what NumPy cannot export."""

    DEVICE, CODE = 8, 20

    def __init__(self, array, patch=None):
        self.array, self.patch = array, patch or {}
        if array.dtype == iron.bf16.numpy:
            self.array, self.patch = array.view(np.uint16), {self.CODE: 4}

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        if options:
            tensor = pointer(capsule, b"dltensor_versioned") + 32
        else:
            tensor = pointer(capsule, b"dltensor")
        for offset, value in self.patch.items():
            ctypes.c_uint8.from_address(tensor + offset).value = value
        return capsule


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return super().__dlpack__()


@pytest.mark.parametrize("producer", [Producer, OldProducer])
@pytest.mark.parametrize("dtype", BY_NAME.values(), ids=BY_NAME)
def test_every_dtype_and_layout_is_viewed(dtype, producer):
    whole = (np.arange(35) % 5).astype(dtype.numpy).reshape(5, 7)
    for host in (whole, whole[::-2, 1:].T, whole[1, 2, ...], whole[:0]):
        view = as_host_array(producer(host))
        np.testing.assert_array_equal(view, host, strict=True)
        assert np.shares_memory(view, host) or host.size == 0


def test_a_kernel_reads_and_writes_producers():
    x = np.arange(35).astype(iron.bf16.numpy).reshape(5, 7)
    y = np.zeros((7, 10), x.dtype)
    doubled(Producer(x.T), OldProducer(y[:, ::2]))
    np.testing.assert_array_equal(y[:, ::2], x.T + x.T)
    assert not y[:, 1::2].any()


def test_a_view_keeps_the_memory_alive_and_no_longer():
    host = np.arange(4)
    alive, view = weakref.ref(host), as_host_array(Producer(host))
    del host
    gc.collect()
    assert alive() is not None
    del view
    assert alive() is None


def test_what_cannot_be_used_is_refused():
    x = np.ones((2, 2), np.float32)
    with pytest.raises(iron.ArgumentError, match=r"x .* another device"):
        doubled(Producer(x, {Producer.DEVICE: 2}))
    with pytest.raises(iron.ArgumentError, match=r"x .* 8-bit DLPack type 10"):
        doubled(Producer(x.view(np.uint8), {Producer.CODE: 10}))
    with pytest.raises(iron.ArgumentError, match="x has dtype float64"):
        doubled(Producer(x.astype(np.float64)))
    with pytest.raises(iron.ArgumentError, match="y is an output, but it is read-only"):
        doubled(x, Producer(np.broadcast_to(x.copy(), x.shape)))
    with pytest.raises(iron.ArgumentError, match="y is an output, and overlaps x"):
        doubled(Producer(x), Producer(x.T))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torch_tensors_are_inputs_and_outputs(torch, dtype):
    x = torch.randn(7, 10, dtype=getattr(torch, dtype), requires_grad=True)
    y = torch.zeros(9, 7, dtype=x.dtype, requires_grad=True)
    doubled(x[:, ::2].T, y[2:7])
    assert torch.equal(y[2:7], 2 * x[:, ::2].T)
    assert not y[:2].any()
    assert doubled(x[:1].expand(3, 10)).tolist() == [(2 * x[0]).tolist()] * 3
    assert doubled(x[:0]).shape == (0, 10)


def test_torch_oddities(torch):
    negated = torch.tensor([[1 + 2j, 3 + 4j]]).conj().imag
    assert doubled(negated).tolist() == [[-4, -8]]
    assert iron.asarray(torch.tensor([True, False])).dtype is iron.bool
    for tensor in (torch.empty(2, 2, device="meta"), torch.eye(2).to_sparse()):
        with pytest.raises(iron.ArgumentError, match="x cannot be read"):
            doubled(tensor)


def test_torch_is_never_imported(torch):
    code = "import iron, sys; iron.asarray([1], iron.i32); print('torch' in sys.modules)"
    assert processes.run(sys.executable, "-c", code).stdout == "False\n"


def test_torch_sees_that_an_output_has_changed(torch):
    x, saved = torch.ones(2, 3, requires_grad=True), torch.ones(2, 3)
    loss = (x * saved).sum()
    doubled(x, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
