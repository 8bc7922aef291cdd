"""Triton's host-side tensor descriptors, as kernel arguments."""

from typing import Any

from triton.backends.driver import decompose_descriptor
from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST, TMA_TF32

from .. import Device

_PROMOTE_128_BYTES = 2


def expand_descriptor(device: Device, descriptor: Any, layout: dict[str, Any] | None) -> list[Any]:
    """`layout` is what the compiler chose for the tensor map. A GPU without TMA has none."""
    if layout is None:
        base, *rest = decompose_descriptor(descriptor)
        return [base.data_ptr(), *rest]
    # Triton lists the innermost axis last, and a tensor map lists it first.
    sizes = list(descriptor.shape)[::-1]
    if layout["fp4_padded"]:
        sizes[0] *= 2
    gathering: dict[str, Any] = {}
    if layout.get("is_im2col"):
        gathering = {
            "lower": descriptor.pixel_box_lower_corner[::-1],
            "upper": descriptor.pixel_box_upper_corner[::-1],
            "steps": (descriptor.element_strides or [])[::-1],
        }
    element = TMA_TF32 if descriptor.round_f32_to_tf32 else layout["elem_type"]
    tensor_map = device.tensor_map(
        TMA_DTYPE_DEVICE_TO_HOST[element],
        descriptor.base.data_ptr(),
        sizes,
        [layout["elem_size"] * each for each in descriptor.strides[-2::-1]],
        layout["block_size"][::-1],
        swizzle=layout["swizzle"],
        promotion=_PROMOTE_128_BYTES,
        fill=int(descriptor.padding == "nan"),
        **gathering,
    )
    return [tensor_map, *descriptor.shape, *descriptor.strides]
