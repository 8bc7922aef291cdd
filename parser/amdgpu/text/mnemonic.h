// Finds the row that an instruction's name stands for.
#pragma once

#include <boost/container/static_vector.hpp>

#include "parser/amdgpu/row.h"

namespace lanewise::parser::amdgpu::text {

struct Mnemonic {
  const Opcode* row;
  boost::container::static_vector<Form, 4> forms;  ///< Those that its suffix allows; never none.
};

/// Takes LLVM's other names too, in either case.
Mnemonic read_mnemonic(std::string_view word, Chip chip);

}  // namespace lanewise::parser::amdgpu::text
