// The one function of libgpuocelot.so, as tinygrad's mock GPUs call it.
#pragma once

/// Runs the one kernel of a PTX module. Each of `arguments` is a value itself: a host address, or a
/// scalar in its low bytes. A failure prints its cause and ends the process.
extern "C" [[gnu::visibility("default")]] void ptx_run(const char* text, int argument_count,
                                                       void** arguments, int block_x, int block_y,
                                                       int block_z, int grid_x, int grid_y,
                                                       int grid_z, int shared_bytes);
