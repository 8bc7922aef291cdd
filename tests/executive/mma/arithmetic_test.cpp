// Compares `mma` on every NVIDIA device with a slow model of that device's accumulation.
#include <random>

#include "tests/executive/mma/model.h"
#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

struct Case {
  int sm;
  std::string sum, a, b;
  int depth;
  bool sparse = false;

  [[nodiscard]] bool is_fp8() const { return encoding(a).bits() == 8; }
  [[nodiscard]] int products() const { return sparse ? depth / 2 : depth; }

  [[nodiscard]] u32 fused(Terms terms, u32 c) const {
    const int floor = (sum == "f32" ? -132 : -20) - (sm >= 90 ? 1 : 0);
    std::erase_if(terms, is_zero);
    if (!is_fp8() || sm != 89) return fused_sum(terms, c, encoding(sum), sm >= 90 ? 25 : 24, floor);
    const u32 result = fused_sum(terms, c, encoding(sum), 13, floor);
    return sum == "f32" && !decode(result, single).nan ? result & ~0x3ffU : result;
  }

  [[nodiscard]] u32 add(u32 x, u32 y) const {
    const Encoding& to = encoding(sum);
    Term large = decode(x, to), small = decode(y, to);
    if (const std::optional<u32> special = special_result({large, small}, to)) return *special;
    if (large.last < small.last) std::swap(large, small);
    // A term this far down only breaks ties.
    const int unit = std::max(small.last, large.last - 30);
    const s64 sticky = down(chopped(small, unit), unit, small.last) != small.significand ? 1 : 0;
    return encode(2 * (chopped(large, unit) + chopped(small, unit)) +
                      (small.significand < 0 ? -sticky : sticky),
                  unit - 1, to);
  }

  [[nodiscard]] u32 dot(const Terms& x, const Terms& y, u32 c) const {
    if (is_fp8() && (sm == 90 || sm == 100)) {
      const auto as_f16 = [](Term term) {
        term.exponent = std::max(leading(term.significand, term.last), -14);
        return term;
      };
      Terms halves[2];
      for (int k = 0; k < products(); ++k)
        halves[k / 2 % 2].push_back(exact_product(as_f16(x[k]), as_f16(y[k])));
      return add(fused(halves[1], fused(halves[0], 0)), c);
    }
    const int block = (sm < 90 ? 128 : 256) / encoding(a).bits();
    for (int first = 0; first < products(); first += block) {
      Terms terms;
      for (int k = first; k < std::min(first + block, products()); ++k)
        terms.push_back(exact_product(x[k], y[k]));
      c = fused(terms, c);
    }
    return c;
  }
};

enum class Style : u8 { near, spread, tiny, huge, mostly_zero, full, any_bits, count };

void fill(Fragment& fragment, Style style, bool is_sum, std::mt19937& random) {
  const Encoding& type = fragment.type;
  const int low = type.fraction_bits + type.ignored_bits,
            reach = is_sum ? type.bias : type.bias / 2;
  for (u32& code : fragment.codes) {
    code = random() & low_bits(type.bits());
    int field = type.bias + static_cast<int>(random() % 3);
    if (style == Style::spread) field -= static_cast<int>(random() % 16);
    if (style == Style::tiny) field -= reach + (is_sum ? 1 : 6);
    if (style == Style::huge) field += reach - 2;
    if (style == Style::any_bits) continue;
    code = (code & ~(low_bits(type.exponent_bits) << low)) | std::max(field, 0) << low;
    if (style == Style::full) code = type.bias << low | low_bits(low);
    if (style == Style::mostly_zero && random() % 4 != 0) code &= 1U << (type.bits() - 1);
    if (style == Style::mostly_zero && random() % 128 == 0)
      code = low_bits(type.exponent_bits) << low;
  }
}

/// Every row of a sparse A keeps elements 0 and 3 of each four, or for tf32 element 1 of each two.
int dense_place(const Case& test, int k) {
  if (!test.sparse) return k;
  return test.a == "tf32" ? 2 * k + 1 : k / 2 * 4 + k % 2 * 3;
}

