// Built as LLVM bitcode, not as machine code: every elementwise op's lane function, on words.
// `lanewise_OP` is a table of them by type.
#include "executive/semantics/approximate.h"
#include "executive/semantics/bits.h"
#include "executive/semantics/compare.h"
#include "executive/semantics/convert.h"
#include "executive/semantics/division.h"
#include "executive/semantics/fused.h"
#include "executive/semantics/lane_call.h"
#include "ir/op.h"

using lanewise::u32;

/// Never defined. The compiler takes a function's results from its one call of this.
extern "C" [[clang::noduplicate]] void lanewise_results(u32, u32, u32) noexcept;

namespace lanewise::semantics {
namespace {

template <auto function, ir::Type type, bool hot>
[[gnu::flatten]] void on_words(u32 mode_bits, u32 a, u32 b, u32 c, u32 d, u32 e, u32 f, u32 g,
                               u32 h) {
  using Call = CallerOf<function, type>;
  static_assert(Call::Inputs::count <= 8 && Call::Results::count <= 3);
  const u32 in[8][1]{{a}, {b}, {c}, {d}, {e}, {f}, {g}, {h}};
  u32 out[3][1]{};
  // Some functions have a shorter way for a default mode, which they take only if it is constant.
  constexpr Mode propagating{.nan = ir::NanRule::propagate};
  const auto mode = __builtin_bit_cast(Mode, mode_bits);
  if (hot && Call::has_mode && mode == Mode{}) {
    Call::call(Mode{}, in, out, 0);
  } else if (hot && Call::has_mode && mode == propagating) {
    Call::call(propagating, in, out, 0);
  } else {
    Call::call(mode, in, out, 0);
  }
  lanewise_results(out[0][0], out[1][0], out[2][0]);
}

using Table =
    std::array<decltype(&on_words<&mov<u32>, ir::Type::u32, false>), ir::type_table.size()>;

template <ir::TypeSet types, unsigned traits, class Pick>
constexpr Table table_of(Pick /*pick*/) {
  Table table{};
  for_each_type<types>([&]<ir::Type type>() {
    table[static_cast<u8>(type)] =
        on_words<Pick{}.template operator()<ValueOf<type>>(), type, (traits & ir::trait::hot) != 0>;
  });
  return table;
}

}  // namespace

using namespace ir::trait;

#undef LANEWISE_OP
#define LANEWISE_OP(name, results, inputs, types, traits) \
  extern "C" const Table lanewise_##name =                \
      table_of<types, traits>([]<class T>() { return &semantics::name<T>; });

#include "ir/ops/approximate.inc"
#include "ir/ops/bits.inc"
#include "ir/ops/compare.inc"
#include "ir/ops/convert.inc"
#include "ir/ops/floating.inc"
#include "ir/ops/fused.inc"
#include "ir/ops/integer.inc"
#include "ir/ops/math.inc"

}  // namespace lanewise::semantics
