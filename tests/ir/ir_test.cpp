#include "executive/interpreter/registry.h"
#include "ir/block_order.h"
#include "ir/builder.h"
#include "ir/liveness.h"
#include "ir/ops/all.inc"
#include "ir/printer.h"
#include "ir/simplify.h"
#include "ir/verifier.h"
#include "tests/support/kernels.h"

namespace lanewise::ir {
namespace {

using ::testing::ElementsAre;
using testing::Fails;

class Ir : public ::testing::Test {
 protected:
  Ir() { b.set_origin({"source", 1}); }

  Operand variable(Operand::Kind kind = Operand::Kind::lane) {
    return b.new_register(kind, Register::Life::variable);
  }
  void keep(const Value& value) { b.store({Space::shared, constant(0)}, Type::u32, value, 4); }
  void jump_if(Operand mask, Operand label) { b.emit(op::jump, {}, {label}).guard = Guard{mask}; }

  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> result;
    for (const Instruction& instruction : kernel.code) result.push_back(print(instruction));
    return result;
  }

  void expect_bad(const std::string& problem) {
    b.emit(op::exit);
    EXPECT_THAT([&] { verify(kernel); }, Fails(ErrorKind::internal, {problem}));
    kernel.code.clear();
  }

  Kernel kernel{.name = "k"};
  Builder b{kernel};
};

TEST_F(Ir, PrintsGuardsModesAndBothWordsOfAWideValue) {
  const Value wide = b.temporary(2);
  b.set_guard(Guard{b.temporary_mask(), true});
  b.emit(op::fadd, Type::f64, {wide}, {wide, 0x3ff0'0000'0000'0000}, {.rounding = Rounding::up});
  EXPECT_THAT(lines(), ElementsAre("  @!m2 v0, v1 = fadd.rp.f64 v0, v1, 0, 0x3ff00000"));
}

TEST_F(Ir, VerifierRefusesWhatARowForbids) {
  const Operand lane = variable(), mask = variable(Operand::Kind::mask);
  b.emit(op::fadd, Type::e4m3, {lane}, {lane, lane});
  expect_bad("lacks this type");
  b.emit(op::add, Type::u64, {lane, lane}, {lane, lane, lane});
  expect_bad("too few operands");
  b.emit(op::add, Type::u32, {lane}, {lane, mask});
  expect_bad("does not fit");
  b.emit(op::mov, Type::u32, {constant(1)}, {lane});
  expect_bad("a result is a constant");
  b.emit(op::jump, {}, {b.new_label()});
  expect_bad("unknown register or label");
  b.assign(lane, 1);
  EXPECT_THAT([&] { verify(kernel); }, Fails(ErrorKind::internal, {"runs off its end"}));
}

TEST_F(Ir, AVariableReadInALoopLivesToItsEnd) {
  const Operand before = variable(), unset = variable(), again = variable(Operand::Kind::mask),
                top = b.new_label();
  b.assign(before, 1);
  b.place(top);
  keep(before);
  keep(unset);
  jump_if(again, top);
  b.emit(op::exit);
  const std::vector<LiveRange> ranges = live_ranges(kernel.code, kernel.registers);
  EXPECT_EQ(ranges[before.value].last, 4);
  EXPECT_FALSE(ranges[before.value].read_unset);
  EXPECT_TRUE(ranges[unset.value].read_unset);
}

TEST_F(Ir, SimplifyDropsCopiesAndFusesIndexing) {
  const Operand index = variable(), copy = variable();
  b.assign(index, b.compute(op::block_id, Type::none, {0}));
  b.assign(copy, index);
  b.compute(op::mul, Type::u32, {copy, copy});
  keep(b.compute(op::add, Type::u64, {b.compute(op::mad_wide, Type::u32, {copy, 8, 0}), 64}));
  b.emit(op::exit);
  simplify(kernel);
  EXPECT_THAT(lines(), ElementsAre("  v0 = block_id 0", "  v6, v7 = add_index.u32 v0, 3, 64, 0",
                                   "  store.shared.u32 0, 0, 0, 4, v6, v7", "  exit"));
}

TEST_F(Ir, ColdCodeAfterTheExitMovesBeforeThePlaceItRejoins) {
  const Operand cold = b.new_label(), rejoin = b.new_label();
  jump_if(variable(Operand::Kind::mask), cold);
  b.place(rejoin);
  b.emit(op::exit);
  b.place(cold);
  b.emit(op::fence);
  b.emit(op::jump, {}, {rejoin});
  order_blocks(kernel, 0);
  verify(kernel);
  const auto place = [&](const Op& wanted) {
    return std::ranges::find(kernel.code, &wanted, &Instruction::op);
  };
  EXPECT_LT(place(op::fence), place(op::exit));
}

TEST(Ops, EveryTypeOfEveryRowHasAHandler) {
  const auto& registry = executive::Registry::at(executive::Registry::best_level());
  for (const Op* op : all_ops()) {
    if (op == &op::label || op == &op::poll) continue;  // They become no step.
    for (std::size_t i = 0; i < type_table.size(); ++i) {
      const auto type = static_cast<Type>(i);
      EXPECT_EQ(registry.covers(*op, type), op->types.contains(type))
          << op->name << "." << name(type);
    }
  }
}

}  // namespace
}  // namespace lanewise::ir