std::string kernel_text(const Case& test, std::span<const Fragment, 3> fragments) {
  std::string body = "mad.wide.u32 %d0, %i, 4, %in; mad.wide.u32 %d1, %i, 4, %out;", lists[3];
  int next = 0;
  for (int i = 0; i < 3; ++i) {
    for (int word = 0; word < fragments[i].words(); ++word, ++next) {
      body += fmt::format("ld.global.u32 %r{}, [%d0+{}];", 2 + next, 128 * next);
      lists[i] += fmt::format("{}%r{}", word == 0 ? "" : ",", 2 + next);
    }
  }
  body += fmt::format("mov.u32 %r0, {:#x};", test.a == "tf32" ? 0xeeeeeeee : 0xcccccccc);
  body += fmt::format(
      "mma{0}.sync.aligned.m16n8k{1}.row.col.{2}.{3}.{4}.{2} {{{7}}}, {{{5}}}, {{{6}}}, "
      "{{{7}}}{8};",
      test.sparse ? ".sp" : "", test.depth, test.sum, test.a, test.b, lists[0], lists[1], lists[2],
      test.sparse ? ", %r0, 0" : "");
  for (int word = 0; word < fragments[2].words(); ++word)
    body += fmt::format("st.global.u32 [%d1+{}], %r{};", 128 * word,
                        2 + next - fragments[2].words() + word);
  return PtxKernel{.body = body + "ret;", .target = test.sm == 80 ? "sm_80" : "sm_89"}.text();
}

void check(const Case& test) {
  const int run = 32 / encoding(test.a).bits();
  std::array fragments{Fragment{encoding(test.a), 16, test.products(), run},
                       Fragment{encoding(test.b), 8, test.depth, run},
                       Fragment{encoding(test.sum), 16, 8, 2}};
  auto& [a, b, c] = fragments;
  const Device device = make_device(fmt::format("sm_{}", test.sm));
  const Kernel kernel = device.load(Image(kernel_text(test, fragments))).kernel("k");
  std::mt19937 random(test.sm + test.depth);
  for (int round = 0; round < 2 * static_cast<int>(Style::count); ++round) {
    std::vector<u32> input;
    for (Fragment& fragment : fragments) {
      fill(fragment, static_cast<Style>(round / 2), &fragment == &c, random);
      std::ranges::copy(fragment.registers(), std::back_inserter(input));
    }
    const Buffer out = device.allocate(std::size_t{128} * c.words());
    kernel.launch({{1}, {32}}, {out, upload(device, input)});
    for (int i = 0; i < 16 * 8; ++i) {
      Terms x, y;
      for (int k = 0; k < test.products(); ++k) {
        x.push_back(decode(a.at(i / 8, k), a.type));
        y.push_back(decode(b.at(i % 8, dense_place(test, k)), b.type));
      }
      c.codes[i] = test.dot(x, y, c.codes[i]);
    }
    ASSERT_EQ(download(out), c.registers())
        << fmt::format("k{} {} {} {}, sparse {}, round {}", test.depth, test.sum, test.a, test.b,
                       test.sparse, round);
  }
}

class MatrixArithmetic : public ::testing::TestWithParam<int> {};

TEST_P(MatrixArithmetic, FollowsTheDeviceAndNotTheTarget) {
  const int sm = GetParam();
  for (const int depth : {8, 16}) {
    for (const bool sparse : {false, true}) {
      const int k = sparse ? 2 * depth : depth;
      check({sm, "f32", "f16", "f16", k, sparse});
      check({sm, "f16", "f16", "f16", k, sparse});
      check({sm, "f32", "bf16", "bf16", k, sparse});
      check({sm, "f32", "tf32", "tf32", k / 2, sparse});
    }
    if (sm == 80) continue;
    check({sm, "f32", "e4m3", "e4m3", 2 * depth});
    check({sm, "f32", "e5m2", "e5m2", 2 * depth});
    check({sm, "f16", "e4m3", "e5m2", 2 * depth});
  }
  if (sm != 80) check({sm, "f32", "e5m2", "e4m3", 64, true});
}

INSTANTIATE_TEST_SUITE_P(Devices, MatrixArithmetic, ::testing::Values(80, 89, 90, 100, 120));

}  // namespace
}  // namespace lanewise::testing
