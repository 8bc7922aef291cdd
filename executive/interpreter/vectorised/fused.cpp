#include "executive/semantics/fused.h"
#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {

void add_fused_handlers(Registry& registry) {
#include "ir/ops/fused.inc"
}

}  // namespace lanewise::executive
