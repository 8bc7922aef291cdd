#include "tests/parser/amdgpu/vector/wave.h"

#include <boost/algorithm/string/replace.hpp>

#include "tests/support/amd_kernels.h"

namespace lanewise::testing {
namespace {

constexpr unsigned first_input = 40, first_kept = 100;

std::string with_registers(std::string code) {
  static constexpr std::pair<const char*, const char*> names[] = {
      {"AA", "v[40:41]"}, {"BB", "v[42:43]"}, {"CC", "v[44:45]"},
      {"A", "v40"},       {"B", "v41"},       {"C", "v42"}};
  for (const auto& [letters, registers] : names) {
    for (const std::string before : {" ", "-", "|", "("}) {
      boost::replace_all(code, before + letters, before + registers);
    }
  }
  return code;
}

std::string set_old(unsigned results) {
  std::string code;
  for (unsigned i = 0; i < results; ++i) code += fmt::format("v_mov_b32 v{}, {:#x};", i, old);
  return code;
}

std::vector<Lanes> run(AmdKernel kernel, const std::vector<Lanes>& inputs) {
  std::ranges::replace(kernel.body, ';', '\n');
  const std::vector<u32> words = kernel.run(sequence(64 * kernel.words_in, [&](u32 i) {
    return inputs[i % kernel.words_in][i / kernel.words_in];
  }));
  std::vector<Lanes> results(kernel.words_out);
  for (std::size_t i = 0; i < words.size(); ++i) {
    results[i % results.size()][i / results.size()] = words[i];
  }
  return results;
}

}  // namespace

Lanes lanes_of(const std::function<u32(u32)>& value) {
  Lanes lanes;
  std::ranges::copy(sequence(lanes.size(), value), lanes.begin());
  return lanes;
}

std::vector<Lanes> run_wave(const std::string& chip, const std::string& code,
                            const std::vector<Lanes>& inputs, unsigned results) {
  std::string body;
  for (unsigned i = 0; i < inputs.size(); ++i) {
    body += fmt::format("v_mov_b32 v{}, v{};", first_input + i, 2 + i);
  }
  return run({body + set_old(results) + code, chip, static_cast<u32>(inputs.size()), results, 0},
             inputs);
}

void expect_cases(std::initializer_list<const char*> chips, const std::vector<Case>& cases) {
  std::string body;
  u32 kept = 0;
  for (const Case& each : cases) {
    for (unsigned i = first_input; const u32 input : each.inputs) {
      body += fmt::format("v_mov_b32 v{}, {:#x};", i++, input);
    }
    body += set_old(each.expected.size()) + with_registers(each.code) +
            ";s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 24), 0x3f0;";
    for (unsigned i = 0; i < each.expected.size(); ++i) {
      body += fmt::format("v_mov_b32 v{}, v{};", first_kept + kept++, i);
    }
  }
  for (const char* chip : chips) {
    const std::vector<Lanes> results = run({body, chip, 1, kept, first_kept}, {Lanes{}});
    for (auto got = results.begin(); const Case& each : cases) {
      for (unsigned i = 0; i < each.expected.size(); ++i, ++got) {
        EXPECT_EQ(std::ranges::count(*got, each.expected[i]), 64)
            << fmt::format("{} on {}: v{} is {:#x}, not {:#x}", each.code, chip, i, got->front(),
                           each.expected[i]);
      }
    }
  }
}

}  // namespace lanewise::testing
