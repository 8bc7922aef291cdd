#include "executive/semantics/integer.h"

#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {

void add_integer_handlers(Registry& registry) {
#include "ir/ops/integer.inc"
}

}  // namespace lanewise::executive
