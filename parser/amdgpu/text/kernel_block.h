// The directives from `.amdhsa_kernel` to `.end_amdhsa_kernel`, which make a kernel descriptor.
#pragma once

#include "parser/amdgpu/text/linker.h"

namespace lanewise::parser::amdgpu::text {

class KernelBlock {
 public:
  /// Defines NAME.kd, and sets its bytes aside in the current section.
  KernelBlock(const Node& statement, Symbols& symbols, Linker& linker);

  void add(const Node& directive, Symbols& symbols);

  /// Compilers define what these expressions need further down, so this comes after the layout.
  void write(Symbols& symbols) const;

  [[nodiscard]] std::string_view text() const { return kernel_.text; }

 private:
  [[nodiscard]] const Node& required(std::string_view name) const;

  Node kernel_;
  Section& section_;
  u64 offset_;
  std::map<std::string_view, Node> settings_;  ///< By their names after `.amdhsa_`.
};

}  // namespace lanewise::parser::amdgpu::text
