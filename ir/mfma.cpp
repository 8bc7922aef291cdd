#include "ir/mfma.h"

#include <fmt/format.h>

namespace lanewise::ir {

std::string Mfma::describe() const {
  std::string text = fmt::format("{0}x{0}x{1} {2}{3} {4}{5}", size, depth, negate_a ? "-" : "",
                                 name(a), negate_b ? "-" : "", name(b));
  if (negate_c) text += ", -c";
  if (blocks > 1) text += fmt::format(", {} blocks", blocks);
  if (index_shift) text += fmt::format(", indices from bit {}", *index_shift);
  if (scale_bytes) text += fmt::format(", scale bytes {}", fmt::join(*scale_bytes, " "));
  if (a_lanes) text += fmt::format(", A from lanes {}", fmt::join(*a_lanes, " "));
  if (b_lanes) text += fmt::format(", B from lanes {}", fmt::join(*b_lanes, " "));
  if (saturation_depth != 0) text += fmt::format(", saturating every {}", saturation_depth);
  return text;
}

}  // namespace lanewise::ir
