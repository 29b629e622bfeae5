"""A stand-in for CuPy on the CPU. As there, its arrays refuse to mix with NumPy's, or to turn into them."""

from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import sparse

UPLOADS = []
"""The size in bytes of everything that was sent to the device."""


def _down(value):
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("Unsupported type numpy.ndarray")
    if isinstance(value, tuple):
        return tuple(map(_down, value))
    return value.held if isinstance(value, OnDevice) else value


def _call(function, arguments, options):
    found = function(*map(_down, arguments), **{name: _down(value) for name, value in options.items()})
    return OnDevice(found if sparse.issparse(found) else np.asarray(found))


class OnDevice(NDArrayOperatorsMixin):
    def __init__(self, held):
        self.held, self.dtype, self.shape = held, held.dtype, held.shape

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return _call((lambda x, y: x @ y) if ufunc is np.matmul else ufunc, arguments, options)

    def __array_function__(self, function, _, arguments, options):
        return asarray(*arguments) if function is np.asarray else _call(function, arguments, options)

    def __getattr__(self, name):
        if name not in ("astype", "copy", "max", "sum"):
            raise AttributeError(name)
        return lambda *arguments, **options: _call(getattr(self.held, name), arguments, options)

    def __getitem__(self, key):
        return OnDevice(self.held[key])

    def __len__(self):
        return len(self.held)

    def __float__(self):
        return float(self.held)

    @property
    def T(self):
        return OnDevice(self.held.T)


def asarray(array):
    UPLOADS.append(array.nbytes)
    return OnDevice(np.array(array))


def csr_matrix(matrix):
    assert matrix.dtype.kind == "f"
    UPLOADS.append(matrix.data.nbytes + matrix.indices.nbytes)
    return OnDevice(sparse.csr_array(matrix))


MODULES = {
    "cupy": SimpleNamespace(asarray=asarray, asnumpy=lambda x: x.held, ones=lambda s: OnDevice(np.ones(s))),
    "cupyx": SimpleNamespace(),
    "cupyx.scipy": SimpleNamespace(sparse=SimpleNamespace(csr_matrix=csr_matrix)),
}
