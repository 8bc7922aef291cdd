// Compares the products that Blackwell adds with the slow model, in each layout of their operands.
#include <cmath>

#include "tests/executive/mma/model.h"
#include "tests/executive/mma/tensor_memory.h"

namespace lanewise::testing {
namespace {

struct Types {
  std::string kind, a, b, sum = "f32";
  int scales = 0;
  std::string scale = "ue8m0";
};

/// Random matrices, whatever their layout. A stored row of A has 32 bytes.
struct Problem : Types {
  using Matrix = std::vector<std::vector<u32>>;

  bool sparse;
  int width, stored, depth;
  Matrix as, bs, cs, a_scales, b_scales, positions;

  Problem(const Types& types, bool sparse, int rows, int columns, std::mt19937& random)
      : Types(types), sparse(sparse) {
    width = kind.starts_with("mxf4") ? 4 : std::max(bits_of(a), 8);
    stored = 256 / width;
    depth = sparse ? 2 * stored : stored;
    const auto make = [&](int lines, int length, const std::function<u32()>& code) {
      Matrix matrix(lines, std::vector<u32>(length));
      for (auto& line : matrix) std::ranges::generate(line, code);
      return matrix;
    };
    // Most values are near 1, so that terms overlap, and a few have any bits.
    const auto values = [&](const std::string& type) {
      return [&random, type]() -> u32 {
        const u32 code = random() & low_bits(bits_of(type));
        if (bits_of(type) < 8 || type.ends_with('8') || type == "s32" || random() % 512 == 0)
          return code;
        const Encoding& to = encoding(type);
        const int low = to.fraction_bits + to.ignored_bits;
        return (code & ~(low_bits(to.exponent_bits) << low)) | (to.bias - random() % 7) << low;
      };
    };
    const auto scale_codes = [&]() -> u32 {
      return scale == "ue4m3" || random() % 8 == 0 ? random() % 256 : 120 + random() % 12;
    };
    static constexpr std::array<u32, 6> orders{0b0100, 0b1110, 0b1000, 0b1100, 0b1001, 0b1101};
    as = make(rows, stored, values(a));
    bs = make(columns, depth, values(b));
    cs = make(rows, columns, values(sum));
    a_scales = make(rows, scales, scale_codes);
    b_scales = make(columns, scales, scale_codes);
    positions =
        make(rows, width >= 16 ? 8 : 16, [&] { return orders[random() % (width == 32 ? 2 : 6)]; });
  }

  static int bits_of(const std::string& type) {
    if (type == "s32") return 32;
    return type.ends_with('8') ? 8 : encoding(type).bits();
  }

  /// An element as a register or tensor memory has it.
  [[nodiscard]] u32 container(const std::string& type, u32 code) const {
    return type == "e2m1" && width == 8 ? code << 2 : code;
  }

  /// The metadata for 8 groups of a row, or the scales of a line.
  static u32 packed(const std::vector<u32>& fields, int first, int width) {
    u32 word = 0;
    for (int i = 0; i < 32 / width && first + i < std::ssize(fields); ++i)
      word |= fields[first + i] << i * width;
    return word;
  }

  [[nodiscard]] int dense_place(int row, int k) const {
    if (!sparse) return k;
    if (width == 32) return 2 * k + (positions[row][k] == 0b1110 ? 1 : 0);
    const int run = width == 4 ? 2 : 1, unit = k / run;
    return (unit / 2 * 4 + static_cast<int>(positions[row][unit / 2] >> unit % 2 * 2 & 3)) * run +
           k % run;
  }

  [[nodiscard]] Term scale_of(int row, int column, int index) const {
    const auto one = [&](u32 code) -> Term {
      if (scale == "ue4m3") return decode(code & 0x7f, encoding("e4m3"));
      const int exponent = static_cast<int>(code) - 127;
      return {.significand = 1, .last = exponent, .exponent = exponent, .nan = code == 0xff};
    };
    return exact_product(one(a_scales[row][index]), one(b_scales[column][index]));
  }

  [[nodiscard]] u32 integer_dot(int row, int column, u32 c) const {
    const auto value = [](const std::string& type, u32 code) -> u32 {
      return type == "s8" && code >= 128 ? code - 256 : code;
    };
    for (int k = 0; k < stored; ++k)
      c += value(a, as[row][k]) * value(b, bs[column][dense_place(row, k)]);
    return c;
  }

