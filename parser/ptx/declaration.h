// What the words of a variable's declaration mean.
#pragma once

#include "parser/ptx/data_type.h"

namespace lanewise::parser::ptx {

enum class StateSpace : u8 { generic, reg, global, constant, shared, local, param };

/// Takes a name with no dot, such as "const" or "shared::cta".
std::optional<StateSpace> find_state_space(std::string_view name);

struct Declaration {
  const Variable* variable = nullptr;
  StateSpace space = StateSpace::generic;
  const DataType* type = nullptr;  ///< Null for a texture, sampler or surface reference.
  unsigned vector = 1;
  u32 alignment = 1;
  bool is_extern = false;
  std::vector<u64> dimensions;  ///< With an open first one taken from the initializer.
  u64 bytes = 0;
};

Declaration interpret(const Variable& variable, const SourceText& source);

/// Lays variables out one after another.
struct Layout {
  u64 bytes = 0;

  u64 add(const Declaration& declaration) {
    const u64 offset = align_up(bytes, declaration.alignment);
    bytes = offset + declaration.bytes;
    return offset;
  }
};

}  // namespace lanewise::parser::ptx
