#include "src/fuzz/cases.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "src/kernel_names.h"

namespace lanewise::fuzz {
namespace {

constexpr u64 batch_size = 1 << 18, most_cases = u64{1} << 56;

unsigned width(const ElementType& type) { return type.code_bits() - padding_bits(type); }

/// SplitMix64's output function.
u64 mix(u64 word) {
  word += 0x9e37'79b9'7f4a'7c15;
  word = (word ^ word >> 30) * 0xbf58'476d'1ce4'e5b9;
  word = (word ^ word >> 27) * 0x94d0'49bb'1331'11eb;
  return word ^ word >> 31;
}

/// Stepping by this visits each index once, and puts distant ones side by side.
u64 scattering_stride(u64 count) {
  u64 stride = count / 8 * 5 + count / 128 + 1;
  while (std::gcd(stride, count) != 1) ++stride;
  return stride % count;
}

/// The start and middle of each binade, and each lone bit of a subnormal and of a NaN.
std::vector<u64> landmarks_of(const ElementType& type) {
  std::vector<u64> codes{0};
  if (type.format == nullptr) {
    for (unsigned bit = 0; bit < type.bits; ++bit)
      codes.insert(codes.end(), {u64{1} << bit, -(u64{1} << bit) & low_bits(type.bits)});
    return codes;
  }
  const numerics::Format& format = *type.format;
  const auto add = [&](u64 exponent, u64 fraction) {
    for (const u64 sign : {u64{0}, format.sign_bit()})
      codes.push_back((sign | exponent << format.fraction_bits | fraction) << format.padding_bits);
  };
  const u64 top = low_bits(format.exponent_bits);
  for (u64 exponent = 0; exponent <= top; ++exponent) {
    add(exponent, 0);
    add(exponent, (format.fraction_mask() + 1) / 2);
  }
  for (unsigned bit = 0; bit < format.fraction_bits; ++bit) {
    add(0, u64{1} << bit);
    add(top, u64{1} << bit);
  }
  return codes;
}

/// The target's magnitudes have even ranks, and the ties between them odd ones.
double value_of_rank(const ElementType& to, u64 rank) {
  if (to.format == nullptr) return static_cast<double>(rank) / 2;
  numerics::Format finer = *to.format;
  finer.fraction_bits += 1;
  finer.specials = numerics::Specials::none;
  finer.has_sign = false;
  finer.padding_bits = 0;
  return std::bit_cast<double>(convert(rank, finer, numerics::f64));
}

}  // namespace

Cases::Cases(const Plan& plan, u32 group)
    : plan_(plan), group_(group), source_landmarks_(landmarks_of(plan.exact.from)) {
  const ElementType &from = plan.exact.from, &to = plan.exact.to;
  const bool exhaustive = plan.effort == Effort::exhaustive, quick = plan.effort == Effort::quick;
  const u64 codes = u64{1} << std::min(width(from), 33U);
  choose_scales(codes);
  if (to.bits < 64)
    target_bits_ = 1 + (to.format != nullptr ? to.format->magnitude_bits() : to.bits);
  const unsigned affordable_bits = plan.exact.scale || quick ? 16 : 20;
  tried_bits_ = exhaustive ? target_bits_ : std::min(target_bits_, affordable_bits);
  if (!plan.only_inputs.empty()) {
    parts_.push_back({Source::listed, plan.only_inputs.size(), 1});
    return;
  }

  const u64 pairs = codes * scales_.size();
  const bool dense = width(from) <= 32 && (exhaustive || pairs <= u64{1} << (quick ? 24 : 32));
  const bool everywhere = dense && (exhaustive || group == 1 || pairs * group <= u64{1} << 28);
  if (dense) parts_.push_back({Source::every_code, codes, everywhere ? group : 1});
  if (!everywhere) parts_.push_back({Source::edges, edge_count(), group});
  // In a thread with several elements, random inputs also vary each one's neighbours.
  const u64 usual_samples = everywhere || quick ? 1 << 16 : 1 << 24;
  const u64 samples =
      plan.options.samples == Options::automatic ? usual_samples : plan.options.samples;
  if (samples > most_cases)
    fail(ErrorKind::invalid_value, "a sweep has at most 2^56 random inputs");
  if (samples != 0 && (!dense || group > 1))
    parts_.push_back({Source::random, (samples - 1) / scales_.size() + 1, 1});
}

void Cases::choose_scales(u64 codes) {
  scales_ = plan_.only_scales;
  if (!scales_.empty()) return;
  if (!plan_.exact.scale) return scales_.push_back(0);
  const ElementType& type = *plan_.exact.scale;
  const bool affordable = plan_.effort == Effort::exhaustive || codes <= 256;
  if (width(type) <= (affordable ? 16 : 8)) {
    scales_.resize(u64{1} << width(type));
    std::iota(scales_.begin(), scales_.end(), 0);
    return;
  }
  scales_ = landmarks_of(type);
  for (u64 i = 0; i < 256; ++i) {
    const u64 random = mix(mix(plan_.options.seed) + i);
    scales_.push_back(encode(type, static_cast<double>(random >> 32 >> random % 16) * 0x1p-24));
  }
  std::ranges::sort(scales_);
  scales_.erase(std::unique(scales_.begin(), scales_.end()), scales_.end());  // NOLINT(*-ranges)
}

u64 Cases::Part::batches() const { return (count - 1) / batch_size + 1; }

u64 Cases::batches() const {
  u64 sum = 0;
  for (const Part& part : parts_) sum += part.batches() * part.positions;
  return sum * scales_.size();
}

u64 Cases::size() const {
  u64 sum = 0;
  for (const Part& part : parts_) sum += part.count * part.positions;
  return sum * scales_.size();
}

std::string Cases::coverage() const {
  std::string text;
  for (const Part& part : parts_) {
    if (!text.empty()) text += "; ";
    if (part.source == Source::listed) text += counted(part.count, "given input");
    if (part.source == Source::every_code) text += "every input";
    if (part.source == Source::random) text += counted(part.count, "random input");
    if (part.source == Source::edges) {
      const u64 one_in = u64{1} << (target_bits_ - tried_bits_);
      text += one_in == 1 ? "every tie," : fmt::format("one tie in {} and every", one_in);
      text += " boundary and special value, with their neighbours";
    }
    if (part.positions > 1) text += fmt::format(", in each of {} positions", part.positions);
  }
  if (!plan_.exact.scale) return text;
  const bool every = scales_.size() == u64{1} << width(*plan_.exact.scale);
  return fmt::format("{}; all under {}", text,
                     every ? "every scale" : counted(scales_.size(), "scale"));
}

u64 Cases::edge_count() const { return 3 * (source_landmarks_.size() + (u64{2} << tried_bits_)); }

/// One of the source's own landmarks, or the input nearest to a value or tie of the target.
u64 Cases::landmark(u64 index, double scale) const {
  if (index < source_landmarks_.size()) return source_landmarks_[index];
  index -= source_landmarks_.size();
  u64 rank = index / 2;
  if (const unsigned missing = target_bits_ - tried_bits_; missing != 0) {
    // Bit 5 is repeated, so the leading and last bits take every value, and carries run far.
    rank = rank >> 6 << (6 + missing) | (rank >> 5 & 1) * low_bits(missing + 1) << 5 | (rank & 31);
  }
  const double value = value_of_rank(plan_.exact.to, rank) * (index % 2 == 0 ? 1 : -1);
  const double input = plan_.exact.divides ? value * scale : value / scale;
  return encode(plan_.exact.from, input == input ? input : 0);  // NOLINT(misc-redundant-expression)
}

u64 Cases::code(Source source, u64 index, u64 scale, double scale_value) const {
  const unsigned padding = padding_bits(plan_.exact.from), bits = width(plan_.exact.from);
  const auto beside = [&](u64 code, u64 steps) {
    return (((code >> padding) + steps) & low_bits(bits)) << padding;
  };
  if (source == Source::listed) return plan_.only_inputs[index];
  if (source == Source::every_code) return index << padding;
  if (source == Source::edges) return beside(landmark(index / 3, scale_value), index % 3 - 1);
  // A quarter are any bits, and the rest lie at all sorts of distances from a landmark.
  const u64 choice = mix(mix(mix(plan_.options.seed) + scale) + index), random = mix(choice);
  if (choice % 4 == 0) return beside(0, random);
  const u64 own = source_landmarks_.size(), which = choice >> 16;
  const u64 near = choice % 4 == 1 ? which % own : own + (which & low_bits(tried_bits_ + 1));
  return beside(landmark(near, scale_value),
                static_cast<s64>(random) >> (63 - (choice >> 2) % bits));
}

Batch Cases::make(const Part& part, u64 start, u64 count, u32 position, u64 scale,
                  std::vector<std::byte>& storage) const {
  const std::size_t bytes = code_bytes(plan_.exact.from);
  storage.resize(align_up(position + count, group_) * bytes);
  std::byte* const codes = storage.data() + position * bytes;
  std::fill(storage.data(), codes, std::byte{});
  std::fill(codes + count * bytes, storage.data() + storage.size(), std::byte{});
  if (part.source == Source::every_code && width(plan_.exact.from) == 32) {
    std::iota(reinterpret_cast<u32*>(codes), reinterpret_cast<u32*>(codes) + count,
              static_cast<u32>(start));
    return {storage, position, count, scale, true};
  }
  const bool in_order = part.source == Source::listed || part.source == Source::random;
  const u64 stride = in_order ? 1 : scattering_stride(part.count);
  const double scale_value = plan_.exact.scale ? decode(*plan_.exact.scale, scale) : 1;
  u64 index = static_cast<__uint128_t>(start) * stride % part.count;
  for (u64 i = 0; i < count; ++i) {
    store(codes, bytes, i, code(part.source, index, scale, scale_value));
    index += stride;
    if (index >= part.count) index -= part.count;
  }
  return {storage, position, count, scale};
}

Batch Cases::batch(u64 number, std::vector<std::byte>& storage) const {
  const Part* part = parts_.data();
  for (; number >= part->batches() * part->positions * scales_.size(); ++part)
    number -= part->batches() * part->positions * scales_.size();
  const u64 start = number % part->batches() * batch_size, pass = number / part->batches();
  return make(*part, start, std::min(batch_size, part->count - start), pass % part->positions,
              scales_[pass / part->positions], storage);
}

std::vector<u64> Cases::probe_scales() const {
  if (scales_.size() <= 5) return scales_;
  std::vector<u64> chosen{scales_.front(), scales_.back()};
  for (const double least : {0.1, 1.0, 2.5}) {
    const auto found = std::ranges::find_if(
        scales_, [&](u64 scale) { return decode(*plan_.exact.scale, scale) >= least; });
    if (found != scales_.end()) chosen.push_back(*found);
  }
  return chosen;
}

Batch Cases::probe(u64 scale, std::vector<std::byte>& storage) const {
  const unsigned bits = width(plan_.exact.from);
  Part part = bits <= 16 ? Part{Source::every_code, u64{1} << bits, 1}
                         : Part{Source::edges, edge_count(), 1};
  if (!plan_.only_inputs.empty()) part = parts_.front();
  return make(part, 0, std::min(part.count, 2 * batch_size), 0, scale, storage);
}

}  // namespace lanewise::fuzz
