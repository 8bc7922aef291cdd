#include "src/driver/nodes.h"

namespace lanewise::driver {

KernelCall call_of(const KernelParameters& parameters) {
  const auto& [function, grid, block, shared_bytes, arguments, extra] = parameters;
  return kernel_call(function, shape_of(grid, block, shared_bytes), arguments, extra);
}

void kernel_parameters(Node& node, KernelParameters& result) {
  const auto& call = work_of<KernelCall>(node);
  result = {
      call.handle, call.shape.grid, call.shape.block, call.shape.shared_bytes,
      const_cast<void**>(call.arguments.data())};  // NOLINT(*-const-cast): as the APIs have it
}

void set_kernel_attribute(Node& node, int attribute, const std::array<u32, 16>& value) {
  KernelCall call = work_of<KernelCall>(node);
  const LaunchAttribute given{attribute, {value}};
  require(apply(&given, 1, call.shape).empty());
  node.work = std::make_shared<Work>(std::move(call));
}

void fill_parameters(Node& node, FillParameters& result) {
  const auto& [to, extent, value, size] = work_of<Fill>(node);
  result = {to.address,          to.pitch,     static_cast<u32>(value), size,
            extent.width / size, extent.height};
}

Free free_of(u64 address) {
  const Allocation& allocation = known_allocation(address);
  require(allocation.address == address && allocation.pool != nullptr);
  return {address};
}

Allocate allocation_of(AllocateParameters& parameters) {
  require(parameters.bytes != 0);
  const auto pool = share(*create_pool(parameters.pool));
  retire(*pool);
  if (parameters.rule_count != 0) pool->access.apply(parameters.rules, parameters.rule_count);
  const auto allocation = new_allocation(*pool, parameters.bytes);
  enter(allocation);
  parameters.address = allocation->address;
  return {allocation};
}

Work other_work(GenericNode& node) {
  switch (node.type) {
    case GenericNode::fill:
      return fill_of(node.as<FillParameters>());
    case GenericNode::host:
      return node.as<HostCall>();
    case GenericNode::child:
      return child_graph(checked<Graph>(node.as<void*>()));
    case GenericNode::empty:
      return Nothing{};
    case GenericNode::wait:
      return event_wait(checked<Event>(node.as<void*>()));
    case GenericNode::record:
      return event_record(checked<Event>(node.as<void*>()));
    case GenericNode::allocate:
      return allocation_of(node.as<AllocateParameters>());
    case GenericNode::free:
      return free_of(node.as<u64>());
    default:
      fail(ErrorKind::unsupported, "{}: nodes of type {} are not supported", entry().name,
           node.type);
  }
}

}  // namespace lanewise::driver
