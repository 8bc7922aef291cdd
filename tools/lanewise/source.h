// Where values come from: the text [NAME=][TYPE[[SHAPE]]:]VALUES of the command line.
#pragma once

#include "array.h"

namespace lanewise::command {

struct Source {
  std::string name;
  const ElementType* type = nullptr;
  std::optional<Shape> shape;
  std::string values;  ///< Numbers, a fill or a file.

  /// One number with no shape.
  [[nodiscard]] bool is_scalar() const;
};

Source parse_source(std::string_view text);

/// Numbers with commas or an x between them.
Shape parse_extents(std::string_view text);

/// The source's type and shape hold if it gives them. Otherwise `like` gives them, if it is not
/// null, to values that have none of their own.
Array make_array(const Source& source, u64 seed, const Array* like = nullptr);

}  // namespace lanewise::command
