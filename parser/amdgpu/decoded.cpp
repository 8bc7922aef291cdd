#include "parser/amdgpu/decoded.h"

#include <algorithm>
#include <cstring>

#include "parser/amdgpu/operand.h"

namespace lanewise::parser::amdgpu {
namespace {

using Words = std::array<u32, 4>;

/// The third word of a scaled matrix instruction has its own encoding bits, and says it is scaled.
constexpr u32 scaled_body = 0xd3800800;

u32 read(const Words& words, Piece piece) {
  return (words[piece.low / 32] >> piece.low % 32 & low_bits(piece.width)) << piece.shift;
}

Encoding encoding_of(u32 word) {
  // Where one encoding lies within another's opcodes, the narrower comes first.
  using enum Encoding;
  for (const Encoding encoding : {vop1, vopc, vop2, sop1, sopc, sopp, sopk, sop2, smem, mai_scaled,
                                  vop3p, vop3, ds, mubuf, mtbuf, flat, scratch, global}) {
    const Layout& layout = layout_of(encoding);
    if ((word & layout.mask) == layout.match) return encoding;
  }
  fail(ErrorKind::invalid_image, "unknown instruction {:#010x}", word);
}

Form form_of(const Opcode& opcode, Encoding encoding, u32 word) {
  if (encoding == Encoding::vop3 && opcode.encoding != encoding) return Form::e64;
  if (encoding < Encoding::vop1 || encoding > Encoding::vopc) return Form::plain;
  if ((word & 0x1ff) == code::sdwa) return Form::sdwa;
  return (word & 0x1ff) == code::dpp ? Form::dpp : Form::plain;
}

void require_bytes(std::string_view code, unsigned bytes) {
  if (code.size() < bytes) fail(ErrorKind::invalid_image, "the code ends inside an instruction");
}

}  // namespace

Decoded::Decoded(const Opcode& row, Form in_form) : opcode(&row), form(in_form) {
  Decoded& self = *this;
  self[Field::opcode] = row.number(form);
  if (form == Form::sdwa) {
    constexpr u32 whole = 6, preserve = 2;
    if (!row.sources.empty()) self[Field::src0_sel] = whole;
    if (row.encoding != Encoding::vop1) self[Field::src1_sel] = whole;
    if (row.encoding != Encoding::vopc && !row.results.empty()) {
      self[Field::dst_sel] = whole;
      self[Field::dst_unused] = row.has(quirk::no_dst_sel) ? 0 : preserve;
    }
  }
  if (form == Form::dpp) self[Field::row_mask] = self[Field::bank_mask] = 0xf;
  if (row.encoding == Encoding::vop3p && !row.has(quirk::mix)) self[Field::op_sel_hi] = 7;
  if (row.encoding == Encoding::mtbuf) self[Field::format] = 1;
  if (row.has(quirk::gds)) self[Field::gds] = 1;
}

u32 Decoded::room(Field field) const {
  u32 bits = 0;
  for (const Piece piece : opcode->layout(form).pieces) {
    if (piece.field == field) bits |= low_bits(piece.width) << piece.shift;
  }
  return bits;
}

s32 Decoded::offset() const {
  const auto bits = static_cast<s32>((*this)[Field::offset]);
  if (encoding() == Encoding::smem) return bits << 11 >> 11;
  if (encoding() == Encoding::flat) return bits & 0xfff;
  return encoding() > Encoding::flat ? bits << 19 >> 19 : bits;
}

bool Decoded::has_literal() const {
  if (opcode->layout(form).words != 1) return false;
  return std::ranges::any_of(slots(*this), [&](const Slot& slot) {
    return !slot.type.is_number() && slot.get(*this) == code::literal;
  });
}

unsigned Decoded::bytes() const { return 4 * opcode->layout(form).words + (has_literal() ? 4 : 0); }

Decoded decode(std::string_view code, Chip chip) {
  require_bytes(code, 4);
  Words words{};
  std::memcpy(words.data(), code.data(), std::min(code.size(), sizeof(words)));
  const Encoding encoding = encoding_of(words[0]);
  const Layout& common = layout_of(encoding);
  require_bytes(code, 4 * common.words);
  const Piece number = *std::ranges::find(common.pieces, Field::opcode, &Piece::field);
  const Opcode* opcode = find_opcode(encoding, read(words, number), chip);
  if (opcode == nullptr) fail(ErrorKind::invalid_image, "unknown opcode in {:#010x}", words[0]);
  if (!includes(opcode->chips, chip)) {
    fail(ErrorKind::invalid_image, "{} is an instruction of {}, but this code is for {}",
         opcode->name, name(opcode->chips), name(chip));
  }

  Decoded instruction;
  instruction.opcode = opcode;
  instruction.form = form_of(*opcode, encoding, words[0]);
  if (!opcode->has_form(instruction.form)) {
    fail(ErrorKind::invalid_image, "{} has no {} form", opcode->name,
         instruction.form == Form::sdwa ? "SDWA" : "DPP");
  }
  const Layout& layout = opcode->layout(instruction.form);
  for (const Piece piece : layout.pieces) instruction[piece.field] |= read(words, piece);
  instruction[Field::none] = 0;
  require_bytes(code, instruction.bytes());
  if (instruction.has_literal()) instruction.literal = words[1];

  for (const Piece piece : layout.pieces) {
    if (piece.field != Field::none) continue;
    words[piece.low / 32] &= ~(low_bits(piece.width) << piece.low % 32);
  }
  const auto again = encode(instruction);
  if (!std::equal(again.begin(), again.end(), words.begin())) {
    fail(ErrorKind::invalid_image, "{} has a reserved bit set", opcode->name);
  }
  unsigned position = 0;
  for (const Slot& slot : slots(instruction)) {
    ++position;
    if (const char* problem = slot.problem(slot.get(instruction))) {
      fail(ErrorKind::invalid_image, "operand {} of {} {}", position, opcode->name, problem);
    }
  }
  return instruction;
}

boost::container::static_vector<u32, 5> encode(const Decoded& instruction) {
  const Layout& layout = instruction.opcode->layout(instruction.form);
  boost::container::static_vector<u32, 5> words(layout.words, 0);
  words[0] = layout.match;
  if (instruction.encoding() == Encoding::mai_scaled) words[2] = scaled_body;
  for (const Piece piece : layout.pieces) {
    words[piece.low / 32] |= (instruction[piece.field] >> piece.shift & low_bits(piece.width))
                             << piece.low % 32;
  }
  if (instruction.has_literal()) words.push_back(instruction.literal);
  return words;
}

}  // namespace lanewise::parser::amdgpu
