// NumPy's .npy files, versions 1 to 3.
#pragma once

#include "array.h"

namespace lanewise::command {

bool is_npy(std::string_view content);

/// The array in row-major order and the host's byte order. It has the file's own type, unless the
/// file holds the codes of `wanted`: a type that NumPy lacks, stored as void or as integers.
Array read_npy(std::string_view content, const ElementType* wanted);

/// A type that NumPy lacks is written as its codes, in unsigned integers.
std::string write_npy(const Array& array);

}  // namespace lanewise::command
