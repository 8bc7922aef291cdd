// The driver API's own structures, and the work that they describe.
#pragma once

#include "src/cuda/context.h"

namespace lanewise::driver {

/// CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER.
struct BoxCopy {
  struct End {
    u64 x, y, z, level;
    TypedAddress address;
    void* context;
    u64 pitch, rows;
  } from, to;
  Extent extent;
};

inline Copy copy_box(const BoxCopy& copy) {
  const auto place = [](const BoxCopy::End& end) {
    return end.address.place(end.pitch, end.rows, end.x, end.y, end.z);
  };
  return {place(copy.to), place(copy.from), copy.extent};
}

inline void copy_parameters(Node& node, BoxCopy& result) {
  const auto end = [](const Place& at) {
    constexpr std::array types{1, 2, 4};
    const bool on_host = at.in == Place::In::host;
    const TypedAddress address{types.at(static_cast<u8>(at.in)), on_host ? at.address : 0,
                               on_host ? 0 : at.address};
    return BoxCopy::End{at.x, at.y, at.z, 0, address, nullptr, at.pitch, at.rows};
  };
  const auto& copy = work_of<Copy>(node);
  result = {end(copy.from), end(copy.to), copy.extent};
}

/// CUDA_KERNEL_NODE_PARAMS.
struct KernelNode {
  KernelParameters launch;
  const void *kernel, *context;
};

inline KernelCall call_of_node(const KernelNode& node) {
  KernelParameters launch = node.launch;
  if (launch.function == nullptr) {
    Context& owner = node.context != nullptr ? checked<Context>(node.context) : context();
    launch.function = &function_in(checked<LibraryKernel>(node.kernel), owner);
  }
  return call_of(launch);
}

inline void old_node_parameters(Node& node, KernelParameters& result) {
  kernel_parameters(node, result);
  result.function = work_of<KernelCall>(node).function.get();
}

inline void node_parameters(Node& node, KernelNode& result) {
  old_node_parameters(node, result.launch);
  result.kernel = nullptr;
  result.context = work_of<KernelCall>(node).function->owner;
}

/// What a CUgraphNodeParams holds for a copy.
struct CopyNode {
  u64 flags;
  void* context;
  BoxCopy copy;
};

inline Work work_of_node(GenericNode& node) {
  if (node.type == GenericNode::kernel) return call_of_node(node.as<KernelNode>());
  if (node.type == GenericNode::copy) return copy_box(node.as<CopyNode>().copy);
  return other_work(node);
}

}  // namespace lanewise::driver