  [[nodiscard]] u32 dot(int row, int column, u32 c, bool negated = false) const {
    if (sum == "s32") return integer_dot(row, column, c);
    const Encoding &of_a = encoding(a), &of_b = encoding(b);
    Terms terms;
    for (int k = 0; k < stored; ++k) {
      terms.push_back(
          exact_product(decode(as[row][k], of_a), decode(bs[column][dense_place(row, k)], of_b)));
      if (negated) terms.back().significand *= -1;
    }
    if (width != 4) {
      if (scales != 0) {
        const Term factor = scale_of(row, column, 0);
        for (Term& term : terms) term = exact_product(term, factor);
      }
      std::erase_if(terms, is_zero);
      return fused_sum(terms, c, encoding(sum), 25, sum == "f32" ? -133 : -21);
    }
    Terms groups;
    for (int group = 0; group < 4; ++group) {
      const std::span products = std::span(terms).subspan(std::size_t{16} * group, 16);
      Term term = scale_of(row, column, group * scales / 4);
      if (!term.nan && (is_zero(term) || std::ranges::all_of(products, is_zero))) continue;
      s64 quarters = 0;
      for (const Term& product : products) quarters += chopped(product, -2);
      term.significand *= quarters;
      term.last -= 2;
      groups.push_back(term);
    }
    return fused_sum(groups, c, single, 35, -139);
  }
};

const Types narrow_types[] = {{"f8f6f4", "e2m1", "e3m2"},
                              {"f8f6f4", "e2m3", "e5m2", "f16"},
                              {"mxf8f6f4", "e4m3", "e2m1", "f32", 1},
                              {"mxf8f6f4", "e3m2", "e2m3", "f32", 1},
                              {"mxf4", "e2m1", "e2m1", "f32", 2},
                              {"mxf4nvf4", "e2m1", "e2m1", "f32", 4, "ue4m3"}};

std::string scale_modifiers(const Types& types) {
  return types.scales == 0 ? "" : fmt::format(".block_scale.scale_vec::{}X", types.scales);
}

Fragment fragment_of(const Problem& problem, const Problem::Matrix& matrix, const std::string& type,
                     bool is_sum) {
  const int width = is_sum ? Problem::bits_of(type) : problem.width;
  Fragment fragment{{width - 1, 0, 0},
                    static_cast<int>(matrix.size()),
                    static_cast<int>(matrix[0].size()),
                    is_sum ? 2 : 32 / width};
  fragment.codes.clear();
  for (const auto& line : matrix) {
    for (const u32 code : line) fragment.codes.push_back(problem.container(type, code));
  }
  return fragment;
}

void check_warp_product(const Types& types, bool sparse, u32 round) {
  std::mt19937 random(round);
  Problem p(types, sparse, 16, 8, random);
  // Registers 2 to 5 are A, 6 to 9 B, 10 to 13 C, 14 the metadata, and 15 and 16 the scales.
  std::vector<u32> input = sequence(32 * 17, [&](u32) { return random(); });
  const auto place = [&](const Fragment& fragment, std::ptrdiff_t first) {
    std::ranges::copy(fragment.registers(), input.begin() + 32 * first);
  };
  place(fragment_of(p, p.as, p.a, false), 2);
  place(fragment_of(p, p.bs, p.b, false), 6);
  place(fragment_of(p, p.cs, p.sum, true), 10);
  const u32 a_byte = round * p.scales % 4, b_byte = (round + 1) * p.scales % 4;
  for (int row = 0; row < 16; ++row) {
    const int lane = row % 8 * 4 + row / 8;
    for (int half = 0; half < 2; ++half)
      input[32 * 14 + lane + 2 * half] = Problem::packed(p.positions[row], 8 * half, 4);
    set_bits(&input[32 * 15 + lane + round % 2 * 2], 8 * a_byte, 8 * p.scales,
             Problem::packed(p.a_scales[row], 0, 8));
    set_bits(&input[32 * 16 + row % 8 * 4 + round], 8 * b_byte, 8 * p.scales,
             Problem::packed(p.b_scales[row % 8], 0, 8));
  }
  std::string body = "mad.wide.u32 %d0, %i, 4, %in; mad.wide.u32 %d1, %i, 4, %out;";
  for (int i = 2; i < 17; ++i) body += fmt::format("ld.u32 %r{}, [%d0+{}];", i, 128 * i);
  const std::string sums = p.sum == "f16" ? "{%r10, %r11}" : "{%r10, %r11, %r12, %r13}";
  body += fmt::format(
      "mma{0}.sync.aligned.m16n8k{1}.row.col.kind::{2}{3}.{4}.{5}.{6}.{4}{7} {8}, {{%r2, %r3, %r4, "
      "%r5}}, {{%r6, %r7{9}}}, {8}{10}",
      sparse ? ".sp::ordered_metadata" : "", p.depth, p.kind, scale_modifiers(p), p.sum, p.a, p.b,
      p.scales != 0 ? "." + p.scale : "", sums, sparse ? ", %r8, %r9" : "",
      sparse ? std::array{", %r14, 0", ", {%r14}, 0"}.at(round % 2) : "");
  if (p.scales != 0)
    body += fmt::format(", {{%r15}}, {{{}, {}}}, %r16, {{{}, %h0}}", a_byte, round % 2, b_byte);
  for (int i = 0; i < 16 * 8; ++i) p.cs[i / 8][i % 8] = p.dot(i / 8, i % 8, p.cs[i / 8][i % 8]);
  const Fragment expected = fragment_of(p, p.cs, p.sum, true);
  for (int i = 0; i < expected.words(); ++i)
    body += fmt::format("; st.u32 [%d1+{}], %r{}", 128 * i, 10 + i);

  const Device device = make_device("sm_120");
  const Buffer out = device.allocate(std::size_t{128} * expected.words());
  const PtxKernel kernel{fmt::format("mov.u16 %h0, {}; {}; ret;", round, body), "", "sm_120a"};
  device.load(Image(kernel.text())).kernel("k").launch({{1}, {32}}, {out, upload(device, input)});
  EXPECT_EQ(download(out), expected.registers()) << body;
}

TEST(Sm120Mma, FollowsTheModelWithEverySelector) {
  for (const Types& types : narrow_types) {
    for (u32 round = 0; round < 8; ++round) check_warp_product(types, round >= 4, round % 4);
  }
}

struct Form {
  int m = 128, n = 16, blocks = 1;
  bool sparse = false, a_in_tmem = false, transposed = false, stationary = false, negated = false;
  bool accumulates = true;
  int first_lane = 0, halvings = 0;
  u32 disabled = 0;  ///< In each warp's lanes of the last block.
  u64 column_mask = 0;
  std::function<bool(int)> is_zeroed = [](int) { return false; };
};

/// A `tcgen05.mma` whose operands lie as the manual and CUTLASS's layouts say.
class TensorProduct {
 public:
  TensorProduct(const Types& types, const Form& form)
      : f_(form),
        random_(form.m + form.n + types.kind.size()),
        blocks_(form.blocks),
        rows_(form.m / form.blocks),
        shift_(static_cast<int>(form.column_mask >> 56)),
        half_idle_(rows_ == 64 && !form.stationary && (form.blocks == 1 || form.sparse)),
        columns_(half_idle_ ? form.n : form.n * rows_ / 128),
        p_(types, form.sparse, form.m, form.n + shift_, random_) {}

