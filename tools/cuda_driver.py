"""Runs a kernel through any libcuda: NVIDIA's or ours."""

import ctypes


class Driver:
    """The first device of a libcuda."""

    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def name(self) -> str:
        name = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", name, len(name) - 1, 0)
        return name.value.decode()

    def run(self, text: str, blocks: int, threads: int, data: bytes, output_bytes: int) -> bytes:
        """Runs the kernel `k`, whose parameters point to its output and to the data."""
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadData", ctypes.byref(module), text.encode())
        self.call("cuModuleGetFunction", ctypes.byref(function), module, b"k")
        output = ctypes.create_string_buffer(output_bytes)
        pointers = [ctypes.c_uint64(), ctypes.c_uint64()]
        for pointer, contents in zip(pointers, (output.raw, data), strict=True):
            self.call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(len(contents)))
            self.call("cuMemcpyHtoD_v2", pointer, contents, ctypes.c_size_t(len(contents)))
        parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, pointers))
        self.call(
            "cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, parameters, None
        )
        self.call("cuCtxSynchronize")
        self.call("cuMemcpyDtoH_v2", output, pointers[0], ctypes.c_size_t(len(output)))
        for pointer in pointers:
            self.call("cuMemFree_v2", pointer)
        self.call("cuModuleUnload", module)
        return output.raw
