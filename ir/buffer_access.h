#pragma once

#include "ir/base.h"

namespace lanewise::ir {

/// What an instruction fixes about an access to a buffer. It is passed as one constant.
struct BufferAccess {
  u32 offset : 12 = 0;
  u32 bytes : 5 = 0;    ///< Unless a format gives them.
  u32 indexed : 1 = 0;  ///< The index counts, and it is what is checked against the bounds.
  u32 atomic : 1 = 0;   ///< It is in range if its start is, and is never split.
  u32 has_format : 1 = 0;
  u32 format : 7 = 0;  ///< In place of the resource's: the data format, then the number format.
  u32 unused : 5 = 0;
};
static_assert(sizeof(BufferAccess) == sizeof(u32));

}  // namespace lanewise::ir
