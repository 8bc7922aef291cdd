// Runs a few vector instructions on one wave.
#pragma once

#include <array>
#include <bit>

#include "tests/support/kernels.h"

namespace lanewise::testing {

using Lanes = std::array<u32, 64>;

/// What each result register holds before the code runs.
constexpr u32 old = 0xabcdef12;

Lanes lanes_of(const std::function<u32(u32)>& value);

/// The code finds its inputs from v40 up, and leaves `results` registers from v0 up. It starts in
/// IEEE mode with DX10_CLAMP, rounding to nearest and subnormals allowed.
std::vector<Lanes> run_wave(const std::string& chip, const std::string& code,
                            const std::vector<Lanes>& inputs, unsigned results);

/// Code with the same inputs in every lane. ';' separates instructions, and A, B and C stand for
/// v40, v41 and v42, or for the pairs from v40, v42 and v44 when written AA, BB and CC.
struct Case {
  std::string code;
  std::vector<u32> inputs, expected;
};

void expect_cases(std::initializer_list<const char*> chips, const std::vector<Case>& cases);

/// Instructions to go ahead of some code.
struct Prefix {
  std::string_view code;

  std::string operator+(const std::string& rest) const { return std::string(code) + rest; }
};

constexpr Prefix round_up{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 5;"};
constexpr Prefix round_to_zero{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 15;"};
constexpr Prefix flush{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), 0;"};
constexpr Prefix flush_outputs{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), 5;"};
constexpr Prefix no_dx10_clamp{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 8, 1), 0;"};
constexpr Prefix no_ieee{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 0;"};
constexpr Prefix fp16_ovfl{"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1;"};

constexpr u32 f(float value) { return std::bit_cast<u32>(value); }

}  // namespace lanewise::testing