  void check() {
    for (Memories& block : blocks_) block.randomise(random_);
    const int share = (f_.n + shift_) / f_.blocks;
    for (int n = 0; n < f_.n + shift_; ++n)
      place_shared(blocks_[n / share], b_start, p_.b, n % share, p_.bs[n]);
    for (int m = 0; m < f_.m; ++m) place_shared(blocks_[m / rows_], 0, p_.a, m % rows_, p_.as[m]);
    for_each_lane(
        [&](Memories& block, int lane, int row, int first) { fill(block, lane, row, first); });
    const std::vector<Memories> before = blocks_;
    run_on(blocks_, instruction());
    const std::vector<Memories> results = std::exchange(blocks_, before);
    for (int n = 0; n < f_.n; ++n) {
      if (f_.is_zeroed(n)) std::ranges::fill(p_.bs[n + shift_], 0);
    }
    for_each_lane([&](Memories& block, int lane, int row, int first) {
      if (&block == &blocks_.back() && (f_.disabled >> lane % 32 & 1) != 0) return;
      for (int i = 0; i < columns_; ++i) {
        u32& cell = block.tmem[d + i][lane];
        if (f_.halvings != 0)
          cell = std::bit_cast<u32>(std::ldexp(std::bit_cast<float>(cell), -f_.halvings));
        cell = p_.dot(row, first + i + shift_, f_.accumulates ? cell : 0, f_.negated);
      }
    });
    for (int i = 0; i < f_.blocks; ++i)
      EXPECT_TRUE(results[i].tmem == blocks_[i].tmem) << instruction();
  }

