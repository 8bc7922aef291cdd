"""NumPy arrays as arguments of Triton kernels."""

from typing import Any

from numpy.typing import NDArray


class Array:
    """Gives a NumPy array the few methods of a torch tensor that Triton calls."""

    def __init__(self, base: NDArray[Any]) -> None:
        self.base = base
        self.dtype = base.dtype
        self.shape = base.shape

    def data_ptr(self) -> int:
        return self.base.ctypes.data

    def element_size(self) -> int:
        return self.base.itemsize

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(each // self.base.itemsize for each in self.base.strides)
        return strides if axis is None else strides[axis]

    def ptr_range(self) -> int:
        """On AMD, Triton uses buffer instructions if this is under 2 GiB."""
        steps = zip(self.shape, self.base.strides, strict=True)
        return self.base.itemsize + sum((n - 1) * s if s >= 0 else 2**31 for n, s in steps)

    def zero_(self) -> None:
        self.base[...] = 0

    def clone(self) -> "Array":
        return Array(self.base.copy())

    def copy_(self, other: "Array") -> None:
        self.base[...] = other.base
