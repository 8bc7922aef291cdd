// What the files of libcudart share.
#pragma once

#include "src/cudart/runtime.h"

#define STREAM(name, ...) CALL_AND(_ptsz, name, __VA_ARGS__)

namespace lanewise::driver {

constexpr Api this_api = Api::cuda_runtime;

/// 12090 or 13000.
extern const int runtime_version;

/// What a cudaGraphNodeParams holds for a copy.
struct CopyNode {
  std::array<int, 4> flags;
  Copy3d copy;
};

inline Work work_of_node(GenericNode& node) {
  if (node.type == GenericNode::kernel) return call_of(node.as<KernelParameters>());
  if (node.type == GenericNode::copy) return copy_3d(node.as<CopyNode>().copy);
  return other_work(node);
}

}  // namespace lanewise::driver
