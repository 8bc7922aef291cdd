// A slow model of a whole AMD matrix instruction: each element is found by the manuals' formulas.
#pragma once

#include <array>
#include <string>

#include "arithmetic.h"

namespace lanewise::testing::mfma {

using Registers = std::vector<std::array<u32, 64>>;

/// A sparse form's indices, or a scaled form's scales, are in `extra`.
struct Operands {
  Registers a, b, c, extra;
};

struct Instruction {
  /// Takes the shape and the types from the name.
  Instruction(std::string mnemonic, std::string device);

  std::string name, chip;
  int size = 0, depth = 0, blocks = 1;
  bool sparse = false, scaled = false;
  std::string a_name, b_name;

  int cbsz = 0, abid = 0, blgp = 0;
  int a_byte = 0, b_byte = 0;
  bool fp16_overflow = false, flush_f32 = false;

  [[nodiscard]] bool is(std::string_view type) const { return a_name == type; }
  /// For i8, only the width means anything.
  [[nodiscard]] Encoding a_encoding() const { return encoding(a_name, cbsz); }
  [[nodiscard]] Encoding b_encoding() const { return encoding(b_name, blgp); }
  [[nodiscard]] int products() const { return sparse ? depth / 2 : depth; }
  [[nodiscard]] int a_words() const { return words(products(), a_encoding().bits()); }
  [[nodiscard]] int b_words() const { return words(depth, b_encoding().bits()); }
  [[nodiscard]] int c_words() const { return words(size, is("f64") ? 64 : 32); }

  [[nodiscard]] Registers evaluate(const Operands& operands) const;

 private:
  [[nodiscard]] Encoding encoding(const std::string& type, int format) const;
  [[nodiscard]] int words(int columns, int bits) const {
    return blocks * size * columns * bits / 2048;
  }
};

/// Items are packed from the low bit of a lane's first register.
u64 read_item(const Registers& registers, int lane, int item, int bits);
void write_item(Registers& registers, int lane, int item, int bits, u64 value);

}  // namespace lanewise::testing::mfma
