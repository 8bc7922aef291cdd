#include "executive/semantics/convert.h"

#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {

void add_convert_handlers(Registry& registry) {
#include "ir/ops/convert.inc"
}

}  // namespace lanewise::executive
