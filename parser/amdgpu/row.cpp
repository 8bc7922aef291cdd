#include "parser/amdgpu/row.h"

#include <algorithm>
#include <charconv>
#include <map>

namespace lanewise::parser::amdgpu {

#define LANEWISE_FAMILY(name) std::vector<Row> name##_rows();
#include "parser/amdgpu/instructions/families.inc"
#undef LANEWISE_FAMILY

namespace {

using Kind = OperandType::Kind;

unsigned number_in(std::string_view digits) {
  unsigned number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

OperandType parse_operand(std::string_view word) {
  static constexpr std::string_view kinds[] = {"",        "mask",  "imm",     "hex",    "label",
                                               "waitcnt", "hwreg", "message", "gpr_idx"};
  OperandType type;
  if (word.at(1) == ':') type.only = take_word(word, ':')[0];
  if (const auto* kind = std::ranges::find(kinds, word); kind != std::end(kinds)) {
    type.kind = static_cast<Kind>(kind - kinds);
    if (type.kind == Kind::mask) type = {.kind = Kind::mask, .element = ir::Type::u64, .words = 2};
    return type;
  }
  const std::string_view element = take_word(word, '*');
  if (element == "f32x2") return {.element = ir::Type::f32, .words = 2, .only = type.only};
  if (const unsigned bits = element[0] == 'b' ? number_in(element.substr(1)) : 0; bits != 0) {
    type.element = ir::integer_type(bits > 64 ? 32 : bits, false);
    type.words = (bits + 31) / 32;
  } else if (const auto known = ir::find_type(element)) {
    type.element = *known;
    type.words = (ir::bits(*known) * (word.empty() ? 1 : number_in(word)) + 31) / 32;
  } else {
    fail(ErrorKind::internal, "an instruction table has the unknown type '{}'", element);
  }
  type.filled = type.words > ir::words(type.element);
  return type;
}

Opcode parse(Row row) {
  Opcode opcode{std::move(row), {}, {}};
  std::string_view rest = opcode.operands;
  for (std::vector<OperandType>* list = &opcode.results; !rest.empty();) {
    if (const std::string_view word = take_word(rest); word == "=") {
      list = &opcode.sources;
    } else if (!word.empty()) {
      list->push_back(parse_operand(word));
    }
  }
  return opcode;
}

struct Tables {
  std::vector<Opcode> opcodes;
  std::multimap<std::string_view, const Opcode*> by_name;
  std::multimap<std::pair<Encoding, unsigned>, const Opcode*> by_number;

  Tables() {
#define LANEWISE_FAMILY(name) \
  for (Row& row : name##_rows()) opcodes.push_back(parse(std::move(row)));
#include "parser/amdgpu/instructions/families.inc"
#undef LANEWISE_FAMILY
    for (const Opcode& opcode : opcodes) {
      by_name.emplace(opcode.name, &opcode);
      const Encoding space = opcode.encoding == Encoding::mai ? Encoding::vop3p : opcode.encoding;
      by_number.insert({{space, opcode.opcode}, &opcode});
      if (opcode.has_form(Form::e64)) {
        by_number.insert({{Encoding::vop3, opcode.number(Form::e64)}, &opcode});
      }
    }
  }
};

const Tables& tables() {
  static const Tables all;
  return all;
}

const Opcode* choose(auto range, Chip chip) {
  for (auto at = range.first; at != range.second; ++at) {
    if (includes(at->second->chips, chip)) return at->second;
  }
  return range.first == range.second ? nullptr : range.first->second;
}

}  // namespace

std::optional<Chip> find_chip(std::string_view processor) {
  if (processor == "gfx950") return Chip::gfx950;
  if (processor == "gfx940" || processor == "gfx941" || processor == "gfx942") return Chip::gfx942;
  return std::nullopt;
}

bool Opcode::has_form(Form form) const {
  if (form == Form::plain) return true;
  if (encoding < Encoding::vop1 || encoding > Encoding::vopc) return false;
  return !has(quirk::no_e64 << (static_cast<u8>(form) - 1));
}

const Layout& Opcode::layout(Form form) const {
  if (has(quirk::truth_table)) return layout_of(encoding, form, Vop3Kind::truth_table);
  const bool carries = results.size() == 2 && results[1].kind == Kind::mask;
  return layout_of(encoding, form, carries ? Vop3Kind::scalar_result : Vop3Kind::plain);
}

unsigned Opcode::number(Form form) const {
  if (form != Form::e64 || encoding == Encoding::vopc) return opcode;
  return opcode + (encoding == Encoding::vop2 ? 0x100 : 0x140);
}

std::span<const Opcode> all_opcodes() { return tables().opcodes; }

const Opcode* find_opcode(std::string_view name, Chip chip) {
  return choose(tables().by_name.equal_range(name), chip);
}

const Opcode* find_opcode(Encoding encoding, unsigned number, Chip chip) {
  return choose(tables().by_number.equal_range({encoding, number}), chip);
}

}  // namespace lanewise::parser::amdgpu
