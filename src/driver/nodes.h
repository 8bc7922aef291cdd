// The structures that describe a graph's nodes.
#pragma once

#include "src/driver/graph.h"
#include "src/driver/launch.h"

namespace lanewise::driver {

/// cudaKernelNodeParams, and the start of CUDA_KERNEL_NODE_PARAMS.
struct KernelParameters {
  const void* function;
  Dim3 grid, block;
  u32 shared_bytes;
  void **arguments, **extra;
};
KernelCall call_of(const KernelParameters& parameters);
void kernel_parameters(Node& node, KernelParameters& result);
void set_kernel_attribute(Node& node, int attribute, const std::array<u32, 16>& value);
void fill_parameters(Node& node, FillParameters& result);

inline Nothing nothing() { return {}; }
inline HostCall host_call(const HostCall& call) { return call; }
inline EventWait event_wait(Event& event) { return {share(event)}; }
inline EventRecord event_record(Event& event) { return {share(event)}; }
Free free_of(u64 address);

/// CUDA_MEM_ALLOC_NODE_PARAMS and its twins.
struct AllocateParameters {
  PoolProperties pool;
  std::array<u8, 56> reserved;
  const AccessRule* rules;
  std::size_t rule_count, bytes;
  u64 address;
};
Allocate allocation_of(AllocateParameters& parameters);

/// CUgraphNodeParams and cudaGraphNodeParams.
struct GenericNode {
  // NOLINTNEXTLINE(readability-enum-initial-value): these are the vendors' numbers.
  enum Type : u8 { kernel, copy, fill, host, child, empty, wait, record, allocate = 10, free };

  template <class T>
  T& as() {
    return *reinterpret_cast<T*>(parameters.data());
  }

  int type;
  alignas(u64) std::array<u32, 2> reserved;
  std::array<u64, 29> parameters;
};
/// For the types but kernels and copies, which the two APIs describe alike.
Work other_work(GenericNode& node);

template <auto describe>
Node* add_with_edges(Graph& graph, Node* const* dependencies, const void* /*edges*/,
                     std::size_t count, GenericNode& node) {
  return add_node(graph, dependencies, count, describe(node));
}

}  // namespace lanewise::driver
