// What a fuzzer does with one input.
#pragma once

#include <string_view>

#include "ir/base.h"

namespace lanewise::fuzzing {

enum class Kind : u8 { ptx, assembly, code_object, fatbin };

/// The loader that would get this input. An offload bundle counts as a code object.
Kind kind_of(std::string_view input);

/// Loads a module and gives its first kernels a short launch. Any refusal or kernel fault is a
/// right answer; whatever this throws is a fault in Lanewise.
void exercise(std::string_view input);

}  // namespace lanewise::fuzzing
