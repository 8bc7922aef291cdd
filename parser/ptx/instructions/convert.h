// What conversions share with other families.
#pragma once

#include "parser/ptx/context.h"

namespace lanewise::parser::ptx {

/// Limits a value of a 32- or 64-bit type to the range of an integer of `to_bits` bits.
Value limited(Context& c, Value value, Type from, unsigned to_bits, bool to_signed);

}  // namespace lanewise::parser::ptx
