// The sections of an assembly file, and how they become one image.
#pragma once

#include "parser/amdgpu/code_object.h"
#include "parser/amdgpu/text/symbols.h"

namespace lanewise::parser::amdgpu::text {

/// What an expression's value is used for.
enum class Use : u8 { data, literal, branch };

class Linker {
 public:
  explicit Linker(Symbols& symbols);

  /// `flags` are as `.section` writes them, and count only the first time.
  Section& section(std::string_view name, std::string_view flags);
  Section& current() { return *current_; }
  void switch_to(Section& section);

  /// These add to the current section. `at` is the text that they come from.
  void emit(std::string_view at, std::string_view bytes, u64 times = 1);
  void emit_number(std::string_view at, u64 number, unsigned size, u64 times = 1);
  void align(std::string_view at, u64 alignment);

  /// Diagnostics about what comes next will point here. Code does this by itself.
  void note_origin(std::string_view at);

  /// The expression's value will be put in the `size` bytes that are `ahead` bytes from here.
  void defer(const Node& expression, Use use, unsigned size, unsigned ahead = 0);

  /// Gives each section its address. After it, every expression has a value.
  void lay_out(CodeObject& object);
  /// Fills in the image, and lists the symbols.
  void link(CodeObject& object);

  /// Where in the text each stretch of the image comes from, in the order of their addresses.
  [[nodiscard]] std::vector<std::pair<u64, std::string_view>> origins() const;

 private:
  struct Fixup {
    Node expression;
    Use use;
    unsigned size;
    Section* section;
    u64 offset;
  };
  struct Origin {
    const Section* section;
    u64 offset;
    std::string_view at;
  };

  void route_through_table(Node& node);
  void fix(const Fixup& fixup, CodeObject& object);

  Symbols& symbols_;
  std::deque<Section> sections_;
  std::map<std::string_view, Section*> by_name_;
  Section* current_ = nullptr;
  Section& table_;  ///< The global offset table.
  std::map<const Symbol*, Symbol*> table_entries_;
  std::vector<Fixup> fixups_;
  std::vector<Origin> origins_;
  u64 total_bytes_ = 0;
};

}  // namespace lanewise::parser::amdgpu::text
