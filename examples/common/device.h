// What the kernels need from the HIP headers, so that they build with Clang alone.
#pragma once

#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(256, 256))) void
#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))

template <class T, int count>
using Vector = T __attribute__((ext_vector_type(count)));

DEVICE int thread() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE int lane() { return thread() % 64; }
DEVICE int wave() { return __builtin_amdgcn_readfirstlane(thread() / 64); }
DEVICE int block_x() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE int block_y() { return __builtin_amdgcn_workgroup_id_y(); }

DEVICE void sync_threads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

/// Stores the result of a square MFMA. A lane holds one column, in groups of four rows.
template <int size>
DEVICE void store_tile(float* corner, int stride, Vector<float, size * size / 64> sums) {
  for (int i = 0; i < size * size / 64; ++i) {
    const int row = i / 4 * (256 / size) + lane() / size * 4 + i % 4;
    corner[row * stride + lane() % size] = sums[i];
  }
}
