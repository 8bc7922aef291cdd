"""Small PTX kernels for the tests."""

from pathlib import Path

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy.ptx"


def ptx(parameters, body, before=""):
    return f""".version 8.0
.target sm_90
.address_size 64
{before}
.visible .entry k({parameters}) {{
  .reg .pred %p; .reg .b16 %h; .reg .b32 %r<2>; .reg .b64 %d<3>;
  {body}
}}
"""


# Adds one to the byte at `at + offset`.
POKE = ptx(
    ".param .u64 at, .param .s64 offset",
    """ld.param.u64 %d0, [at]; ld.param.s64 %d1, [offset]; add.s64 %d0, %d0, %d1;
    ld.global.u8 %h, [%d0]; add.u16 %h, %h, 1; st.global.u8 [%d0], %h;""",
)

# Sets flags[0], then waits until flags[1] is set.
WAIT = ptx(
    ".param .u64 flags",
    """ld.param.u64 %d0, [flags]; st.volatile.global.u32 [%d0], 1;
    again: ld.volatile.global.u32 %r0, [%d0+4]; setp.eq.u32 %p, %r0, 0; @%p bra again;""",
)


def echo(declaration, size):
    """Copies the bytes of its second parameter, `value`, to its first."""
    moves = (f"ld.param.u8 %h, [value+{i}]; st.global.u8 [%d0+{i}], %h;" for i in range(size))
    return ptx(
        f".param .u64 out, .param {declaration}", "ld.param.u64 %d0, [out];" + "".join(moves)
    )
