#include "parser/amdgpu/text/instruction.h"

#include "parser/amdgpu/text/mnemonic.h"
#include "parser/amdgpu/text/operands.h"
#include "parser/amdgpu/text/restrictions.h"

namespace lanewise::parser::amdgpu::text {
namespace {

using Kind = Node::Kind;
using Role = Slot::Role;

/// More progress than all of an instruction's operands can make.
constexpr unsigned any_operands = 16;

bool is_implied_vcc(const Slot& slot) {
  return slot.field == Field::none && slot.takes == takes::sgpr;
}

/// An attempt to read a statement as one form of its opcode.
class Match {
 public:
  Match(const Node& statement, const Opcode& row, Form form, Symbols& symbols)
      : statement_(statement), row_(row), symbols_(symbols), made_{Decoded(row, form)} {}

  Assembled run() {
    read_modifiers();
    pair_operands();
    // The base of a global access decides the width of its address.
    if (row_.encoding == Encoding::global) read_operand(slots_.size() - 1);
    slots_ = slots(instruction());
    for (std::size_t i = 0; i < slots_.size(); ++i, ++progress) read_operand(i);
    check_register_files();
    if (const std::optional<Violation> violation = find_violation(instruction())) {
      const Node* at = violation->operand ? operands_[*violation->operand] : nullptr;
      refuse(at != nullptr ? at->text : statement_.text, "{}", violation->rule);
    }
    if (instruction().form == Form::dpp && !index_in(given_, "quad_perm")) {
      refuse(statement_.text, "DPP needs a control such as quad_perm or row_shr");
    }
    return made_;
  }

  /// How much of the statement fitted. The form that got furthest has the best complaint.
  unsigned progress = 0;

 private:
  Decoded& instruction() { return made_.instruction; }

  void read_modifiers() {
    // A form that knows a modifier's name gets further than one that does not, whatever its value.
    for (const Node& item : statement_.parts)
      progress += find_modifier(item, instruction()) ? any_operands : 0;
    for (const Node& item : statement_.parts) {
      if (const std::optional<Modifier> modifier = find_modifier(item, instruction())) {
        if (index_in(given_, modifier->name)) refuse(item.text, "{} is given twice", item.word);
        given_.push_back(modifier->name);
        apply_modifier(item, *modifier, instruction(), symbols_);
      } else if (item.kind == Kind::setting) {
        refuse(item.text, "{} does not take {} here", statement_.word, item.word);
      } else {
        operands_.push_back(&item);
      }
    }
    if (row_.encoding == Encoding::smem && index_in(given_, "offset")) {
      instruction()[Field::has_offset] = 1;
    }
  }

  /// Leaves one operand for each slot, which is null where it may be left out and is.
  void pair_operands() {
    slots_ = slots(instruction());
    if (!slots_.empty() && operands_.size() + 1 == slots_.size()) {
      const Slot& last = slots_.back();
      if (row_.encoding == Encoding::vopc && is_implied_vcc(slots_[0])) {
        operands_.insert(operands_.begin(), nullptr);
      } else if (row_.name == "s_endpgm" || (is_implied_vcc(last) && row_.results.size() == 1) ||
                 (row_.encoding == Encoding::smem && last.role == Role::soffset)) {
        operands_.push_back(nullptr);
      }
    }
    const bool is_wait = !slots_.empty() && slots_[0].type.kind == OperandType::Kind::waitcnt;
    if (operands_.size() < slots_.size()) {
      refuse(statement_.text, "{} needs {} operands here", statement_.word, slots_.size());
    }
    if (operands_.size() > slots_.size() && !is_wait) {
      const Node& extra = *operands_[slots_.size()];
      refuse(extra.text, "{} has {} operands here, and '{}' is not a modifier of it",
             statement_.word, slots_.size(), extra.text);
    }
    ++progress;
  }

  void read_operand(std::size_t index) {
    const Slot& slot = slots_[index];
    const Node* node = operands_[index];
    if (slot.type.is_number()) {
      if (node != nullptr) read_number_operand(slot, std::span(operands_).subspan(index));
      return;
    }
    u32 operand = is_implied_vcc(slot) ? code::vcc : code::off;
    if (node != nullptr) operand = read_value(slot, *node);
    if (const char* problem = slot.problem(operand)) {
      refuse(node->text, "operand {} of {} {}", index + 1, statement_.word, problem);
    }
    slot.set(instruction(), operand);
    codes_.at(index) = operand;
  }

  void read_number_operand(const Slot& slot, std::span<const Node* const> items) {
    if (slot.type.kind == OperandType::Kind::label) {
      const std::optional<Quantity> value = symbols_.try_evaluate(*items[0]);
      if (!value || value->base != nullptr) {
        made_.target = items[0];
        return;
      }
    }
    slot.set(instruction(),
             read_number(items, slot.type.kind, instruction().room(slot.field), symbols_));
  }