 private:
  static constexpr int a = 8, metadata = 16, a_scales = 20, b_scales = 24, d = 40, b_start = 16384;

  /// Calls `visit` with each lane that has a row of D, that row, and its first column there.
  template <class Visit>
  void for_each_lane(Visit visit) {
    for (int block = 0; block < f_.blocks; ++block) {
      for (int lane = 0; lane < 128; ++lane) {
        if (half_idle_ && lane % 32 / 16 * 16 != f_.first_lane) continue;
        const int row = half_idle_ ? lane / 32 * 16 + lane % 16 : lane % rows_;
        visit(blocks_[block], lane, block * rows_ + row, half_idle_ ? 0 : lane / rows_ * columns_);
      }
    }
  }

  [[nodiscard]] bool has_wide_atoms() const { return f_.transposed && p_.width == 32; }

  void place_shared(Memories& block, int start, const std::string& type, int line,
                    const std::vector<u32>& codes) const {
    const int per_unit = 128 / p_.width, width = Problem::bits_of(type);
    for (int k = 0; k < std::ssize(codes); ++k) {
      const int along = f_.transposed ? line : k, across = f_.transposed ? k : line,
                unit = along / per_unit;
      int at = start + across * 128 + unit % 8 * 16 + unit / 8 * (65536 / p_.width);
      at ^= has_wide_atoms() ? at / 128 % 4 * 32 : at / 128 % 8 * 16;
      set_bits(block.shared_bytes() + at, along % per_unit * width, width, codes[k]);
    }
  }

  void fill(Memories& block, int lane, int row, int first) const {
    for (int k = 0; k < p_.stored; ++k) {
      set_bits(&block.tmem[a + k * p_.width / 32][lane], k * p_.width % 32, p_.width,
               p_.container(p_.a, p_.as[row][k]));
    }
    for (int half = 0; half < 2; ++half) {
      if (p_.width < 16) {
        block.tmem[metadata + half][lane] = Problem::packed(p_.positions[row], 8 * half, 4);
        continue;
      }
      set_bits(&block.tmem[metadata + 1][lane / 16 * 16 + half * 8 + lane % 8], lane % 16 / 8 * 16,
               16, Problem::packed(p_.positions[row], 4 * half, 4));
    }
    const u32 width = 8 * p_.scales;
    set_bits(&block.tmem[a_scales + row % rows_ / 32][lane], 32 - width, width,
             Problem::packed(p_.a_scales[row], 0, 8));
    for (int i = 0; i < columns_; ++i) {
      block.tmem[d + i][lane] = p_.cs[row][first + i];
      if (i % 32 == lane % 32)
        set_bits(&block.tmem[b_scales + i / 32][lane], width % 32, width,
                 Problem::packed(p_.b_scales[first + i], 0, 8));
    }
  }

  [[nodiscard]] u32 instruction_descriptor() const {
    static const std::map<std::string, u32> codes{
        {"f16", 0},  {"bf16", 1}, {"tf32", 2}, {"e4m3", 0}, {"e5m2", 1}, {"e2m3", 3},
        {"e3m2", 4}, {"e2m1", 5}, {"u8", 0},   {"s8", 1},   {"f32", 1},  {"s32", 2}};
    u32 word = p_.width == 4 ? 1 << 7 | 1 << 10 : codes.at(p_.a) << 7 | codes.at(p_.b) << 10;
    word |= u32{f_.sparse} << 2 | u32{f_.negated} << 14 |
            u32{f_.transposed && !f_.a_in_tmem} << 15 | u32{f_.transposed} << 16 | f_.n / 8 << 17 |
            f_.m / 16 << 24;
    if (p_.scales == 0) return word | codes.at(p_.sum) << 4 | u32{f_.sparse && p_.width >= 16};
    return word | p_.scales % 4 << 4 | u32{p_.scale == "ue8m0"} << 23 | (4 - p_.scales) << 29;
  }

