#include "executive/semantics/bits.h"

#include "executive/interpreter/vectorised/elementwise.h"

namespace lanewise::executive {
namespace {

void spread_scalar(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Frame frame{step, registers, active, wave};
  write_uniform(frame, 1, *frame.words(0));
  LANEWISE_GO(step->after<2>());
}

Handler select_mov(const ir::Instruction& instruction, ir::Control control) {
  if (instruction.inputs[0].kind == ir::Operand::Kind::scalar && !instruction.is_scalar())
    return spread_scalar;
  return elementwise::select<semantics::mov<u32>, ir::Type::u32, ir::trait::hot>(instruction,
                                                                                 control);
}

}  // namespace

void add_bits_handlers(Registry& registry) {
#include "ir/ops/bits.inc"
  registry.add(ir::find_op("mov"), select_mov);
}

}  // namespace lanewise::executive
