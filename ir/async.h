// Variants of the ops in ops/async.inc, in the order that each row names them.
#pragma once

#include "ir/base.h"

namespace lanewise::ir {

/// For `async_commit` and `async_wait`. `bulk_read` waits only until the sources have been read.
enum class AsyncGroup : u8 { copy, bulk, bulk_read };

}  // namespace lanewise::ir
