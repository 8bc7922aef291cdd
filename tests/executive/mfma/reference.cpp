#include "reference.h"

#include <cmath>
#include <limits>
#include <map>
#include <regex>

namespace lanewise::testing::mfma {
namespace {

struct Location {
  int lane, item;
};

/// Of the value at `k` in one line of a block of A or B, whose lines have `depth` values.
Location locate_input(const Instruction& form, int block, int line, int k, int depth, int bits) {
  const int groups = 64 / (form.size * form.blocks), per_lane = depth / groups;
  const int run = per_lane * bits == 256 ? per_lane / 2 : per_lane;
  return {line + form.size * (block + form.blocks * (k / run % groups)),
          k % run + k / (run * groups) * run};
}

Location locate_output(const Instruction& form, int block, int i, int j) {
  const int n = form.size, height = form.is("f64") ? 1 : 4;
  const int item_blocks = std::max(1, 64 * height / (n * n)), item_rows = 64 / item_blocks / n;
  const int row_groups = n / (height * item_rows);
  return {j + n * (block % item_blocks + item_blocks * (i / height % item_rows)),
          i % height + height * (i / (height * item_rows) + row_groups * (block / item_blocks))};
}

bool broadcasts(const Instruction& form) {
  return !form.sparse && !form.is("f64") && !form.is("f8f6f4");
}

int permute_b(const Instruction& form, int lane) {
  const int sources[] = {lane,      lane % 32,      lane % 32 + 32, (lane + 16) % 64,
                         lane % 16, lane % 16 + 16, lane % 16 + 32, lane % 16 + 48};
  return broadcasts(form) ? sources[form.blgp] : lane;
}

/// The k of the value that a sparse A holds at this place, being the `stored`th of its row.
int sparse_k(const Instruction& form, const Operands& operands, Location at, int stored) {
  const int set_items = form.products() * form.size / 64, sets = 16 / set_items;
  const int set = form.cbsz % 4 == 0 ? form.abid % sets : 0;
  return stored / 2 * 4 + read_item(operands.extra, at.lane, set * set_items + at.item, 2);
}

using Factors = std::vector<std::array<u64, 2>>;

u64 add_integers(const Instruction& form, const Factors& factors, u64 c) {
  s64 sum = static_cast<s32>(c);
  for (std::size_t k = 0; k < factors.size(); ++k) {
    sum += static_cast<s8>(factors[k][0]) * static_cast<s8>(factors[k][1]);
    const bool ends_pass = k + 1 == factors.size() || (form.chip == "gfx950" && k % 16 == 15);
    if (form.fp16_overflow && ends_pass) sum = std::clamp<s64>(sum, INT32_MIN, INT32_MAX);
  }
  return sum;
}

template <class Real, class Bits>
u64 add_fused(const Instruction& form, const Factors& factors, u64 c) {
  const bool narrow = sizeof(Real) == 4;
  const auto input = [&](u64 bits, int which) {
    const auto value = std::bit_cast<Real>(static_cast<Bits>(bits));
    if (!narrow) return (form.blgp >> which & 1) != 0 ? -value : value;
    const bool flushes = form.flush_f32 && which < 2 && std::fpclassify(value) == FP_SUBNORMAL;
    return flushes ? std::copysign(Real{0}, value) : value;
  };
  constexpr Real quiet = std::numeric_limits<Real>::quiet_NaN();
  Real sum = input(c, 2);
  for (const auto& [a_bits, b_bits] : factors) {
    const Real a = input(a_bits, 0), b = input(b_bits, 1), before = sum;
    sum = std::fma(a, b, before);
    if (std::isnan(sum)) sum = -quiet;
    bool finite = true;
    for (const Real value : {before, b, a}) {
      finite &= std::isfinite(value);
      if (std::isnan(value))
        sum = std::bit_cast<Real>(std::bit_cast<Bits>(value) | std::bit_cast<Bits>(quiet));
    }
    if (narrow && form.fp16_overflow && finite && std::isinf(sum))
      sum = std::nextafter(sum, Real{0});
  }
  return std::bit_cast<Bits>(sum);
}

u64 add_aligned(const Instruction& form, const Factors& factors, const std::vector<Term>& scales,
                u32 c) {
  const Encoding a = form.a_encoding(), b = form.b_encoding();
  Rule rule = Rule::a;
  if (a.bits() <= 8) rule = form.chip == "gfx942" ? Rule::a8 : Rule::b;
  const std::size_t pass = std::min<std::size_t>(
      factors.size(), 128 / std::bit_floor<unsigned>(std::max(a.bits(), b.bits())));
  std::vector<Term> products;
  for (const auto& [x, y] : factors) products.push_back(multiply(decode(x, a), decode(y, b)));
  for (std::size_t k = 0; k < products.size(); k += pass) {
    c = add_pass(rule, std::span(products).subspan(k, pass), scales[k / 32], c);
    if (form.fp16_overflow) c = saturate(c);
  }
  return c;
}

std::vector<Term> scales_of(const Instruction& form, const Operands& operands, int i, int j) {
  std::vector<Term> scales(4, {.exponent = 0});
  for (int group = 0; form.scaled && group < form.depth / 32; ++group) {
    const int a = read_item(operands.extra, i + form.size * group, form.a_byte, 8);
    const int b = read_item(operands.extra, j + form.size * group, 4 + form.b_byte, 8);
    scales[group] = {.exponent = a + b - 254, .nan = a == 255 || b == 255};
  }
  return scales;
}

Factors factors_of(const Instruction& form, const Operands& operands, int block, int i, int j) {
  const int a_bits = form.a_encoding().bits(), b_bits = form.b_encoding().bits();
  const int a_block = broadcasts(form) ? (block >> form.cbsz << form.cbsz) + form.abid : block;
  Factors factors(form.products());
  for (int stored = 0; stored < form.products(); ++stored) {
    const Location a = locate_input(form, a_block, i, stored, form.products(), a_bits);
    const int k = form.sparse ? sparse_k(form, operands, a, stored) : stored;
    const Location b = locate_input(form, block, j, k, form.depth, b_bits);
    factors[stored] = {read_item(operands.a, a.lane, a.item, a_bits),
                       read_item(operands.b, permute_b(form, b.lane), b.item, b_bits)};
  }
  return factors;
}

}  // namespace

u64 read_item(const Registers& registers, int lane, int item, int bits) {
  const int word = item * bits / 32, shift = item * bits % 32;
  const u64 high = shift + bits > 32 ? registers[word + 1][lane] : 0;
  return (high << 32 | registers[word][lane]) >> shift & low_bits(bits);
}

void write_item(Registers& registers, int lane, int item, int bits, u64 value) {
  const int word = item * bits / 32, shift = item * bits % 32;
  value = (value & low_bits(bits)) << shift;
  registers[word][lane] |= value;
  if (shift + bits > 32) registers[word + 1][lane] |= value >> 32;
}

Instruction::Instruction(std::string mnemonic, std::string device)
    : name(std::move(mnemonic)), chip(std::move(device)) {
  static const std::regex pattern(R"(_(\d+)x\d+x(\d+)(?:_(\d+)b)?_([a-z0-9]+)(?:_([a-z0-9]+))?$)");
  std::smatch parts;
  std::regex_search(name, parts, pattern);
  size = std::stoi(parts[1]);
  depth = std::stoi(parts[2]);
  if (parts[3].matched) blocks = std::stoi(parts[3]);
  a_name = parts[4];
  b_name = parts[parts[5].matched ? 5 : 4];
  sparse = name.starts_with("v_smfmac");
  scaled = name.starts_with("v_mfma_scale");
}

Encoding Instruction::encoding(const std::string& type, int format) const {
  using enum Encoding::Specials;
  constexpr Encoding formats[] = {
      {4, 3, 7, top_nan}, {5, 2, 15}, {2, 3, 1, none}, {3, 2, 3, none}, {2, 1, 1, none}};
  static const std::map<std::string, Encoding> others{
      {"f64", {11, 52, 1023}}, {"f32", single},       {"xf32", {8, 10, 127, ieee, 13}},
      {"f16", {5, 10, 15}},    {"bf16", {8, 7, 127}}, {"i8", {4, 3, 7, none}}};
  if (type == "f8f6f4") return formats[format];
  if (type == "fp8") return chip == "gfx942" ? Encoding{4, 3, 8, fnuz} : formats[0];
  if (type == "bf8") return chip == "gfx942" ? Encoding{5, 2, 16, fnuz} : formats[1];
  return others.at(type);
}

Registers Instruction::evaluate(const Operands& operands) const {
  Registers d(c_words());
  const int bits = is("f64") ? 64 : 32;
  for (int element = 0; element < blocks * size * size; ++element) {
    const int block = element / size / size, i = element / size % size, j = element % size;
    const Factors factors = factors_of(*this, operands, block, i, j);
    const Location at = locate_output(*this, block, i, j);
    u64 sum = read_item(operands.c, at.lane, at.item, bits);
    if (is("i8")) {
      sum = add_integers(*this, factors, sum);
    } else if (is("f32")) {
      sum = add_fused<float, u32>(*this, factors, sum);
    } else if (is("f64")) {
      sum = add_fused<double, u64>(*this, factors, sum);
    } else {
      sum = add_aligned(*this, factors, scales_of(*this, operands, i, j), sum);
    }
    write_item(d, at.lane, at.item, bits, sum);
  }
  return d;
}

}  // namespace lanewise::testing::mfma
