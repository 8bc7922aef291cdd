#include "executive/interpreter/vectorised/matrix/nvidia/group_sum.h"

#include "executive/interpreter/vectorised/matrix/aligned_sum.h"
#include "executive/interpreter/vectorised/matrix/nvidia/arithmetic.h"
#include "executive/numerics/convert.h"

// NOLINTBEGIN(*-member-init): the arrays are filled before they are read
namespace lanewise::executive::matrix {
namespace {

constexpr unsigned groups = GroupProducts::groups, batch = 8;

/// Twice over, as `look_up` reads five bits.
constexpr std::array<u32, 32> e2m1_values = [] {
  std::array<u32, 32> values{};
  for (u32 code = 0; code < values.size(); ++code)
    values[code] = numerics::convert(code % 16, numerics::e2m1, numerics::f32);
  return values;
}();

/// Toward zero, but with an overflow to infinity and no negative zero.
[[gnu::always_inline]] inline Floats round_sum(Doubles sum) {
  const Doubles size = __builtin_elementwise_abs(sum);
  const Floats nearest = convert_vector<float>(sum);
  const auto too_far =
      convert_vector<double>(__builtin_elementwise_abs(nearest)) > size & size < 0x1p128;
  const Integers bits = __builtin_bit_cast(Integers, nearest) + convert_vector<s32>(too_far);
  return with_canonical_nan(__builtin_bit_cast(Floats, bits) + 0.0F);
}

/// `terms` are the groups' sums times the significands of their scales, which floats hold exactly.
[[gnu::always_inline]] inline Floats add_terms(Floats c, const Floats (&terms)[groups],
                                               const Integers (&exponents)[groups]) {
  Integers largest = __builtin_elementwise_max(
      exponent_of(c), Integers(numerics::f32.min_exponent() - packed_fp4.floor_margin));
  unrolled<groups>([&](unsigned i) { largest = __builtin_elementwise_max(largest, exponents[i]); });
  const Integers unit = largest - packed_fp4.kept;
  Doubles sum = chop(convert_vector<double>(c) * power_of_two<double>(-unit));
  unrolled<groups>([&](unsigned i) {
    // Any term this far down is cut to zero, and the limit keeps it from being subnormal first.
    const Integers above = __builtin_elementwise_max(exponents[i] - unit, Integers(-64));
    sum +=
        convert_vector<double>(__builtin_elementwise_trunc(terms[i] * power_of_two<float>(above)));
  });
  return round_sum(sum * power_of_two<double>(unit));
}

}  // namespace

void GroupProducts::read_b(FactorWords& words, Factor& b) const {
  const unsigned group_words = product_.column_words() / groups;
  for (unsigned group = 0; group < groups; ++group) {
    Words nonzero = 0;
    for (unsigned i = 0; i < group_words; ++i) {
      const unsigned index = group * group_words + i;
      const Words word = words[index];
      nonzero |= ((word | word >> 1 | word >> 2) & 0x11111111) << i;
      unrolled<8>([&](unsigned k) {
        b.panel.values[8 * index + k] =
            __builtin_bit_cast(Floats, look_up(e2m1_values.data(), word >> 4 * k));
      });
    }
    b.nonzero[group] = nonzero;
  }
}

void GroupProducts::add(const Factor& a, const Factor& b, const ProductScales& scales,
                        std::span<Words> columns) const {
  const std::span c(reinterpret_cast<Floats*>(columns.data()), columns.size());
  if (sum_observer(frame_) == nullptr) return add_products(a, b, scales, c);
  add_observed(frame_, product_, ir::Type::f32, a.panel, nullptr, b.panel, scales, c,
               [&] { add_products(a, b, scales, c); });
}

void GroupProducts::add_products(const Factor& a, const Factor& b, const ProductScales& scales,
                                 std::span<Floats> columns) const {
  const unsigned length = product_.depth / groups, scale_count = product_.scales;
  for (unsigned first = 0; first < columns.size(); first += batch) {
    Floats sums[batch][groups];
    for (unsigned group = 0; group < groups; ++group) {
      Floats sum[batch] = {};
      for (unsigned k = group * length; k < (group + 1) * length; ++k) {
        const float* row = reinterpret_cast<const float*>(&b.panel.values[k]) + first;
        unrolled<batch>(
            [&](unsigned i) { sum[i] = exact_multiply_add(a.panel.values[k], row[i], sum[i]); });
      }
      unrolled<batch>([&](unsigned i) { sums[i][group] = sum[i]; });
    }
    for (unsigned column = first; column < first + batch; ++column) {
      Floats terms[groups];
      Integers exponents[groups];
      unrolled<groups>([&](unsigned group) {
        const unsigned i = group * scale_count / groups;
        terms[group] = sums[column - first][group] * scales.a.significands[i] *
                       scales.b.significand(i, column);
        // A group whose products cancel still counts in the alignment. One of zeros does not.
        const Words both =
            a.nonzero[group] & reinterpret_cast<const u32*>(&b.nonzero[group])[column];
        exponents[group] = both != 0 ? scales.a.exponents[i] + scales.b.exponent(i, column)
                                     : Integers(zero_exponent);
      });
      columns[column] = add_terms(columns[column], terms, exponents);
    }
  }
}

}  // namespace lanewise::executive::matrix
// NOLINTEND(*-member-init)
