#include "executive/semantics/floating.h"

#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {

void add_floating_handlers(Registry& registry) {
#include "ir/ops/floating.inc"
}

}  // namespace lanewise::executive
