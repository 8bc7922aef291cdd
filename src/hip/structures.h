// The structures in which HIP differs from the CUDA runtime.
#pragma once

#include "src/cudart/runtime.h"

namespace lanewise::driver {

/// hipKernelNodeParams.
struct KernelNode {
  Dim3 block;
  void** extra;
  const void* function;
  Dim3 grid;
  void** arguments;
  u32 shared_bytes;
};

inline KernelCall call_of_node(const KernelNode& node) {
  return call_of(
      {node.function, node.grid, node.block, node.shared_bytes, node.arguments, node.extra});
}

inline void node_parameters(Node& node, KernelNode& result) {
  KernelParameters call{};
  kernel_parameters(node, call);
  result = {call.block, nullptr, call.function, call.grid, call.arguments, call.shared_bytes};
}

/// hipMemsetParams.
struct FillNode {
  u64 to;
  u32 size;
  u64 height, pitch;
  u32 value;
  u64 width;
};

inline Fill fill_of_node(const FillNode& node) {
  return fill_of({node.to, node.pitch, node.value, node.size, node.width, node.height});
}

inline void fill_node_parameters(Node& node, FillNode& result) {
  FillParameters fill{};
  fill_parameters(node, fill);
  result = {fill.to, fill.size, fill.height, fill.pitch, fill.value, fill.width};
}

/// hipPointerAttribute_t.
struct PointerAttributes {
  PointerInfo info;
  int is_managed;
  unsigned flags;
};

inline PointerAttributes pointer_attributes_of(u64 address) {
  const auto allocation = allocation_at(address);
  if (!allocation) return {{0, -2, 0, 0}};
  return {pointer_info(address), allocation->kind == Allocation::Kind::managed ? 1 : 0,
          allocation->flags};
}

/// hipFuncAttributes.
struct FunctionAttributes {
  s32 binary_version, caches_all;
  s64 constant_bytes, local_bytes;
  s32 dynamic_shared_limit, most_threads, registers, carveout, ptx_version;
  s64 shared_bytes;
};

inline FunctionAttributes function_attributes(Function& function) {
  using enum FunctionAttribute;
  const auto get = [&](FunctionAttribute which) { return function_attribute(which, function); };
  return {get(binary_version),       get(caches_all),   get(constant_bytes), get(local_bytes),
          get(dynamic_shared_limit), get(most_threads), get(registers),      get(carveout),
          get(ptx_version),          get(shared_bytes)};
}

}  // namespace lanewise::driver
