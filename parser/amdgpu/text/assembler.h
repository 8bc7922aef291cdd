// Carries out the statements of an assembly file in order.
#pragma once

#include "parser/amdgpu/text/kernel_block.h"
#include "parser/source_text.h"

namespace lanewise::parser::amdgpu::text {

class Assembler {
 public:
  explicit Assembler(const SourceText& source);

  /// Comes before a statement's operands are read, since those of a macro have their own syntax.
  static void refuse_if_left_out(std::string_view name);

  void label(const Node& name) { symbols_.define_label(name, symbols_.here); }
  void assign(const Node& name, const Node& value) { symbols_.assign(name, value); }
  void statement(const Node& statement);
  void metadata(std::string_view yaml);

  CodeObject finish();

 private:
  void instruction(const Node& statement);
  void count_registers(std::string_view symbol, u32 count);
  /// Each of these returns whether the directive is one of its own.
  bool target_directive(const Node& statement);
  bool line_directive(const Node& statement);
  bool section_directive(const Node& statement);
  bool symbol_directive(const Node& statement);
  void set_target(const Node& name);
  void define_common(const Node& statement);
  [[nodiscard]] u32 line(std::string_view at) const {
    return source_.line(at.data() - source_.text().data());
  }

  const SourceText& source_;
  CodeObject object_;
  Symbols symbols_;
  Linker linker_{symbols_};
  std::vector<Section*> pushed_sections_;
  std::deque<KernelBlock> kernels_;
  bool has_target_ = false, has_metadata_ = false, in_kernel_ = false;
};

/// Carries out a directive that makes bytes, if the statement is one.
bool data_directive(const Node& statement, Symbols& symbols, Linker& linker);

/// An alignment given in bytes.
u64 alignment_of(const Node& bytes, Symbols& symbols);

}  // namespace lanewise::parser::amdgpu::text
