// Handlers that gain nothing from vector instructions, and so are built once.
#pragma once

#include "executive/interpreter/registry.h"

namespace lanewise::executive {

void add_atomic_handlers(Registry& registry);
void add_buffer_access_handlers(Registry& registry);
void add_bulk_copy_handlers(Registry& registry);
void add_cluster_handlers(Registry& registry);
void add_collective_handlers(Registry& registry);
void add_control_handlers(Registry& registry);
void add_exchange_handlers(Registry& registry);
void add_mbarrier_handlers(Registry& registry);
void add_system_handlers(Registry& registry);
void add_tensor_memory_handlers(Registry& registry);
void add_wave_sync_handlers(Registry& registry);

inline void add_plain_handlers(Registry& registry) {
  add_atomic_handlers(registry);
  add_buffer_access_handlers(registry);
  add_bulk_copy_handlers(registry);
  add_cluster_handlers(registry);
  add_collective_handlers(registry);
  add_control_handlers(registry);
  add_exchange_handlers(registry);
  add_mbarrier_handlers(registry);
  add_system_handlers(registry);
  add_tensor_memory_handlers(registry);
  add_wave_sync_handlers(registry);
}

}  // namespace lanewise::executive
