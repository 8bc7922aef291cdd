#include "src/fuzz/judge.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace lanewise::fuzz {
namespace {

double least_normal(const ElementType& type) {
  const bool has_subnormals = type.format != nullptr && type.format->has_zero;
  return has_subnormals ? std::ldexp(1.0, type.format->min_exponent()) : 0;
}

/// One batch's comparison. Most chunks are equal, and of the rest most are wrong in one way
/// throughout; only what remains is looked at case by case.
class Comparison {
 public:
  Comparison(const Judge& judge, const Batch& batch, const std::byte* expected,
             const std::byte* got, Tally* tally)
      : judge_(judge),
        to_(judge.conversion.to),
        batch_(batch),
        expected_(expected),
        got_(got),
        tally_(tally) {
    unflushed_.rules.flush_inputs = false;
    const Conversion& conversion = judge.conversion;
    const double scale = conversion.scale ? std::fabs(decode(*conversion.scale, batch.scale)) : 1;
    const double source = least_normal(conversion.from);
    least_normal_ =
        std::max(least_normal(to_), conversion.divides ? source / scale : source * scale);
    const numerics::Rules saturating{.overflow = numerics::Overflow::saturate};
    largest_ = decode(to_, encode(to_, INFINITY, saturating));
    lowest_ = -std::fabs(decode(to_, encode(to_, -INFINITY, saturating)));
  }

  std::optional<std::size_t> run() {
    const std::size_t end = batch_.first + batch_.count;
    for (std::size_t at = batch_.first; at < end && (tally_ != nullptr || !first_); at += chunk) {
      const std::size_t count = std::min(chunk, end - at);
      if (std::memcmp(expected_ + at * out_bytes_, got_ + at * out_bytes_, count * out_bytes_) !=
              0 &&
          !count_at_once(at, count)) {
        count_each(at, count);
      }
    }
    return first_;
  }

 private:
  [[nodiscard]] bool adjacent(std::size_t index, double expected, double got) const {
    if (to_.format == nullptr) return std::fabs(expected - got) == 1;
    const auto magnitude = [&](const std::byte* codes) {
      return load(codes, out_bytes_, index) >> to_.format->padding_bits &
             to_.format->magnitude_mask();
    };
    return (magnitude(expected_) - magnitude(got_) + 1 & ~u64{2}) == 0 && expected * got >= 0;
  }

  /// Of a case whose two codes differ.
  [[nodiscard]] Kind kind(std::size_t index, double value, double expected, double got) const {
    if (judge_.any_nan && std::isnan(expected) && std::isnan(got)) return Kind::none;
    if (std::isnan(value)) return judge_.skips_nan ? Kind::none : Kind::nan;
    if (value > largest_ || value < lowest_) return Kind::overflow;
    if (std::isnan(expected) || std::isnan(got)) return Kind::nan;
    if (expected == got)
      return std::signbit(expected) != std::signbit(got) ? Kind::signed_zero : Kind::other;
    const bool close = adjacent(index, expected, got);
    if (close && value - expected == got - value) return Kind::tie;
    if (value != 0 && std::fabs(value) < least_normal_) return Kind::subnormal;
    return close ? Kind::rounding : Kind::other;
  }

  [[nodiscard]] bool constant(const std::byte* codes, std::size_t at, std::size_t count) const {
    codes += at * out_bytes_;
    return std::memcmp(codes, codes + out_bytes_, (count - 1) * out_bytes_) == 0;
  }

  /// With both results fixed, each kind but a tie is one interval of the inputs.
  bool count_at_once(std::size_t at, std::size_t count) {
    if (!batch_.ascending || !constant(expected_, at, count) || !constant(got_, at, count))
      return false;
    double low = 0, high = 0;
    unflushed_.values(&batch_.inputs[at * in_bytes_], 1, batch_.scale, &low);
    unflushed_.values(&batch_.inputs[(at + count - 1) * in_bytes_], 1, batch_.scale, &high);
    const double expected = decode(to_, load(expected_, out_bytes_, at));
    const double got = decode(to_, load(got_, out_bytes_, at)), tie = (expected + got) / 2;
    const Kind found = kind(at, low, expected, got);
    const bool may_tie = low != high && std::min(low, high) <= tie && tie <= std::max(low, high);
    if (may_tie || found != kind(at, high, expected, got)) return false;
    record(found, at, count);
    return true;
  }

  void count_each(std::size_t at, std::size_t count) {
    std::array<double, chunk> values, expected, got;  // NOLINT(*-member-init): filled at once
    unflushed_.values(&batch_.inputs[at * in_bytes_], count, batch_.scale, values.data());
    decode(to_, expected_ + at * out_bytes_, count, expected.data());
    decode(to_, got_ + at * out_bytes_, count, got.data());
    for (std::size_t i = 0; i < count; ++i) {
      if (load(expected_, out_bytes_, at + i) != load(got_, out_bytes_, at + i))
        record(kind(at + i, values[i], expected[i], got[i]), at + i, 1);
    }
  }

  /// The case at `index` has the least input of the `count`.
  void record(Kind found, std::size_t index, u64 count) {
    if (found == Kind::none) return;
    if (!first_) first_ = index;
    if (tally_ == nullptr) return;
    Mismatches& known = (*tally_)[static_cast<std::size_t>(found)];
    const u64 input = load(batch_.inputs.data(), in_bytes_, index);
    if (known.count != 0 && input > known.input) {
      known.count += count;
      return;
    }
    Mismatches more{count,
                    input,
                    batch_.scale,
                    load(expected_, out_bytes_, index),
                    load(got_, out_bytes_, index),
                    static_cast<u32>(index % judge_.group)};
    for (u32 i = 0; i < judge_.group; ++i)
      more.thread_inputs.push_back(
          load(batch_.inputs.data(), in_bytes_, index - more.position + i));
    known.add(more);
  }

  const Judge& judge_;
  Conversion unflushed_ = judge_.conversion;
  const ElementType& to_;
  const Batch& batch_;
  const std::byte *expected_, *got_;
  Tally* tally_;
  std::size_t in_bytes_ = code_bytes(judge_.conversion.from), out_bytes_ = code_bytes(to_);
  double least_normal_, lowest_, largest_;
  std::optional<std::size_t> first_;
};

}  // namespace

void Mismatches::add(const Mismatches& more) {
  const auto order = [](const Mismatches& m) {
    return std::tie(m.input, m.scale, m.position, m.thread_inputs, m.got, m.expected);
  };
  const u64 sum = count + more.count;
  if (count == 0 || (more.count != 0 && order(more) < order(*this))) *this = more;
  count = sum;
}

Judge Judge::against(const Conversion& conversion, bool any_nan, u32 group) {
  const numerics::Format* format = conversion.to.format;
  const bool has_nan = format != nullptr && format->specials != numerics::Specials::none;
  return {conversion, any_nan, conversion.loses_nan || (any_nan && !has_nan), group};
}

std::optional<std::size_t> Judge::compare(const Batch& batch, const std::byte* expected,
                                          const std::byte* got, Tally* tally) const {
  return Comparison(*this, batch, expected, got, tally).run();
}

}  // namespace lanewise::fuzz
