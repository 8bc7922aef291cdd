// One instruction as its fields. Machine code and assembly text meet here.
#pragma once

#include <array>
#include <boost/container/static_vector.hpp>

#include "parser/amdgpu/row.h"

namespace lanewise::parser::amdgpu {

struct Decoded {
  const Opcode* opcode = nullptr;
  Form form = Form::plain;
  u32 literal = 0;
  std::array<u32, static_cast<u8>(Field::count)> fields{};

  Decoded() = default;
  /// Every modifier starts with the value that it has if assembly text leaves it out.
  Decoded(const Opcode& row, Form in_form);

  u32& operator[](Field field) { return fields[static_cast<u8>(field)]; }
  u32 operator[](Field field) const { return fields[static_cast<u8>(field)]; }
  [[nodiscard]] Encoding encoding() const { return opcode->encoding; }
  /// The bits that a field can hold: none, if this form lacks it.
  [[nodiscard]] u32 room(Field field) const;
  /// The `offset` field, extended if it has a sign.
  [[nodiscard]] s32 offset() const;
  [[nodiscard]] bool has_literal() const;
  [[nodiscard]] unsigned bytes() const;
};

/// Decodes the instruction at the start of `code`, and checks its operands. The message of an
/// error lacks the place, which only the caller knows.
Decoded decode(std::string_view code, Chip chip);

boost::container::static_vector<u32, 5> encode(const Decoded& instruction);

}  // namespace lanewise::parser::amdgpu
