#include "parser/ptx/ordering.h"

#include <algorithm>

namespace lanewise::parser::ptx {
namespace {

using ir::Ordering;
using enum Ordering::Order;
using enum Ordering::Scope;
using Fence = Ordering::Fence;

Ordering defaults(std::string_view opcode, const auto& has) {
  if (opcode == "mbarrier" || has("mbarrier") ||
      ((opcode == "st" || opcode == "red") && has("mbarrier::complete_tx::bytes"))) {
    return {.order = both, .scope = cluster, .signals = true};
  }
  if (opcode == "ld" || opcode == "st") {
    return {.order = has("volatile") || has("cv") ? relaxed : weak, .uncached = has("cg")};
  }
  if (opcode == "atom" || opcode == "red") return {.order = relaxed};
  if (opcode == "barrier") return {.order = both, .scope = cluster, .whole_warp = has("aligned")};
  if (opcode == "wmma" || opcode == "bar") return {.whole_warp = true};
  if (opcode == "wgmma" && has("fence")) return {.fence = Fence::product_registers};
  if (opcode == "tcgen05" && has("wait::ld")) return {.fence = Fence::tensor_loads};
  if (opcode == "tcgen05" && has("wait::st")) return {.fence = Fence::tensor_stores};
  if (opcode == "tcgen05" && has("fence::before_thread_sync"))
    return {.order = release, .scope = cluster, .fence = Fence::memory};
  if (opcode == "tcgen05" && has("fence::after_thread_sync"))
    return {.order = acquire, .scope = cluster, .fence = Fence::memory};
  if (opcode != "fence" && opcode != "membar") return {};
  if (!has("proxy")) return {.order = both, .fence = Fence::memory};
  return {.fence = has("async") || has("async::generic") ? Fence::async_proxy : Fence::none};
}

}  // namespace

Ordering ordering_of(std::string_view opcode, std::span<const Modifier> modifiers) {
  const auto has = [&](std::string_view word) {
    return std::ranges::find(modifiers, word, &Modifier::word) != modifiers.end();
  };
  Ordering ordering = defaults(opcode, has);
  if (!ordering.is_strong() && opcode != "ld" && opcode != "st") return ordering;
  if (ordering.signals && opcode != "mbarrier") return ordering;
  for (const Modifier& modifier : modifiers) {
    if (modifier.word == "relaxed") ordering.order = relaxed;
    if (modifier.word == "acquire") ordering.order = acquire;
    if (modifier.word == "release") ordering.order = release;
    if (modifier.word == "acq_rel") ordering.order = both;
    if (modifier.word == "cta") ordering.scope = ordering.signals ? cluster : block;
    if (modifier.word == "cluster") ordering.scope = cluster;
  }
  return ordering;
}

}  // namespace lanewise::parser::ptx
