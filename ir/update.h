#pragma once

#include "ir/base.h"

namespace lanewise::ir {

/// The variant of `atomic_update`: what it stores, given the old value and its inputs a and b.
enum class Update : u8 {
  reverse_sub,      ///< a - old
  mask_or,          ///< (old & ~a) | b
  wrap,             ///< old >= a ? old - a : old + b
  marked_exchange,  ///< If its top bit is set, the rest of a.
  compare_store,    ///< b, if old equals a as a float.
  min,              ///< A signalling NaN wins and is quieted. A subnormal is stored as it is.
  max,
};

}  // namespace lanewise::ir
