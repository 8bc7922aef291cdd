#pragma once

#include "ir/kernel.h"

namespace lanewise::ir {

/// Checks each instruction against its op's row, and that control stays inside the code.
/// A violation is a front end's fault, and throws an internal error.
void verify(const Kernel& kernel);

}  // namespace lanewise::ir
