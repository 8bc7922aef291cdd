#include "executive/interpreter/vectorised/elementwise.h"
#include "executive/semantics/division.h"

namespace lanewise::executive {

void add_math_handlers(Registry& registry) {
#include "ir/ops/math.inc"
}

}  // namespace lanewise::executive