  u32 read_value(const Slot& slot, const Node& node) {
    Unwrapped operand = unwrap(node, symbols_);
    const std::optional<Registers> registers = read_registers(*operand.node, symbols_);
    // A form with no bits for neg and abs can still apply them to a constant.
    const bool folds = slot.modifier_bit >= 0 && instruction().room(Field::neg) == 0 &&
                       is_float(slot.type.element);
    if (registers || !folds || operand.sext) set_source_modifiers(slot, node, operand);
    if (registers) return read_register(slot, *operand.node, *registers);
    if (row_.encoding == Encoding::smem && slot.role == Role::soffset) return read_offset(node);

    operand.lit |= slot.takes == takes::literal;
    OperandType type = slot.type;
    if (row_.has(quirk::mix)) type.element = ir::Type::f16;
    const Constant constant = read_constant(operand, type, symbols_);
    if (constant.code != code::literal) return constant.code;
    if ((slot.takes & takes::literal) == 0) {
      if (constant.is_deferred) symbols_.evaluate(*operand.node);  // It may be a misspelt register.
      if ((slot.takes & takes::constant) != 0)
        refuse(node.text, "only an inline constant fits here");
    }
    if (has_literal_ && (constant.is_deferred || made_.literal != nullptr ||
                         constant.literal != instruction().literal)) {
      refuse(node.text, "an instruction can have only one literal");
    }
    has_literal_ = true;
    instruction().literal = constant.literal;
    if (constant.is_deferred) made_.literal = operand.node;
    return code::literal;
  }

  u32 read_register(const Slot& slot, const Node& node, Registers registers) {
    if (registers.words != 0 && registers.words != slot.type.words && slot.takes != takes::off) {
      refuse(node.text, "expected {} {}, not {}", slot.type.words,
             slot.type.words == 1 ? "register" : "registers", registers.words);
    }
    const u32 end = registers.code + registers.words;
    if (registers.code < code::sgprs) made_.sgprs = std::max(made_.sgprs, end);
    if (registers.code >= code::vgpr && registers.code < code::agpr) {
      made_.vgprs = std::max(made_.vgprs, end - code::vgpr);
    }
    return registers.code;
  }

  /// The number that a scalar access has in place of a register.
  u32 read_offset(const Node& node) {
    constexpr s64 most = (1 << 20) - 1;
    if (index_in(given_, "offset")) refuse(node.text, "offset is given twice");
    const s64 offset = symbols_.number(node, -most - 1, most);
    instruction()[Field::offset] = offset & instruction().room(Field::offset);
    return code::off;
  }

  /// Moves neg, abs and sext from the operand to the instruction.
  void set_source_modifiers(const Slot& slot, const Node& node, Unwrapped& operand) {
    const bool mix = row_.has(quirk::mix);
    const auto set = [&](bool& wanted, Field field, std::string_view name) {
      if (!std::exchange(wanted, false)) return;
      const u32 bit = slot.modifier_bit < 0 ? 0 : 1 << slot.modifier_bit;
      const bool packed = row_.encoding == Encoding::vop3p && !mix;
      if ((instruction().room(field) & bit) == 0 || packed ||
          is_float(slot.type.element) == (field == Field::sext)) {
        refuse(node.text, "this operand cannot have {}", name);
      }
      instruction()[field] |= bit;
    };
    set(operand.neg, Field::neg, "neg");
    set(operand.abs, mix ? Field::neg_hi : Field::abs, "abs");
    set(operand.sext, Field::sext, "sext");
  }

  /// Some operands share the one bit that makes them AGPRs.
  void check_register_files() {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (slots_[i].acc_bit < 0 || slots_[i].get(instruction()) == codes_.at(i)) continue;
      refuse(operands_[i]->text, "this must be in AGPRs, as another operand is");
    }
  }

  const Node& statement_;
  const Opcode& row_;
  Symbols& symbols_;
  Assembled made_;
  Slots slots_;
  std::vector<const Node*> operands_;
  std::array<u32, Slots::static_capacity> codes_{};
  std::vector<std::string_view> given_;  ///< The names of its modifiers.
  bool has_literal_ = false;
};

}  // namespace

Assembled assemble_instruction(const Node& statement, Chip chip, Symbols& symbols) {
  const Mnemonic mnemonic = read_mnemonic(statement.word, chip);
  std::exception_ptr complaint;
  unsigned furthest = 0;
  for (const Form form : mnemonic.forms) {
    Match match(statement, *mnemonic.row, form, symbols);
    try {
      return match.run();
    } catch (const Refusal&) {
      // Of two that get as far, e64 takes the most kinds of operand.
      if (complaint && match.progress + (form == Form::e64 ? 1 : 0) <= furthest) continue;
      complaint = std::current_exception();
      furthest = match.progress;
    }
  }
  std::rethrow_exception(complaint);
}

}  // namespace lanewise::parser::amdgpu::text
