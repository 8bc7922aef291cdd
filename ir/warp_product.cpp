#include "ir/warp_product.h"

namespace lanewise::ir {

std::string WarpProduct::describe() const {
  static constexpr std::array sources{"", ".shared", ".shared.transposed"};
  std::string text = fmt::format("m{}n{}k{}", rows, columns, depth);
  for (const Factor& factor : {a, b})
    text += fmt::format(" {}{}", name(factor.type), sources.at(static_cast<u8>(factor.source)));
  if (sparse) text += fmt::format(" sparse {}", selector);
  if (scales != 0) text += fmt::format(" scales {} {}", scales, name(scale_type));
  if (negated) text += " negated";
  if (saturates) text += " saturating";
  if (counts_differences) text += " xor";
  return text;
}

}  // namespace lanewise::ir
