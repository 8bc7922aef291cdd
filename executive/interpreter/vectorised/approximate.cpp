#include "executive/semantics/approximate.h"

#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {

void add_approximate_handlers(Registry& registry) {
#include "ir/ops/approximate.inc"
}

}  // namespace lanewise::executive
