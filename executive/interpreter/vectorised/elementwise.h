// The lane loop: makes handlers out of a lane function. From this file on, a family's rows are
// statements that register each op, for each of its types, with `registry`.
#pragma once

#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/simd.h"
#include "executive/semantics/lane_call.h"

namespace lanewise::executive::elementwise {

template <class Call>
struct Loop {
  static constexpr unsigned inputs = Call::Inputs::count, results = Call::Results::count;

  static constexpr bool reads_mask(unsigned input) {
    return (Call::Inputs::masks >> input & 1) != 0;
  }
  static constexpr bool writes_mask(unsigned result) {
    return (Call::Results::masks >> result & 1) != 0;
  }

  /// Computes one chunk of each result, for active and inactive lanes alike.
  template <unsigned chunks>
  [[gnu::always_inline]] static void compute(const Frame& frame, ir::Mode mode, unsigned chunk,
                                             Words (&values)[results][chunks], unsigned column) {
    alignas(Words) u32 in[inputs][chunk_lanes], out[results][chunk_lanes];
    unrolled<inputs>([&](unsigned i) {
      const u32* words = frame.words(i);
      store_vector(in[i],
                   reads_mask(i)
                       ? blend(load_vector<u16>(reinterpret_cast<const u16*>(words) + chunk), 1, 0)
                       : read_chunk(words, chunk));
    });
#pragma clang loop vectorize_width(chunk_lanes) interleave_count(1)
    for (unsigned lane = 0; lane < chunk_lanes; ++lane) Call::call(mode, in, out, lane);
    unrolled<results>([&](unsigned i) { values[i][column] = load_vector(out[i]); });
  }

  /// For either wave size, and any mode.
  static void general(const Step* step, std::byte* registers, u64 active, Wave& wave) {
    const Frame frame{step, registers, active, wave};
    const auto mode = __builtin_bit_cast(ir::Mode, u32{step->immediate});
    u64 masks[results]{};
#pragma nounroll
    for (unsigned chunk = 0; chunk < 4 && active >> chunk * chunk_lanes != 0; ++chunk) {
      Words values[results][1];
      compute(frame, mode, chunk, values, 0);
      unrolled<results>([&](unsigned i) {
        if (writes_mask(i)) {
          masks[i] |= mask_of(values[i][0]) << chunk * chunk_lanes;
        } else {
          write_chunk(frame.words(inputs + i), chunk, active, values[i][0]);
        }
      });
    }
    unrolled<results>([&](unsigned i) {
      if (writes_mask(i)) frame.set_mask(inputs + i, masks[i]);
    });
    LANEWISE_GO(step->template after<inputs + results>());
  }

  /// Straight code for one wave size, and one mode.
  template <unsigned chunks, ir::Mode mode>
  static void special(const Step* step, std::byte* registers, u64 active, Wave& wave) {
    const Frame frame{step, registers, active, wave};
    Words values[results][chunks];
    unrolled<chunks>([&](unsigned chunk) { compute(frame, mode, chunk, values, chunk); });
    unrolled<results>([&](unsigned i) {
      if (!writes_mask(i)) return write_register(frame.words(inputs + i), active, values[i]);
      u64 mask = 0;
      unrolled<chunks>(
          [&](unsigned chunk) { mask |= mask_of(values[i][chunk]) << chunk * chunk_lanes; });
      frame.set_mask(inputs + i, mask, chunks == 4);
    });
    LANEWISE_GO(step->template after<inputs + results>());
  }

  static void scalar(const Step* step, std::byte* registers, u64 active, Wave& wave) {
    const Frame frame{step, registers, active, wave};
    u32 in[inputs][1], out[results][1];
    unrolled<inputs>([&](unsigned i) { in[i][0] = *frame.words(i); });
    Call::call(__builtin_bit_cast(ir::Mode, u32{step->immediate}), in, out, 0);
    unrolled<results>([&](unsigned i) { *frame.words(inputs + i) = out[i][0]; });
    LANEWISE_GO(step->template after<inputs + results>());
  }
};

/// Straight code if the instruction has one of the modes that compilers use most; else null.
template <class Call, ir::Type type>
Handler select_special(const ir::Instruction& instruction, ir::Control control) {
  using ir::Mode, ir::NanRule;
  constexpr Mode amd{.nan = NanRule::propagate}, ptx = type == ir::Type::f64 ? amd : Mode{};
  const bool lockstep = control == ir::Control::lockstep;
  Mode mode = Call::has_mode ? instruction.mode : Mode{};
  const bool makes_nan = Call::has_mode && is_float(type) && instruction.op->results != "m";
  if (!makes_nan) mode.nan = lockstep ? amd.nan : ptx.nan;

  if (lockstep) return mode == amd ? Loop<Call>::template special<4, amd> : nullptr;
  if constexpr (type == ir::Type::f32 && Call::Results::masks == 0) {
    constexpr Mode flushing{.flush_inputs = true, .flush_outputs = true};
    if (mode == flushing) return Loop<Call>::template special<2, flushing>;
  }
  if constexpr (type == ir::Type::e4m3 || type == ir::Type::e5m2) {
    constexpr Mode saturating{.overflow = ir::Overflow::saturate};
    if (mode == saturating) return Loop<Call>::template special<2, saturating>;
  }
  return mode == ptx ? Loop<Call>::template special<2, ptx> : nullptr;
}

template <auto function, ir::Type type, unsigned traits>
Handler select(const ir::Instruction& instruction, ir::Control control) {
  using Call = semantics::CallerOf<function, type>;
  if constexpr (!is_float(type)) {
    if (instruction.is_scalar()) return Loop<Call>::scalar;
  }
  if (instruction.is_scalar()) return nullptr;
  constexpr bool common_type = bits(type) >= 16 || type == ir::Type::e4m3 || type == ir::Type::e5m2;
  if constexpr ((traits & ir::trait::hot) != 0 && common_type && has_wide_vectors) {
    if (const Handler special = select_special<Call, type>(instruction, control)) return special;
  }
  return Loop<Call>::general;
}

/// `pick` maps a C++ type to the op's lane function for it.
template <ir::TypeSet types, unsigned traits, class Pick>
void add(Registry& registry, const ir::Op& op, Pick /*pick*/) {
  semantics::for_each_type<types>([&]<ir::Type type> {
    registry.add(op, type,
                 select<Pick{}.template operator()<semantics::ValueOf<type>>(), type, traits>);
  });
}

}  // namespace lanewise::executive::elementwise

#undef LANEWISE_OP
#define LANEWISE_OP(name, results, inputs, types, traits)                           \
  {                                                                                 \
    using namespace ir::trait;                                                      \
    elementwise::add<types, traits>(registry, ir::find_op(#name),                   \
                                    []<class T>() { return &semantics::name<T>; }); \
  }
