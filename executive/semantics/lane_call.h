// Calls a lane function on words, for the interpreter's lane loop and for the JIT.
#pragma once

#include <array>
#include <utility>

#include "executive/semantics/values.h"

namespace lanewise::semantics {

template <class... T>
struct Operands {
  static constexpr unsigned count = (0 + ... + (sizeof(T) == 8 ? 2 : 1));

  /// Where each value starts.
  static constexpr auto starts = [] {
    std::array<unsigned, sizeof...(T)> result{};
    unsigned value = 0, next = 0;
    ((result[value++] = std::exchange(next, next + (sizeof(T) == 8 ? 2 : 1))), ...);
    return result;
  }();

  /// A bit for each operand that is a mask.
  static constexpr unsigned masks = [] {
    unsigned value = 0, result = 0;
    ((result |= unsigned{std::same_as<T, bool>} << starts[value++]), ...);
    return result;
  }();
};

template <class Result>
struct ResultOperands : Operands<Result> {};
template <class First, class Second>
struct ResultOperands<Both<First, Second>> : Operands<First, Second> {};

/// Calls a lane function on one lane of arrays that hold a row of words for each operand.
template <auto function, bool packed, bool takes_mode, class Result, class... Arguments>
struct Caller {
  using Inputs = Operands<Arguments...>;
  using Results = ResultOperands<Result>;
  static constexpr bool has_mode = takes_mode;

  template <unsigned lanes>
  [[gnu::always_inline]] static void call(ir::Mode mode, const u32 (*in)[lanes], u32 (*out)[lanes],
                                          unsigned lane) {
    const auto apply = [&]<std::size_t... i> [[gnu::always_inline]] (unsigned shift,
                                                                     std::index_sequence<i...>) {
      if constexpr (takes_mode) {
        return function(mode, read<Arguments>(in + Inputs::starts[i], lane, shift)...);
      } else {
        return function(read<Arguments>(in + Inputs::starts[i], lane, shift)...);
      }
    };
    constexpr auto all = std::index_sequence_for<Arguments...>{};
    if constexpr (packed) {
      out[0][lane] = (to_bits(apply(0, all)) & 0xffff) | to_bits(apply(16, all)) << 16;
    } else {
      write(out, lane, apply(0, all));
    }
  }

 private:
  template <class T, unsigned lanes>
  [[gnu::always_inline]] static T read(const u32 (*rows)[lanes], unsigned lane, unsigned shift) {
    if constexpr (sizeof(T) == 8) return from_bits<T>(rows[0][lane] | u64{rows[1][lane]} << 32);
    return from_bits<T>(rows[0][lane] >> shift);
  }

  template <class T, unsigned lanes>
  [[gnu::always_inline]] static void write(u32 (*rows)[lanes], unsigned lane, T value) {
    if constexpr (requires { value.second; }) {
      write(rows, lane, value.first);
      write(rows + Results::starts[1], lane, value.second);
    } else {
      rows[0][lane] = static_cast<u32>(to_bits(value));
      if constexpr (sizeof(T) == 8) rows[1][lane] = to_bits(value) >> 32;
    }
  }
};

template <auto function, bool packed, class Result, class... Arguments>
Caller<function, packed, true, Result, Arguments...> caller_of(Result (*)(ir::Mode, Arguments...));
template <auto function, bool packed, class Result, class... Arguments>
Caller<function, packed, false, Result, Arguments...> caller_of(Result (*)(Arguments...));

template <auto function, ir::Type type>
using CallerOf = decltype(caller_of<function, is_packed(type)>(function));

/// Calls `visit.operator()<type>()` for each type of a set.
template <ir::TypeSet types, u64 left = types.members, class Visit>
constexpr void for_each_type(Visit visit) {
  if constexpr (left != 0) {
    visit.template operator()<static_cast<ir::Type>(std::countr_zero(left))>();
    for_each_type<types, left&(left - 1)>(visit);
  }
}

}  // namespace lanewise::semantics