  [[nodiscard]] std::string instruction() const {
    const u64 layout =
        u64{4096U / p_.width} << 16 | u64{1} << 46 |
        (has_wide_atoms() ? u64{32} << 32 | u64{1} << 61 : u64{64} << 32 | u64{2} << 61);
    std::string text = fmt::format(
        "add.u64 %d3, %d1, {}; add.u64 %d4, %d3, {}; mov.u32 %r8, {}; mov.u32 %r9, {}; @%p0 "
        "tcgen05.mma{}{}.cta_group::{}.kind::{}{} [%r8+{}], {}, %d4, ",
        layout, b_start / 16, f_.first_lane << 16, f_.disabled, f_.stationary ? ".ws" : "",
        f_.sparse ? ".sp" : "", f_.blocks, p_.kind, scale_modifiers(p_), d,
        f_.a_in_tmem ? fmt::format("[%r8+{}]", a) : "%d3");
    if (f_.sparse) text += fmt::format("[%r8+{}], ", metadata);
    text += fmt::format("{:#x}, ", instruction_descriptor());
    if (p_.scales != 0) text += fmt::format("[%r8+{}], [%r8+{}], ", a_scales, b_scales);
    if (f_.disabled != 0)
      text +=
          f_.blocks == 1 ? "{%r9, %r9, %r9, %r9}, " : "{%r1, %r1, %r1, %r1, %r9, %r9, %r9, %r9}, ";
    text += f_.accumulates ? "1" : "0";
    if (f_.halvings != 0 || f_.stationary)
      text += fmt::format(", {}", f_.halvings + f_.column_mask);
    return text + ";";
  }

  Form f_;
  std::mt19937 random_;
  std::vector<Memories> blocks_;
  int rows_, shift_;
  bool half_idle_;
  int columns_;  ///< Of tensor memory.
  Problem p_;
};

const Types halves{"f16", "f16", "f16"};

TEST(TensorProduct, EveryKindFollowsTheModel) {
  std::vector<Types> all{{"f16", "f16", "f16", "f16"},
                         {"f16", "bf16", "bf16"},
                         {"tf32", "tf32", "tf32"},
                         {"i8", "s8", "u8", "s32"},
                         {"mxf4nvf4", "e2m1", "e2m1", "f32", 4}};
  all.insert(all.end(), std::begin(narrow_types), std::end(narrow_types));
  for (const Types& types : all) {
    const bool negated = types.kind != "i8";
    TensorProduct(types, {.n = 24, .negated = negated}).check();
    TensorProduct(types, {.n = 8, .sparse = true, .a_in_tmem = true}).check();
    TensorProduct(
        types,
        {.sparse = true, .transposed = !types.kind.starts_with("mxf4"), .accumulates = false})
        .check();
  }
}

TEST(TensorProduct, EveryLayoutOfD) {
  for (const Form& form : std::initializer_list<Form>{
           {.m = 64, .n = 40, .transposed = true},
           {.m = 64, .sparse = true, .a_in_tmem = true, .first_lane = 16},
           {.halvings = 3, .disabled = 0x8001'00f0},
           {.m = 256, .blocks = 2, .a_in_tmem = true, .disabled = 0x10},
           {.n = 48, .blocks = 2},
           {.blocks = 2, .sparse = true, .first_lane = 16},
           {.m = 64, .n = 64, .sparse = true, .a_in_tmem = true, .stationary = true},
           {.m = 32, .n = 128, .transposed = true, .stationary = true}}) {
    TensorProduct(halves, form).check();
  }
  TensorProduct(narrow_types[5], {.m = 256, .n = 48, .blocks = 2}).check();
  TensorProduct(narrow_types[2], {.n = 80, .blocks = 2}).check();
}

TEST(TensorProduct, ZeroesAndShiftsColumnsAsInTheManualsExample) {
  const auto is_zeroed = [](int column) {
    static constexpr u32 masks[] = {0b11'0000'111'0000'111, 0b111'0000'111'0000'11,
                                    0b111'0000'111'00, 0b111'0000'111'000};
    return (masks[column / 16] >> column % 16 & 1) != 0;
  };
  TensorProduct(halves, {.m = 32,
                         .n = 64,
                         .stationary = true,
                         .column_mask = 0x0203'0283'0102'0100,
                         .is_zeroed = is_zeroed})
      .check();
}

}  // namespace
}  // namespace lanewise::testing
