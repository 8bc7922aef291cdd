#include "ir/tensor_memory.h"

#include <bit>

namespace lanewise::ir {

std::string_view columns_problem(u64 count, bool allocates) {
  if (count == 0 || count > tmem_columns || count % tmem_least_allocation != 0)
    return "the number of columns must be a multiple of 32, from 32 to 512";
  return allocates && !std::has_single_bit(count) ? "the number of columns must be a power of two"
                                                  : "";
}

std::string TmemProduct::describe() const {
  static constexpr std::array kinds{"f16", "tf32", "f8f6f4", "i8", "mxf8f6f4", "mxf4", "mxf4nvf4"};
  std::string text = kinds.at(static_cast<u8>(kind));
  if (a_in_tmem) text += " a.tmem";
  if (sparse) text += " sparse";
  if (stationary) text += " stationary";
  if (scales != 0) text += fmt::format(" scales {}", scales);
  if (halvings != 0) text += fmt::format(" d/{}", 1U << halvings);
  return text;
}

}  // namespace lanewise::ir
