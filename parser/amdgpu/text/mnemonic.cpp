#include "parser/amdgpu/text/mnemonic.h"

#include "parser/amdgpu/spelling.h"
#include "parser/amdgpu/text/syntax.h"

namespace lanewise::parser::amdgpu::text {
namespace {

struct Alias {
  std::string_view name, meaning;
};
constexpr Alias aliases[] = {{"v_accvgpr_read", "v_accvgpr_read_b32"},
                             {"v_accvgpr_write", "v_accvgpr_write_b32"},
                             {"v_mul_lo_i32", "v_mul_lo_u32"}};

/// Earlier chips' matrix names have no count of blocks, and no underscore after the shape.
std::string older_matrix_name(std::string_view name) {
  std::string older;
  for (unsigned i = 0; !name.empty(); ++i) {
    const std::string_view word = take_word(name, '_');
    if (word.ends_with('b')) continue;
    if (i > 0 && i < 4) older += '_';
    older += word;
  }
  return older;
}

const Opcode* find_row(std::string_view name, Chip chip) {
  if (const Opcode* row = find_opcode(name, chip)) return row;
  if (const auto alias = index_in(aliases, name)) return find_opcode(aliases[*alias].meaning, chip);
  if (!name.starts_with("v_mfma_") && !name.starts_with("v_smfmac_")) return nullptr;
  if (name.ends_with("bf16_1k")) take_suffix(name, "_1k");
  for (const Opcode& row : all_opcodes()) {
    if (row.encoding == Encoding::mai && older_matrix_name(row.name) == name) {
      return find_opcode(row.name, chip);
    }
  }
  return nullptr;
}

}  // namespace

Mnemonic read_mnemonic(std::string_view word, Chip chip) {
  std::string lower(word);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  std::string_view name = lower;
  std::optional<Form> forced;
  for (u8 i = 0; i < std::size(form_suffixes) && !forced; ++i) {
    if (take_suffix(name, form_suffixes[i])) forced = static_cast<Form>(i);
  }
  const Opcode* row = find_row(name, chip);
  if (row == nullptr) refuse(word, "unknown instruction '{}'", word);
  if (!includes(row->chips, chip)) {
    refuse(word, "{} is an instruction of {}, but this code is for {}", row->name,
           amdgpu::name(row->chips), amdgpu::name(chip));
  }
  // The only form of a long instruction answers to _e64.
  const bool is_long = row->encoding >= Encoding::vop3 && row->encoding <= Encoding::mai_scaled;
  Mnemonic mnemonic{row, {}};
  for (const Form form : {Form::plain, Form::e64, Form::sdwa, Form::dpp}) {
    if (row->has_form(form) && (!forced || *forced == (is_long ? Form::e64 : form))) {
      mnemonic.forms.push_back(form);
    }
  }
  if (mnemonic.forms.empty())
    refuse(word, "{} has no {} form", row->name, word.substr(name.size()));
  return mnemonic;
}

}  // namespace lanewise::parser::amdgpu::text
