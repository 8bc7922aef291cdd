#include "executive/interpreter/vectorised/matrix/nvidia/stepwise.h"

#include "executive/interpreter/vectorised/matrix/exact_sums.h"
#include "executive/interpreter/vectorised/matrix/nvidia/operands.h"
#include "executive/semantics/host_float.h"

namespace lanewise::executive::matrix {
namespace {

using semantics::F16;
using semantics::F32;
using semantics::F64;

constexpr unsigned warp_lanes = 32;

/// Half a warp's f64 values.
Doubles half_of(const u64* lanes, unsigned half) {
  return load_vector<Doubles>(lanes + half * chunk_lanes);
}

/// In the host's current rounding. Among NaNs, that of b comes first and that of a last.
[[gnu::always_inline]] inline F64 fused(F64 a, F64 b, F64 c) {
  return semantics::finish({.nan = ir::NanRule::propagate},
                           __builtin_elementwise_fma(host(a), host(b), host(c)), b, c, a);
}

/// Value `index` of a lane, where each operand from `first` on holds two f16 values.
float half_at(const Frame& frame, unsigned first, unsigned lane, unsigned index) {
  return host(semantics::from_bits<F16>(frame.words(first + index / 2)[lane] >> index % 2 * 16));
}

/// The lane that holds a row or column, 0 to 7, of the product that another lane belongs to.
unsigned holder(unsigned lane, unsigned line) { return (lane & 12) + line % 4 + line / 4 * 16; }

/// An element of A or B. A lane has a whole line, or else one k of four lines.
float quad_factor(const Frame& frame, unsigned first, bool whole_lines, unsigned lane,
                  unsigned line, unsigned k) {
  return whole_lines ? half_at(frame, first, holder(lane, line), k)
                     : half_at(frame, first, holder(lane, (line & 4) + k), line % 4);
}

}  // namespace

void multiply_doubles(const Frame& frame) {
  require_whole_warp(frame);
  const bool observed = sum_observer(frame) != nullptr;
  const ir::Instruction& source = frame.source();
  const auto& product = static_cast<const ir::WarpProduct&>(*source.detail);
  const unsigned b = first_a_input + product.a_operands(), c = b + product.b_operands();
  const unsigned halves = product.rows / 8;
  u64 sums[4][warp_lanes];
  for (unsigned i = 0; i < 2 * halves; ++i) {
    for (unsigned lane = 0; lane < warp_lanes; ++lane) sums[i][lane] = frame.pair(c + 2 * i, lane);
    std::vector<ExactSums> exact;
    for (unsigned half = 0; half < 2 && observed; ++half)
      exact.emplace_back(half_of(sums[i], half));
    for (unsigned k = 0; k < product.depth; ++k) {
      u64 x[warp_lanes], y[warp_lanes];
      unrolled<8>([&](unsigned line) {
        const u64 of_a = frame.pair(first_a_input + 2 * (k / 4 * halves + i / 2), 4 * line + k % 4);
        const u64 of_b = frame.pair(b + k / 4 * 2, (line % 4 * 2 + i % 2) * 4 + k % 4);
        unrolled<4>([&](unsigned j) {
          x[4 * line + j] = of_a;
          y[line % 4 + line / 4 * 16 + 4 * j] = of_b;
        });
      });
      for (unsigned lane = 0; lane < warp_lanes; ++lane)
        sums[i][lane] = fused({x[lane]}, {y[lane]}, {sums[i][lane]}).bits;
      for (unsigned half = 0; half < exact.size(); ++half)
        exact[half].add(half_of(x, half), half_of(y, half));
    }
    for (unsigned half = 0; half < exact.size(); ++half)
      exact[half].show(frame, ir::Type::f64, half_of(sums[i], half), low_bits(chunk_lanes));
  }
  for (unsigned word = 0; word < 4 * halves; ++word) {
    for (unsigned lane = 0; lane < warp_lanes; ++lane)
      frame.words(frame.result(word))[lane] = sums[word / 2][lane] >> word % 2 * 32;
  }
}

void multiply_quads(const Frame& frame) {
  require_whole_warp(frame);
  const bool observed = sum_observer(frame) != nullptr;
  constexpr unsigned a = 0, b = 2, c = 4;
  const ir::Instruction& source = frame.source();
  const bool into_f16 = source.type == ir::Type::f16, from_f16 = source.inputs.size() == c + 4;
  const bool a_by_rows = (source.variant & 2) == 0, b_by_columns = (source.variant & 1) != 0;
  u32 results[8][warp_lanes] = {};
  for (unsigned lane = 0; lane < warp_lanes; ++lane) {
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned row = lane / 16 * 4 + (into_f16 ? lane % 4 : (lane & 1) + (i & 2));
      const unsigned column = into_f16 ? i : (i & 5) + (lane & 2);
      float p[4];  // Exact.
      for (unsigned k = 0; k < 4; ++k) {
        p[k] = quad_factor(frame, a, a_by_rows, lane, row, k) *
               quad_factor(frame, b, b_by_columns, lane, column, k);
      }
      const float addend = from_f16 ? half_at(frame, c, holder(lane, row), column)
                                    : std::bit_cast<float>(frame.words(c + i)[lane]);
      if (into_f16) {
        const float sum = (addend + (p[0] + p[1])) + (p[2] + p[3]);
        results[i / 2][lane] |= semantics::finish({}, sum, F16{}).bits << i % 2 * 16;
      } else {
        const float sum = addend + (0.0F + p[0] + p[1] + p[2] + p[3]);
        results[i][lane] = semantics::finish({}, sum, F32{}).bits;
      }
      if (!observed) continue;
      ExactSums exact{Floats(addend)};
      for (const float product : p) exact.add(Doubles(product), Doubles(1));
      exact.show(frame, source.type,
                 Floats(into_f16 ? host(F16{results[i / 2][lane] >> i % 2 * 16})
                                 : std::bit_cast<float>(results[i][lane])),
                 1);
    }
  }
  for (unsigned i = 0; i < source.results.size(); ++i)
    std::memcpy(frame.words(frame.result(i)), results[i], sizeof(results[i]));
}

}  // namespace lanewise::executive::matrix
