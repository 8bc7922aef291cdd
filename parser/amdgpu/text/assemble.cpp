#include "parser/amdgpu/text/assemble.h"

#include <cstring>

#include "parser/amdgpu/text/assembler.h"
#include "parser/amdgpu/text/parse.h"

namespace lanewise::parser::amdgpu {

bool is_assembly(std::string_view text) {
  // `find` stops at every dot, and PTX is full of them.
  if (memmem(text.data(), text.size(), ".amd", 4) == nullptr) return false;
  for (std::size_t at = text.find(".amd"); at != std::string_view::npos;
       at = text.find(".amd", at + 1)) {
    const std::size_t before = text.substr(0, at).find_last_not_of(" \t");
    if (before != std::string_view::npos && text[before] != '\n' && text[before] != '\r') continue;
    for (const char* directive : {".amdgcn_target", ".amdhsa_", ".amdgpu_metadata"}) {
      if (text.substr(at).starts_with(directive)) return true;
    }
  }
  return false;
}

CodeObject assemble(const SourceText& source) {
  try {
    if (const std::size_t at = source.text().find('\0'); at != std::string_view::npos) {
      text::refuse(source.text().substr(at), "unexpected character 0x00");
    }
    text::Assembler assembler(source);
    text::parse(source.text(), assembler);
    return assembler.finish();
  } catch (const text::Refusal& refusal) {
    throw Error(refusal.kind(),
                source.diagnostic(refusal.at - source.text().data(), refusal.what()));
  }
}

}  // namespace lanewise::parser::amdgpu
