#include "executive/interpreter/vectorised/matrix/mfma_rules.h"

#include "executive/interpreter/vectorised/matrix/aligned_sum.h"

namespace lanewise::executive::matrix {
namespace {

using ir::Type;

/// A pass adds some runs of products to the accumulator, and rounds once.
struct Pass {
  unsigned run;  ///< The products that are aligned with one another.
  unsigned runs;
  s32 kept;                  ///< The fraction bits that a product keeps below its run's exponent.
  bool interleaved = false;  ///< The two runs are the even k and the odd k.
  bool lossless = false;     ///< No product loses a bit, and their sum is exact in `float`.

  [[nodiscard]] constexpr unsigned products() const { return run * runs; }
  [[nodiscard]] constexpr bool drops_far_accumulator() const { return runs > 1; }
  [[nodiscard]] constexpr bool takes_scales() const { return runs > 1 && !interleaved; }
};

constexpr s32 sum_bits = 24;
constexpr u32 nan_bits = 0xffc00000, infinity_bits = 0x7f800000;

/// Some products together, in units of 2^(exponent - sum_bits).
template <class Real>
struct Sum {
  Units<Real> units;
  Integers exponent;
};

[[gnu::always_inline]] inline Integers max(Integers a, Integers b) {
  return __builtin_elementwise_max(a, b);
}

/// Divides by a power of two, rounding toward minus infinity.
[[gnu::always_inline]] inline Integers shift_down(Integers units, Integers count) {
  return units >> __builtin_elementwise_min(count, Integers(31));
}
[[gnu::always_inline]] inline Doubles shift_down(Doubles units, Integers count) {
  return __builtin_elementwise_floor(units * power_of_two<double>(-count));
}

template <class Real>
[[gnu::always_inline]] inline Sum<Real> merge(const Sum<Real>& a, const Sum<Real>& b) {
  const Integers top = max(a.exponent, b.exponent);
  return {shift_down(a.units, top - a.exponent) + shift_down(b.units, top - b.exponent), top};
}

/// For products whose partial sums are all exact.
template <unsigned count>
[[gnu::always_inline]] inline Floats exact_sum(const Products& products) {
#pragma clang fp contract(fast) reassociate(on)
  const Floats* each = &products.each.values[products.first];
  const auto* one = reinterpret_cast<const float*>(&products.one.values[products.first]);
  Floats sums[2] = {};
#pragma unroll
  for (unsigned k = 0; k < count; ++k)
    sums[k % 2] += each[k] * one[k * chunk_lanes + products.lane];
  return sums[0] + sums[1];
}

template <class Real, Pass pass>
[[gnu::always_inline]] inline Sum<Real> sum_run(const Products& products, Integers exponent,
                                                unsigned skip = 0) {
  const auto overflow = [](unsigned, Vector<Real> product) -> Vector<Real> {
    if constexpr (std::same_as<Real, float>) {
      return product;
    } else {
      return __builtin_elementwise_abs(product) >= 0x1p128 ? product * __builtin_inf() : product;
    }
  };
  constexpr unsigned step = pass.interleaved ? 2 : 1;
  const Units<Real> units =
      chopped_sum<Real, pass.run, step>(products, exponent - pass.kept, skip, overflow);
  return {units * (1 << (sum_bits - pass.kept)), exponent};
}

template <class Real, Pass pass>
[[gnu::always_inline]] inline Sum<Real> sum_products(Products products) {
  if constexpr (pass.lossless && std::same_as<Real, float>) {
    const Integers exponent = largest_exponents<pass.products()>(products).overall();
    return {chop(exact_sum<pass.products()>(products) * power_of_two<float>(sum_bits - exponent)),
            exponent};
  } else if constexpr (pass.interleaved) {
    const auto [even, odd] = largest_exponents<pass.products()>(products);
    return merge(sum_run<Real, pass>(products, even), sum_run<Real, pass>(products, odd, 1));
  } else {
    Sum<Real> sum = sum_run<Real, pass>(products, largest_exponents<pass.run>(products).overall());
    for (unsigned run = 1; run < pass.runs; ++run) {
      products.first += pass.run;
      const Integers exponent = largest_exponents<pass.run>(products).overall();
      sum = merge(sum, sum_run<Real, pass>(products, exponent));
    }
    return sum;
  }
}

/// The rule as it is stated, for any values. Every step is exact in `double`.
Words add_accumulator(const Sum<double>& sum, Floats c, bool drops_far) {
  const Integers c_exponent = max(exponent_of(c), Integers(-126));
  const Integers top = max(sum.exponent, c_exponent);
  if (drops_far) c = ((c_exponent < top - 25) & ~is_special(c_exponent)) != 0 ? Floats(0) : c;
  const Doubles total = shift_down(sum.units * 256, top - sum.exponent) +
                        shift_down(convert_vector<double>(c), top - sum_bits) * 256;

  const Integers leading =
      convert_vector<s32>(__builtin_bit_cast(Vector<s64>, total) >> 52 & 0x7ff) - 1023;
  const Integers cut = max(max(leading - 31, -125 - top), Integers(0));
  const Floats rounded =
      convert_vector<float>(shift_down(total, cut) * power_of_two<double>(top - 32 + cut));
  const auto bits = __builtin_bit_cast(Words, rounded + 0.0F);  // The sum turns -0 into +0.
  return (bits & 0x7fffffff) > infinity_bits ? Words(nan_bits) : bits;
}

/// The same in 32-bit integers, with c's significand put 29 bits above the unit unless the
/// products' unit is larger. Returns false, having done nothing, if a lane is out of its range.
template <Pass pass>
[[gnu::always_inline]] inline bool add_accumulator(const Sum<float>& sum, Words& c) {
  constexpr s32 c_bits = 29, least_unit = -125;
  const Words c_field = (c + c) >> 24;
  Integers in_range = suits_float(sum.exponent, sum_bits) & ((c_field - 32 < 223) | (c == 0));
  // Any more could overflow, or cancel so much of c that the sticky bit below would count.
  if (pass.products() > 16) in_range &= __builtin_elementwise_abs(sum.units) <= 60 << sum_bits;
  if (mask_of(in_range) != low_bits(chunk_lanes)) [[unlikely]]
    return false;

  const Integers sum_unit = max(sum.exponent - sum_bits, Integers(least_unit));
  const Integers c_unit = convert_vector<s32>(c_field) - 127 - c_bits;
  const Integers unit = max(sum_unit, c_unit);
  // For +0 this is 2^29, but its exponent is so low that all of it is shifted out.
  Integers addend = chop(__builtin_bit_cast(Floats, (c & 0x807fffff) | (127 + c_bits) << 23));
  addend = shift_down(addend, unit - c_unit);
  if (pass.drops_far_accumulator()) addend = unit - c_unit > 30 ? Integers(0) : addend;
  const Integers shift = __builtin_elementwise_min(unit - sum_unit, Integers(31));
  const Integers total = (sum.units >> shift) + addend;

  // What the products lost in that shift can only break a tie. The rule keeps the part of it that
  // is within 31 bits of the total's leading bit, and at most 3 bits: so it counts if, moved up to
  // bit 30, it leads with a bit at least as high as the total does, and at least bit 28.
  const Words lost = convert_vector<u32>(sum.units) << convert_vector<u32>(31 - shift) & 0x7fffffff;
  const Words leading = convert_vector<u32>(__builtin_elementwise_abs(total)) | 1 << 28;
  const Integers sticky = (leading & ~lost) <= lost ? total | 1 : total;
  const auto scale = __builtin_bit_cast(Floats, (unit + 127) << 23);
  c = __builtin_bit_cast(Words, convert_vector<float>(sticky) * scale);
  return true;
}

template <Pass pass>
[[gnu::always_inline]] inline Integers scale_exponent(const Tile& tile, unsigned row, unsigned k) {
  if (!pass.takes_scales()) return 0;
  const auto* a = reinterpret_cast<const s32*>(&tile.a_scales.exponents[k / Scales::depth]);
  return tile.b_scales.exponents[k / Scales::depth] + a[row];
}

template <Pass pass>
[[gnu::noinline, gnu::cold]] void run_pass_on_any_values(const Tile& tile, unsigned row,
                                                         unsigned k) {
  Sum<double> sum = sum_products<double, pass>({tile.b, tile.a, row, k});
  const Integers scale = scale_exponent<pass>(tile, row, k);
  sum.exponent += scale;
  sum.units += convert_vector<double>(is_special(scale) != 0 ? Floats(__builtin_nanf("")) : 0);
  const auto c = __builtin_bit_cast(Floats, *tile.rows[row]);
  *tile.rows[row] = add_accumulator(sum, c, pass.drops_far_accumulator());
}

/// A NaN becomes +0, and an infinity the largest finite value.
void saturate(const Tile& tile) {
  for (unsigned row = tile.first_row; row < tile.end_row; ++row) {
    const Words bits = *tile.rows[row], limited = bits == nan_bits ? Words(0) : bits - 1;
    *tile.rows[row] = (bits & infinity_bits) == infinity_bits ? limited : bits;
  }
}

/// Returns a bit for each row that it had to leave.
template <Pass pass>
[[gnu::always_inline]] inline u64 run_pass(const Tile tile, const Panel& __restrict b, unsigned k) {
  u64 left = 0;
  for (unsigned row = tile.first_row; row < tile.end_row; ++row) {
    Sum<float> sum = sum_products<float, pass>({b, tile.a, row, k});
    sum.exponent += scale_exponent<pass>(tile, row, k);
    if (!add_accumulator<pass>(sum, *tile.rows[row])) left |= u64{1} << row;
  }
  return left;
}

template <Pass pass>
void add_in_passes(const Tile& tile) {
  for (unsigned k = 0; k < tile.form.products(); k += pass.products()) {
    for (const unsigned row : SetBits{run_pass<pass>(tile, tile.b, k)})
      run_pass_on_any_values<pass>(tile, row, k);
    if (tile.mode.overflow != ir::Overflow::special) saturate(tile);
  }
}

void add_integers(const Tile& tile) {
  const bool saturates = tile.form.saturation_depth != 0;
  const unsigned depth = tile.form.products(),
                 step = saturates ? tile.form.saturation_depth : depth;
  for (unsigned row = tile.first_row; row < tile.end_row; ++row) {
    Words total = *tile.rows[row];
    for (unsigned first = 0; first < depth; first += step) {
      Floats sum = 0;
      for (unsigned k = first; k < first + step; k += 4)
        sum += exact_sum<4>({tile.b, tile.a, row, k});
      total = saturates ? convert_vector<u32>(
                              __builtin_elementwise_add_sat(convert_vector<s32>(total), chop(sum)))
                        : total + convert_vector<u32>(chop(sum));
    }
    *tile.rows[row] = total;
  }
}

void add_fused(const Tile& tile) {
  const unsigned depth = tile.form.depth;
  for (unsigned row = tile.first_row; row < tile.end_row; ++row) {
    const auto c = __builtin_bit_cast(Floats, *tile.rows[row]);
    const Floats d =
        fused_row<semantics::F32>(tile.a.values, row, tile.b.values, depth, c, tile.mode.overflow);
    *tile.rows[row] = __builtin_bit_cast(Words, d);
  }
}

}  // namespace

Rule find_rule(const ir::Mfma& form) {
  if (form.a == Type::s8) return add_integers;
  if (form.a == Type::f32) return add_fused;
  if (form.a == Type::tf32 || form.depth == 4) return add_in_passes<Pass{4, 1, 24}>;
  if (bits(form.a) == 16) return add_in_passes<Pass{8, 1, 24}>;
  if (form.a == Type::e4m3fnuz || form.a == Type::e5m2fnuz)
    return add_in_passes<Pass{8, 2, 24, true}>;
  if (bits(form.a) == 8 || bits(form.b) == 8) return add_in_passes<Pass{8, 2, 13}>;
  if (form.a == Type::e3m2 && form.b == Type::e3m2) return add_in_passes<Pass{8, 4, 13}>;
  return add_in_passes<Pass{8, 4, 13, false, true}>;
}

}  // namespace lanewise::executive::matrix
