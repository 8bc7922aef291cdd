// The one symbol that a vector level's build exports. The build names it.
#include "executive/interpreter/registry.h"

namespace lanewise::executive {

// Each file of this folder that has handlers defines add_FAMILY_handlers.
#define LANEWISE_FAMILY(name)                     \
  void add_##name##_handlers(Registry& registry); \
  add_##name##_handlers(registry);

void add_vectorised_handlers(Registry& registry) {
  LANEWISE_FAMILY(approximate)
  LANEWISE_FAMILY(async_copy)
  LANEWISE_FAMILY(bits)
  LANEWISE_FAMILY(buffer)
  LANEWISE_FAMILY(compare)
  LANEWISE_FAMILY(convert)
  LANEWISE_FAMILY(floating)
  LANEWISE_FAMILY(fused)
  LANEWISE_FAMILY(integer)
  LANEWISE_FAMILY(lanes)
  LANEWISE_FAMILY(math)
  LANEWISE_FAMILY(memory)
  LANEWISE_FAMILY(mfma)
  LANEWISE_FAMILY(shuffle)
  LANEWISE_FAMILY(state)
  LANEWISE_FAMILY(tensor_move)
  LANEWISE_FAMILY(tensor_product)
  LANEWISE_FAMILY(transpose)
  LANEWISE_FAMILY(warp_matrix_move)
  LANEWISE_FAMILY(warp_product)
}

extern "C" void LANEWISE_ENTRY(Registry& registry) { add_vectorised_handlers(registry); }

}  // namespace lanewise::executive
