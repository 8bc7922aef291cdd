// Vector comparisons. Each has a v_cmpx twin that writes EXEC too.
#include "ir/ops/compare.inc"
#include "parser/amdgpu/vector_alu.h"

namespace lanewise::parser::amdgpu {
namespace {

/// The low bits of the opcode are the relation.
Value compare(Alu& alu) {
  const Type type = alu.type();
  const auto relation = static_cast<ir::Relation>(alu.context.row().opcode % 16);
  const Value a = alu.in(0), b = alu.in(1);
  return alu.context.compare(relation, type, a, b, {.flush_inputs = alu.mode(type).flush_inputs});
}

Value classify(Alu& alu) {
  return alu.context.compute(op::in_class, alu.type(), {alu.in(0), alu.in(1)});
}

template <Meaning meaning>
Value also_to_exec(Alu& alu) {
  Context& context = alu.context;
  alu.write(meaning(alu));
  context.assign(Context::as_mask(context.written_scalars(code::exec, 2)[0]), context.result());
  return {};
}

struct Compared {
  std::string_view suffix;
  Type type;
  unsigned first_opcode, class_opcode = 0;
};

constexpr Compared types[] = {
    {"f16", Type::f16, 0x20, 20}, {"f32", Type::f32, 0x40, 16}, {"f64", Type::f64, 0x60, 18},
    {"i16", Type::s16, 0xa0},     {"u16", Type::u16, 0xa8},     {"i32", Type::s32, 0xc0},
    {"u32", Type::u32, 0xc8},     {"i64", Type::s64, 0xe0},     {"u64", Type::u64, 0xe8}};

}  // namespace

std::vector<Row> vector_compare_rows() {
  std::vector<Row> rows;
  for (const Compared& compared : types) {
    const auto add = [&](std::string_view mnemonic, std::string_view test, unsigned opcode,
                         Type second, Meaning meaning) {
      const std::string full_name = fmt::format("{}_{}_{}", mnemonic, test, compared.suffix);
      const std::string operands = fmt::format("mask = {} {}", name(compared.type), name(second));
      rows.push_back(VectorRow{full_name, Encoding::vopc, opcode, operands, meaning}.row());
    };
    std::string_view relations = is_float(compared.type)
                                     ? "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru"
                                     : "f lt eq le gt ne ge t";
    for (unsigned opcode = compared.first_opcode; !relations.empty(); ++opcode) {
      const std::string_view relation = take_word(relations);
      add("v_cmp", relation, opcode, compared.type, compare);
      add("v_cmpx", relation, opcode + 16, compared.type, also_to_exec<compare>);
    }
    if (!is_float(compared.type)) continue;
    add("v_cmp", "class", compared.class_opcode, Type::u32, classify);
    add("v_cmpx", "class", compared.class_opcode + 1, Type::u32, also_to_exec<classify>);
  }
  return rows;
}

}  // namespace lanewise::parser::amdgpu
