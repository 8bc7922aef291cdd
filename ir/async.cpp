#include "ir/async.h"

#include "ir/ops/memory.inc"

namespace lanewise::ir {

std::string BulkTransfer::describe() const {
  std::string text =
      fmt::format("{} to {}", from_global ? "global" : "shared", to_global ? "global" : "shared");
  if (rank != 0) text += fmt::format(", {}d {}", rank, im2col ? "im2col" : "tile");
  if (four_rows) text += ", four rows";
  if (paired) text += ", paired";
  if (masked) text += ", masked";
  if (multicast) text += ", multicast";
  if (reduction) {
    std::string_view names = op::atomic.variants;
    for (unsigned i = 0; i < static_cast<u8>(*reduction); ++i) take_word(names);
    text += fmt::format(", {}", take_word(names));
  }
  return text;
}

}  // namespace lanewise::ir
