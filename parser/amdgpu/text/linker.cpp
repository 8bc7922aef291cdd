#include "parser/amdgpu/text/linker.h"

#include <cstring>

namespace lanewise::parser::amdgpu::text {
namespace {

constexpr std::size_t most_sections = 1 << 20;

/// The value that a variant such as `@rel32@hi` asks for, at the address `place`.
s64 relocated(const Quantity& value, s64 place, std::string_view at) {
  static constexpr std::string_view relative[] = {"@rel32", "@rel64", "@gotpcrel", "@gotpcrel32"};
  std::string_view kind = value.variant;
  const bool high = take_suffix(kind, "@hi"), low = !high && take_suffix(kind, "@lo");
  const bool is_relative = index_in(relative, kind).has_value();
  if (!is_relative && kind != "@abs32")
    refuse(value.variant, "unknown relocation {}", value.variant);
  if (is_relative && value.base == nullptr) refuse(at, "{} needs an address in this file", kind);
  if (!is_relative && value.base != nullptr) {
    refuse(at, "a code object's address is not known until it is loaded; use @rel32");
  }
  const u64 number = static_cast<u64>(value.number) - (is_relative ? place : 0);
  return static_cast<s64>(high ? number >> 32 : number & low_bits(low ? 32 : 64));
}

s64 branch_distance(const Quantity& target, s64 place, std::string_view at) {
  if (target.base == nullptr || !target.variant.empty()) refuse(at, "expected a label");
  const auto bytes = static_cast<s64>(static_cast<u64>(target.number) - place - 4);
  if (bytes % 4 != 0) refuse(at, "this label is not at a multiple of 4 bytes");
  if (bytes / 4 != static_cast<s16>(bytes / 4)) refuse(at, "a branch reaches only 128 KiB");
  return bytes / 4;
}

}  // namespace

Linker::Linker(Symbols& symbols)
    : symbols_(symbols), table_(sections_.emplace_back(Section{.alignment = 8})) {
  switch_to(section(".text", ""));
}

Section& Linker::section(std::string_view name, std::string_view flags) {
  Section*& found = by_name_[name];
  if (found != nullptr) return *found;
  if (sections_.size() > most_sections) refuse(name, "a file can have at most 2^20 sections");
  static constexpr std::string_view loaded[] = {"text", "rodata", "data", "bss"};
  std::string_view rest = name;
  const std::string_view family = take_prefix(rest, ".") ? take_word(rest, '.') : "";
  const bool executable = family == "text" || flags.find('x') != std::string_view::npos;
  found = &sections_.emplace_back(
      Section{.loaded = index_in(loaded, family) || flags.find('a') != std::string_view::npos,
              .executable = executable,
              .alignment = executable ? 4U : 1U});
  return *found;
}

void Linker::switch_to(Section& section) {
  current_ = &section;
  symbols_.here = {.number = static_cast<s64>(section.size), .base = &section, .from_labels = true};
}

void Linker::emit(std::string_view at, std::string_view bytes, u64 times) {
  Section& section = current();
  if (!section.loaded || bytes.empty()) return;
  if (times > (most_image_bytes - total_bytes_) / bytes.size()) {
    throw Refusal(ErrorKind::out_of_resources, at, "a code object can load at most 2 GiB");
  }
  if (section.executable) note_origin(at);
  if (section.executable || bytes.find_first_not_of('\0') != std::string_view::npos) {
    section.bytes.resize(section.size);
    for (u64 i = 0; i < times; ++i) section.bytes += bytes;
  }
  section.size += times * bytes.size();
  total_bytes_ += times * bytes.size();
  switch_to(section);
}

void Linker::note_origin(std::string_view at) {
  origins_.push_back({current_, current_->size, at});
}

void Linker::emit_number(std::string_view at, u64 number, unsigned size, u64 times) {
  emit(at, {reinterpret_cast<const char*>(&number), size}, times);
}

void Linker::align(std::string_view at, u64 alignment) {
  constexpr u32 nop = 0xbf800000;
  Section& section = current();
  section.alignment = std::max(section.alignment, alignment);
  const u64 gap = align_up(section.size, alignment) - section.size;
  emit_number(at, 0, 1, section.executable ? gap % 4 : gap);
  if (section.executable) emit_number(at, nop, 4, gap / 4);
}

void Linker::route_through_table(Node& node) {
  for (Node& part : node.parts) route_through_table(part);
  if (!node.variant.starts_with("@gotpcrel")) return;
  Symbol*& entry = table_entries_[node.symbol];
  if (entry == nullptr) {
    entry = &symbols_.unnamed({.number = static_cast<s64>(table_.size), .base = &table_});
    fixups_.push_back({node, Use::data, 8, &table_, table_.size});
    fixups_.back().expression.variant = {};
    table_.size += 8;
    table_.bytes.resize(table_.size);
  }
  node.symbol = entry;
}

void Linker::defer(const Node& expression, Use use, unsigned size, unsigned ahead) {
  Section& section = current();
  if (!section.loaded) return;
  Node bound = symbols_.bind(expression);
  route_through_table(bound);
  fixups_.push_back({std::move(bound), use, size, &section, section.size + ahead});
}

void Linker::lay_out(CodeObject& object) {
  for (const Fixup& fixup : fixups_) {
    std::string& bytes = fixup.section->bytes;
    bytes.resize(std::max(bytes.size(), fixup.offset + fixup.size));
  }
  ir::Segment& image = object.image;
  image = {.name = object.name, .alignment = 4096};
  // Sections of nothing but zeros come last, where they take no room until they are loaded.
  for (const bool zeros : {false, true}) {
    for (Section& section : sections_) {
      if (!section.loaded || section.bytes.empty() != zeros) continue;
      section.address = align_up(image.size, section.alignment);
      image.size = section.address + section.size;
      image.alignment = std::max<u32>(image.alignment, section.alignment);
    }
  }
  if (image.size > most_image_bytes) {
    fail(ErrorKind::out_of_resources, "{}: a code object can load at most 2 GiB", object.name);
  }
  symbols_.finish_layout();
}

void Linker::fix(const Fixup& fixup, CodeObject& object) {
  const std::string_view at = fixup.expression.text;
  const auto place = static_cast<s64>(fixup.section->address + fixup.offset);
  const Quantity value = symbols_.evaluate(fixup.expression);
  s64 number = value.number;
  if (fixup.use == Use::branch) {
    number = branch_distance(value, place, at);
  } else if (!value.variant.empty()) {
    number = relocated(value, place, at);
  } else if (value.base != nullptr) {
    if (fixup.size != 8) refuse(at, "an address needs 8 bytes, or a relocation such as @rel32@lo");
    object.image.relocations.push_back({static_cast<u64>(place), 0});
    object.functions.push_back(number);  // It may be a function that has no `.type`.
  }
  if (!fits(number, 8 * fixup.size))
    refuse(at, "{} does not fit in {} bits", number, 8 * fixup.size);
  std::memcpy(&fixup.section->bytes[fixup.offset], &number, fixup.size);
}

void Linker::link(CodeObject& object) {
  for (const Fixup& fixup : fixups_) fix(fixup, object);
  std::vector<std::byte>& initial = object.image.initial;
  for (const Section& section : sections_) {
    if (section.bytes.empty()) continue;
    initial.resize(section.address + section.bytes.size());
    std::memcpy(&initial[section.address], section.bytes.data(), section.bytes.size());
    if (section.executable) object.code.push_back({section.address, initial.size()});
  }
  for (const auto& [name, symbol] : symbols_.all()) {
    const bool is_function = symbol->type == "function";
    if (!is_function && (symbol->type != "object" || name.starts_with(".L"))) continue;
    const auto place = symbol->definition ? symbols_.evaluate(*symbol->definition) : symbol->value;
    if (!place || place->base == nullptr || !place->base->loaded) continue;
    const u64 address = place->base->address + place->number;
    if (is_function) {
      object.functions.push_back(address);
    } else {
      const u64 size = symbol->size ? symbols_.number(*symbol->size, 0, most_image_bytes) : 0;
      object.symbols.push_back({name, 0, address, size});
    }
  }
}

std::vector<std::pair<u64, std::string_view>> Linker::origins() const {
  std::vector<std::pair<u64, std::string_view>> list;
  list.reserve(origins_.size());
  for (const auto& [section, offset, at] : origins_)
    list.emplace_back(section->address + offset, at);
  std::ranges::stable_sort(list, {}, &std::pair<u64, std::string_view>::first);
  return list;
}

}  // namespace lanewise::parser::amdgpu::text
