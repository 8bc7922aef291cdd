#include "executive/semantics/compare.h"

#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {

void add_compare_handlers(Registry& registry) {
#include "ir/ops/compare.inc"
}

}  // namespace lanewise::executive
