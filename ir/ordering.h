// What a source instruction promises about the order of memory accesses. The interpreter finishes
// each access at once and needs none of it; the checks do.
#pragma once

#include "ir/base.h"

namespace lanewise::ir {

struct Ordering {
  /// Any but `weak` makes an access atomic within its scope.
  enum class Order : u8 { weak, relaxed, acquire, release, both };
  enum class Scope : u8 { block, cluster, device };
  enum class Fence : u8 {
    none,
    memory,
    async_proxy,        ///< Shows earlier writes to bulk copies and to products that read memory.
    product_registers,  ///< Shows earlier writes of registers to warpgroup products.
    tensor_loads,       ///< Waits for the thread's loads from tensor memory.
    tensor_stores,
  };

  Order order = Order::weak;
  Scope scope = Scope::device;
  Fence fence = Fence::none;
  bool uncached = false;     ///< A load that no stale copy in the processor's cache can serve.
  bool signals = false;      ///< Its order is that of its work on an mbarrier.
  bool into_shared = false;  ///< An AMD load whose data goes straight to shared memory.
  bool whole_warp = false;   ///< The lanes meet at it, though its ops are each lane's own.

  [[nodiscard]] bool is_strong() const { return order != Order::weak; }
  [[nodiscard]] bool acquires() const { return order == Order::acquire || order == Order::both; }
  [[nodiscard]] bool releases() const { return order >= Order::release; }
};

}  // namespace lanewise::ir
