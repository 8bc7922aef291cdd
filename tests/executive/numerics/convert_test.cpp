#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>

#include "executive/numerics/convert_array.h"
#include "tests/executive/numerics/reference.h"

namespace lanewise::testing {
namespace {

using namespace numerics;
using reference::all_facts;
using reference::Code;
using reference::Facts;
using Codes = std::vector<Code>;

constexpr unsigned roundings = 7, other_rules = 3 * 2 * 2 * 2;

Rules rules_numbered(unsigned rounding, unsigned others) {
  return {static_cast<Rounding>(rounding), static_cast<Overflow>(others / 8 % 3),
          static_cast<NanRule>(others / 4 % 2), others / 2 % 2 == 1, others % 2 == 1};
}

/// Some inputs of one pair of formats, with the reference's search done once for all rules.
class Trial {
 public:
  Trial(const Facts& from, const Facts& to, Codes inputs)
      : to_facts_(to),
        from_(*find_format(from.name)),
        to_(*find_format(to.name)),
        inputs_(std::move(inputs)),
        input_bytes_(packed(inputs_, from_)) {
    for (const Code input : inputs_) {
      numbers_.push_back(reference::decode(from, input));
      places_.push_back(reference::search(to, numbers_.back().magnitude));
      // Each random word is the last that rounds down, or the first that rounds up.
      const Code threshold = reference::stochastic_threshold(places_.back());
      random_.push_back(std::min<Code>(threshold - coin_() % 2, 0xffff'ffff));
    }
  }

  void check(const Rules& rules) const {
    Codes expected(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      expected[i] = reference::encode(numbers_[i], places_[i], to_facts_, rules, random_[i])
                    << to_facts_.padding;
      const Code got = from_.bits() > 32 || to_.bits() > 32
                           ? convert<Code>(inputs_[i], from_, to_, rules, random_[i])
                           : convert<std::uint32_t>(inputs_[i], from_, to_, rules, random_[i]);
      if (got != expected[i])
        FAIL() << describe(rules)
               << fmt::format(": {:#x} gave {:#x}, not {:#x}", inputs_[i], got, expected[i]);
    }
    const std::vector<std::byte> expected_bytes = packed(expected, to_);
    for (int level = 0; level <= static_cast<int>(best_vector_level()); ++level) {
      std::vector<std::byte> got(expected_bytes.size());
      convert_array(input_bytes_, from_, got, to_, rules, random_, static_cast<VectorLevel>(level));
      ASSERT_EQ(std::memcmp(got.data(), expected_bytes.data(), got.size()), 0)
          << describe(rules) << " on " << vector_level_names.at(level);
    }
  }

  /// The other rules vary from one check to the next.
  void check_each_rounding() const {
    static unsigned turn = 0;
    for (unsigned rounding = 0; rounding < roundings; ++rounding)
      check(rules_numbered(rounding, 4 * (turn++ % 6)));
  }

  void check_all_rules() const {
    for (unsigned i = 0; i < roundings * other_rules; ++i)
      check(rules_numbered(i % roundings, i / roundings));
  }

 private:
  static std::vector<std::byte> packed(const Codes& codes, const Format& format) {
    const std::size_t size = storage_bytes(format);
    std::vector<std::byte> bytes(codes.size() * size + sizeof(Code));
    for (std::size_t i = 0; i < codes.size(); ++i)
      std::memcpy(&bytes[i * size], &codes[i], sizeof(Code));
    bytes.resize(codes.size() * size);
    return bytes;
  }

  [[nodiscard]] std::string describe(const Rules& rules) const {
    return fmt::format("{} to {}, rounding {}, overflow {}, NaN rule {}, flushing {} and {}",
                       from_.name, to_.name, static_cast<int>(rules.rounding),
                       static_cast<int>(rules.overflow), static_cast<int>(rules.nan),
                       rules.flush_inputs, rules.flush_outputs);
  }

  const Facts& to_facts_;
  const Format &from_, &to_;
  Codes inputs_;
  std::vector<std::byte> input_bytes_;
  std::vector<reference::Number> numbers_;
  std::vector<reference::Place> places_;
  std::vector<std::uint32_t> random_;
  std::mt19937 coin_{1};  // NOLINT(*-random-generator-seed)
};

Codes count_to(Code end) {
  Codes codes(end);
  std::iota(codes.begin(), codes.end(), 0);
  return codes;
}

/// The inputs at and beside a value of the target and the tie above it, with any junk in the
/// padding.
void add_around(Codes& inputs, const Facts& from, const Facts& to, Code rank, bool negative) {
  const auto add = [&](Code input) {
    inputs.push_back(((negative ? from.sign : 0) | input) << from.padding |
                     (rank & ((Code{1} << from.padding) - 1)));
  };
  const Code tie = reference::search(from, (to.value(rank) + to.value(rank + 1)) / 2).below;
  const Code exact = reference::search(from, to.value(rank)).below;
  for (const Code input : {tie - (tie == 0 ? 0 : 1), tie, tie + 1, exact + rank % 2}) add(input);
}

/// Every input near a place where a rule other than rounding starts to matter.
Codes edges(const Facts& from, const Facts& to) {
  Codes inputs;
  for (const bool negative : {false, true}) {
    for (const Facts* format : {&from, &to}) {
      const Code normal = format->per_binade();
      for (const Code rank : {Code{0}, Code{1}, normal / 2, normal - 1, normal, normal + 1,
                              format->largest - 1, format->largest, format->largest + 1})
        add_around(inputs, from, *format, rank, negative);
    }
    for (Code payload = 0; payload < from.per_binade(); payload = 2 * payload + 1) {
      for (const Code special : {from.largest + 1 + payload, from.largest + 2 + payload / 2})
        inputs.push_back(((negative ? from.sign : 0) | special) << from.padding);
    }
  }
  return inputs;
}

TEST(Formats, MatchTheirStandards) {
  ASSERT_EQ(std::size(all_facts), formats.size());
  for (const Facts& facts : all_facts) {
    EXPECT_EQ(facts.value(facts.largest), facts.largest_value) << facts.name;
    EXPECT_EQ(find_format(facts.name)->largest_finite(), facts.largest) << facts.name;
  }
  EXPECT_EQ(find_format("f8"), nullptr);
}

TEST(Convert, EveryByteUnderEveryRule) {
  for (const Facts& from : std::span(all_facts).subspan(5)) {
    for (const Facts& to : all_facts) Trial(from, to, count_to(256)).check_all_rules();
  }
}

TEST(Convert, EverySixteenBitInputUnderEachRounding) {
  for (const Facts& from : std::span(all_facts).subspan(3, 2)) {
    for (const Facts& to : all_facts) Trial(from, to, count_to(65536)).check_each_rounding();
  }
}

TEST(Convert, TheEdgesOfWideFormatsUnderEveryRule) {
  for (const Facts& from : std::span(all_facts).first(5)) {
    for (const Facts& to : all_facts) Trial(from, to, edges(from, to)).check_all_rules();
  }
}

TEST(Convert, EveryTieAndItsNeighbours) {
  for (std::size_t source = 0; source < 3; ++source) {
    const Facts& from = all_facts[source];
    for (const Facts& to : std::span(all_facts).subspan(source + 1)) {
      Codes inputs;
      // f32 has too many ties to try them all. An odd stride still reaches both parities.
      const Code stride = to.name == "f32" ? 65537 : 1;
      for (Code rank = 0; rank <= to.largest; rank += stride) {
        const bool negative = std::popcount(rank / 2) % 2 == 1;
        add_around(inputs, from, to, rank, negative);
        if (to.largest < 256) add_around(inputs, from, to, rank, !negative);
      }
      const Trial trial(from, to, inputs);
      to.largest < 256 ? trial.check_all_rules() : trial.check_each_rounding();
    }
  }
}

TEST(Convert, RandomWideInputs) {
  std::mt19937_64 generator(2);  // NOLINT(*-random-generator-seed)
  for (const Facts& from : std::span(all_facts).first(3)) {
    for (const Facts& to : all_facts) {
      Codes inputs(4099);
      for (Code& input : inputs) {
        const Code near = reference::search(from, to.value(generator() % to.largest)).below;
        input = (near + generator() % from.per_binade()) << from.padding;
      }
      Trial(from, to, inputs).check_each_rounding();
    }
  }
}

TEST(Convert, IntegersRoundAsTheHostDoes) {
  std::mt19937_64 generator(3);  // NOLINT(*-random-generator-seed)
  for (int i = 0; i < 100'000; ++i) {
    const auto wide = static_cast<std::int64_t>(generator()) >> generator() % 64
                                                                    << generator() % 32;
    const auto narrow = static_cast<std::uint32_t>(wide);
    ASSERT_EQ(pack(unpack_integer(wide), f64, {}), std::bit_cast<Code>(static_cast<double>(wide)));
    ASSERT_EQ(pack(unpack_integer(narrow), f32, {}),
              std::bit_cast<std::uint32_t>(static_cast<float>(narrow)));
  }
}

TEST(Convert, ValuesThatKernelAuthorsGetWrong) {
  const auto from_float = [](float value, const Format& to, Overflow overflow = Overflow::special) {
    return convert(std::bit_cast<std::uint32_t>(value), f32, to, {.overflow = overflow});
  };
  const auto to_float = [](std::uint32_t code, const Format& from) {
    return std::bit_cast<float>(convert(code, from, f32));
  };
  EXPECT_EQ(to_float(0x38, e4m3fnuz), 0.5F);
  EXPECT_EQ(to_float(0x7e, e4m3), 448.0F);
  EXPECT_EQ(to_float(0x00, e8m0), 0x1p-127F);
  EXPECT_TRUE(std::isnan(to_float(convert(0x80U, e4m3fnuz, f16), f16)));
  EXPECT_EQ(from_float(464, e4m3), 0x7eU);
  EXPECT_EQ(from_float(466, e4m3), 0x7fU);
  EXPECT_EQ(from_float(466, e4m3, Overflow::saturate), 0x7eU);
  EXPECT_EQ(from_float(61440, e5m2), 0x7cU);
  EXPECT_EQ(from_float(247, e4m3fnuz), 0x7fU);
  EXPECT_EQ(from_float(248, e4m3fnuz), 0x80U);
  EXPECT_EQ(from_float(126.24F, e4m3), 0x70U);
  EXPECT_EQ(convert(0x3f880001U, f32, e4m3), 0x39U);
  EXPECT_EQ(convert(0x3c80U, f16, e5m2), 0x3cU);
}

TEST(ConvertArray, RefusesArraysOfDifferentLengths) {
  std::array<std::byte, 8> input{}, output{};
  const std::span two = std::span(output).first(2);
  EXPECT_THROW(convert_array(input, f32, output, e4m3), std::invalid_argument);
  EXPECT_THROW(convert_array(std::span(input).first(5), f16, two, e4m3), std::invalid_argument);
  EXPECT_THROW(convert_array(input, f32, two, e4m3, {.rounding = Rounding::stochastic}),
               std::invalid_argument);
}

}  // namespace
}  // namespace lanewise::testing
