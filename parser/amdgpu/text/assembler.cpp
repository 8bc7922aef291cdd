#include "parser/amdgpu/text/assembler.h"

#include "parser/amdgpu/elf.h"
#include "parser/amdgpu/target_id.h"
#include "parser/amdgpu/text/instruction.h"
#include "parser/amdgpu/text/yaml_metadata.h"

namespace lanewise::parser::amdgpu::text {
namespace {

using Kind = Node::Kind;

constexpr std::string_view next_vgpr = ".amdgcn.next_free_vgpr";
constexpr std::string_view next_sgpr = ".amdgcn.next_free_sgpr";

/// Linkage and most debug information mean nothing to a file that is loaded on its own.
bool is_ignored(std::string_view name) {
  static constexpr std::string_view names[] = {
      ".loc_label", ".ident",  ".addrsig",   ".addrsig_sym", ".globl",     ".global",
      ".local",     ".hidden", ".protected", ".internal",    ".cg_profile"};
  return name.starts_with(".cfi_") || index_in(names, name);
}

std::string_view symbol_name(const Node& node) {
  if (!node.names_symbol()) refuse(node.text, "expected a symbol");
  return node.word;
}

}  // namespace

Assembler::Assembler(const SourceText& source) : source_(source) {
  object_.name = source.name();
  symbols_.assign(next_vgpr, 0);
  symbols_.assign(next_sgpr, 0);
}

void Assembler::refuse_if_left_out(std::string_view name) {
  static constexpr std::string_view expanded[] = {".macro", ".altmacro", ".rept",    ".rep",
                                                  ".irp",   ".irpc",     ".include", ".incbin"};
  if (!name.starts_with('.') || (!name.starts_with(".if") && !index_in(expanded, name))) return;
  throw Refusal(
      ErrorKind::unsupported, name,
      fmt::format("{} is not supported; pass the file through llvm-mc to expand it", name));
}

void Assembler::statement(const Node& statement) {
  if (in_kernel_) {
    in_kernel_ = statement.word != ".end_amdhsa_kernel";
    if (in_kernel_) kernels_.back().add(statement, symbols_);
  } else if (!statement.word.starts_with('.')) {
    instruction(statement);
  } else if (!is_ignored(statement.word) && !data_directive(statement, symbols_, linker_) &&
             !symbol_directive(statement) && !section_directive(statement) &&
             !target_directive(statement) && !line_directive(statement)) {
    throw Refusal(ErrorKind::unsupported, statement.text,
                  fmt::format("the directive {} is unknown or not supported", statement.word));
  }
}

bool Assembler::line_directive(const Node& statement) {
  if (statement.word != ".file" && statement.word != ".loc") return false;
  const std::vector<Node>& parts = statement.parts;
  const auto is = [&](std::size_t i, Kind kind) {
    return i < parts.size() && parts[i].kind == kind;
  };
  const auto number = [&](std::size_t i) -> u32 {
    return parse_integer(parts[i].word).value_or(0);
  };
  if (is(0, Kind::integer) && is(1, Kind::integer)) {
    object_.source_lines[line(statement.text)] = {number(0), number(1)};
  } else if (is(0, Kind::integer) && is(1, Kind::string)) {
    (*object_.source_files)[number(0)] = is(2, Kind::string)
                                             ? path_in_quotes(parts[2].text, parts[1].text)
                                             : path_in_quotes(parts[1].text);
  }
  return true;
}

void Assembler::count_registers(std::string_view symbol, u32 count) {
  const std::optional<Quantity>& known = symbols_.named(symbol).value;
  if (known && std::cmp_less(known->number, count)) symbols_.assign(symbol, count);
}

void Assembler::instruction(const Node& statement) {
  if (!has_target_) {
    refuse(statement.text, "name the chip first: .amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"");
  }
  const Section& section = linker_.current();
  if (!section.executable || !section.loaded || section.size % 4 != 0) {
    refuse(statement.text, "an instruction belongs in .text, at a multiple of 4 bytes");
  }
  const Assembled made = assemble_instruction(statement, object_.chip, symbols_);
  if (made.target != nullptr) linker_.defer(*made.target, Use::branch, 2);
  if (made.literal != nullptr) linker_.defer(*made.literal, Use::literal, 4, 4);
  const auto words = encode(made.instruction);
  linker_.emit(statement.text, {reinterpret_cast<const char*>(words.data()), 4 * words.size()});
  count_registers(next_vgpr, made.vgprs);
  count_registers(next_sgpr, made.sgprs);
}

void Assembler::set_target(const Node& name) {
  const std::string id = string_value(name);
  const TargetId target(id);
  const std::optional<Chip> chip = target.chip();
  if (!chip) {
    throw Refusal(ErrorKind::wrong_target, name.text,
                  "this is not gfx942 or gfx950 under amdgcn-amd-amdhsa");
  }
  if (has_target_ && *chip != object_.chip) refuse(name.text, "the file has another target above");
  has_target_ = true;
  object_.chip = *chip;
  object_.sram_ecc = !target.has("sramecc-");
  symbols_.assign(".amdgcn.gfx_generation_number", 9);
  symbols_.assign(".amdgcn.gfx_generation_minor", *chip == Chip::gfx950 ? 5 : 4);
  symbols_.assign(".amdgcn.gfx_generation_stepping", *chip == Chip::gfx950 ? 0 : 2);
}

bool Assembler::target_directive(const Node& statement) {
  if (statement.word == ".amdhsa_kernel") {
    kernels_.emplace_back(statement, symbols_, linker_);
    in_kernel_ = true;
  } else if (statement.word == ".amdgcn_target") {
    require_parts(statement, 1, 1);
    set_target(statement.parts[0]);
  } else if (statement.word == ".amdhsa_code_object_version") {
    require_parts(statement, 1, 1);
    symbols_.number(statement.parts[0], 4, 6);
  } else {
    return false;
  }
  return true;
}

bool Assembler::section_directive(const Node& statement) {
  static constexpr std::string_view own_names[] = {".text", ".data", ".rodata", ".bss"};
  const std::string_view name = statement.word;
  if (index_in(own_names, name)) {
    require_parts(statement, 0, 0);
    linker_.switch_to(linker_.section(name, ""));
  } else if (name == ".section" || name == ".pushsection") {
    require_parts(statement, 1, SIZE_MAX);
    if (name == ".pushsection") pushed_sections_.push_back(&linker_.current());
    std::string flags;
    for (const Node& part : std::span(statement.parts).subspan(1)) {
      if (part.kind == Kind::string && &part == &statement.parts[1]) flags = part.word;
      if (part.is(Kind::attribute, "alloc")) flags += 'a';
      if (part.is(Kind::attribute, "execinstr")) flags += 'x';
    }
    const Node& title = statement.parts[0];
    linker_.switch_to(linker_.section(title.names_symbol() ? title.word : title.text, flags));
  } else if (name == ".popsection") {
    if (pushed_sections_.empty()) refuse(name, "no .pushsection comes before this");
    linker_.switch_to(*pushed_sections_.back());
    pushed_sections_.pop_back();
  } else {
    return false;
  }
  return true;
}

void Assembler::define_common(const Node& statement) {
  require_parts(statement, 2, 3);
  const std::vector<Node>& parts = statement.parts;
  Section& before = linker_.current();
  linker_.switch_to(linker_.section(".bss", ""));
  if (parts.size() == 3) linker_.align(statement.text, alignment_of(parts[2], symbols_));
  Symbol& symbol =
      symbols_.define_label({.text = parts[0].text, .word = symbol_name(parts[0])}, symbols_.here);
  symbol.type = "object";
  symbol.size = symbols_.bind(parts[1]);
  linker_.emit_number(statement.text, 0, 1, symbols_.number(parts[1], 0, INT64_MAX));
  linker_.switch_to(before);
}

bool Assembler::symbol_directive(const Node& statement) {
  const std::string_view name = statement.word;
  const std::vector<Node>& parts = statement.parts;
  if (name == ".set" || name == ".equ" || name == ".equiv") {
    require_parts(statement, 2, 2);
    assign(parts[0], parts[1]);
  } else if (name == ".type") {
    require_parts(statement, 2, 2);
    std::string_view type = parts[1].word;
    if (type == "STT_FUNC" || type == "STT_OBJECT")
      type = type == "STT_FUNC" ? "function" : "object";
    symbols_.named(symbol_name(parts[0])).type = type;
  } else if (name == ".size") {
    require_parts(statement, 2, 2);
    symbols_.named(symbol_name(parts[0])).size = symbols_.bind(parts[1]);
  } else if (name == ".weak") {
    for (const Node& part : parts) symbols_.named(symbol_name(part)).is_weak = true;
  } else if (name == ".comm" || name == ".lcomm") {
    define_common(statement);
  } else {
    return false;
  }
  return true;
}

void Assembler::metadata(std::string_view yaml) {
  const std::string place = fmt::format("{}:{}", source_.name(), line(yaml));
  std::ranges::move(read_metadata(metadata_note(yaml), place), std::back_inserter(object_.kernels));
  has_metadata_ = true;
}

CodeObject Assembler::finish() {
  const std::string_view end = source_.text().substr(source_.text().size());
  if (in_kernel_) refuse(kernels_.back().text(), "this kernel has no .end_amdhsa_kernel");
  if (!has_metadata_) refuse(end, "the file ends without an .amdgpu_metadata block");
  linker_.lay_out(object_);
  for (const KernelBlock& kernel : kernels_) kernel.write(symbols_);
  linker_.link(object_);

  std::vector<std::pair<u64, u32>> lines{{0, 1}};
  for (const auto& [address, at] : linker_.origins()) lines.emplace_back(address, line(at));
  object_.line_of = [lines = std::move(lines)](u32 address) {
    return std::prev(std::ranges::upper_bound(lines, address, {}, &std::pair<u64, u32>::first))
        ->second;
  };
  return std::move(object_);
}

}  // namespace lanewise::parser::amdgpu::text
