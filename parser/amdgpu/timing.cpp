#include "parser/amdgpu/timing.h"

#include <algorithm>

#include "parser/amdgpu/known_state.h"

namespace lanewise::parser::amdgpu {
namespace {

using ir::RegisterRun;
using Role = Slot::Role;
using Unit = Timing::Unit;

bool has(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

Unit unit_of(Encoding encoding) {
  if (encoding <= Encoding::smem) return Unit::scalar;
  if (encoding <= Encoding::vop3p) return Unit::vector;
  if (encoding <= Encoding::mai_scaled) return Unit::matrix;
  return encoding == Encoding::ds ? Unit::shared : Unit::memory;
}

Timing::Queue queue_of(Encoding encoding) {
  using enum Timing::Queue;
  if (encoding == Encoding::smem) return scalar;
  if (encoding < Encoding::ds) return none;
  if (encoding == Encoding::ds) return shared;
  return encoding == Encoding::flat ? flat : memory;
}

bool loads_into_shared(const Decoded& instruction) {
  return instruction[Field::lds] != 0 ||
         (instruction.encoding() > Encoding::flat && has(instruction.opcode->name, "_lds_"));
}

bool is_transcendental(std::string_view name) {
  static constexpr std::string_view starts[] = {"v_exp_",  "v_log_", "v_rcp_", "v_rsq_",
                                                "v_sqrt_", "v_sin_", "v_cos_"};
  return std::ranges::any_of(starts, [&](std::string_view each) { return name.starts_with(each); });
}

void add_operands(Timing& timing, const Decoded& instruction) {
  for (const Slot& slot : slots(instruction)) {
    if (slot.type.is_number()) continue;
    const u32 operand = slot.get(instruction);
    timing.reads_zero_flags |= operand == code::vccz || operand == code::execz;
    if (operand == code::off || (operand >= code::scalar_registers && operand < code::vgpr))
      continue;
    const bool is_mask = slot.type.kind == OperandType::Kind::mask;
    const RegisterRun run{static_cast<u16>(operand),
                          static_cast<u16>(is_mask ? 2 : slot.type.words)};
    if (slot.role == Role::result) {
      timing.writes.push_back(run);
      continue;
    }
    timing.reads.push_back(run);
    if (!is_mask) timing.values.push_back(run);
    if (slot.role == Role::source) timing.sources.at(slot.index) = run;
  }
  // What an instruction also reads or writes without naming it so.
  const Opcode& row = *instruction.opcode;
  const bool swaps = timing.is("v_swap") || timing.is("v_permlane");
  if (swaps) timing.values.push_back(timing.writes[0]);
  if (swaps || (row.has(quirk::atomic) && row.results.empty() && instruction[Field::sc0] != 0)) {
    RegisterRun returned = timing.sources[0];
    if (has(timing.name, "cmpswap")) returned.count /= 2;
    timing.writes.push_back(returned);
  }
  if (timing.is("v_cmpx")) timing.writes.push_back({code::exec, 2});
  if (timing.is("v_div_fmas") || timing.is("s_cbranch_vcc")) timing.reads.push_back({code::vcc, 2});
}

/// A pass is four cycles.
void add_passes(Timing& timing, const Decoded& instruction) {
  const std::string_view name = timing.name;
  if (name.ends_with("_f32")) timing.matrix = Timing::Matrix::f32;
  if (name.ends_with("_f64")) timing.matrix = Timing::Matrix::f64;
  const bool has_bytes = instruction.opcode->has(quirk::sized_by_format) &&
                         std::min(instruction[Field::cbsz], instruction[Field::blgp]) < 2;
  const bool slow = has(name, "b_") || timing.matrix != Timing::Matrix::narrow || has_bytes;
  timing.passes = has(name, "_4x4x") ? 2 : (has(name, "_32x32x") ? 8 : 4) << (slow ? 1 : 0);
}

class Machine final : public ir::Machine {
 public:
  Machine(const Encodings& code, Chip chip) : chip_(chip) {
    timings_.reserve(code.size());
    for (const auto& bytes : code) {
      timings_.push_back(bytes.empty() ? Timing()
                                       : Timing(decode({bytes.data(), bytes.size()}, chip)));
    }
  }

  [[nodiscard]] const Timing& instruction(u32 origin) const override { return timings_[origin]; }
  [[nodiscard]] ir::Hazard hazard(u32 first, u32 second) const override {
    return find_hazard(timings_[first], timings_[second], chip_);
  }
  [[nodiscard]] bool supersedes(u32 between, u32 first, u32 second) const override {
    return supersedes_hazard(timings_[between], timings_[first], timings_[second]);
  }
  [[nodiscard]] u32 reach(u32 origin) const override { return hazard_reach(timings_[origin]); }
  [[nodiscard]] std::string register_name(u32 number) const override {
    if (number >= code::vgpr)
      return fmt::format("{}{}", number < code::agpr ? 'v' : 'a', number % 256);
    if (number / 2 == code::vcc / 2) return "vcc";
    return fmt::format("s{}", number);
  }
  [[nodiscard]] bool has_lanes(u32 number) const override { return number >= code::vgpr; }

 private:
  Chip chip_;
  std::vector<Timing> timings_;
};

}  // namespace

Timing::Timing(const Decoded& instruction)
    : name(instruction.opcode->name), unit(unit_of(instruction.encoding())) {
  const u32 number = instruction[Field::simm16];
  queue = queue_of(instruction.encoding());
  add_operands(*this, instruction);
  if (is("s_nop")) wait_states = number % 16 + 1;
  if (is("s_waitcnt")) {
    memory_count = (number & 15) | (number >> 14 & 3) << 4;
    local_count = number >> 8 & 15;
  }
  if (is("s_setreg") || is("s_getreg")) {
    const HardwareField field(instruction);
    hardware_register = field.id;
    sets_vskip = is("s_setreg") && field.id == HardwareField::mode_id &&
                 (field.bits.mask() & mode::vskip.mask()) != 0;
  }
  if (unit == Unit::matrix) add_passes(*this, instruction);
  dpp = instruction.form == Form::dpp;
  transcendental = is_transcendental(name);
  constexpr u32 whole_word = 6, result_bit = 8;
  shifts_result =
      instruction.form == Form::sdwa
          ? instruction.encoding() != Encoding::vopc && instruction[Field::dst_sel] != whole_word
          : unit == Unit::vector && instruction.encoding() != Encoding::vop3p &&
                (instruction[Field::op_sel] & result_bit) != 0;
  needs_m0 = loads_into_shared(instruction) || has(name, "addtid") || is("s_movrel") ||
             is("s_sendmsg") || is("ds_gws");
  const bool is_buffer = is("buffer_") || is("tbuffer_");
  if (unit == Unit::memory && sources[0].count > 2 &&
      (!is_buffer || instruction[Field::soffset] >= code::scalar_registers)) {
    wide_data = sources[0];
  }
}

std::unique_ptr<ir::Machine> make_machine(const Encodings& code, Chip chip) {
  return std::make_unique<Machine>(code, chip);
}

ir::Ordering ordering_of(const Decoded& instruction) {
  using enum ir::Ordering::Order;
  using enum ir::Ordering::Scope;
  const Encoding encoding = instruction.encoding();
  if (encoding != Encoding::smem && encoding <= Encoding::ds) return {};
  const std::string_view name = instruction.opcode->name;
  const bool for_device = instruction[Field::sc1] != 0 || encoding == Encoding::smem;
  if (name == "buffer_wbl2" || name == "buffer_inv") {
    return {.order = name == "buffer_inv" ? acquire : release,
            .scope = for_device ? device : block,
            .fence = ir::Ordering::Fence::memory};
  }
  if (instruction.opcode->has(quirk::atomic)) return {.order = relaxed};
  if (loads_into_shared(instruction)) return {.uncached = for_device, .into_shared = true};
  if ((instruction[Field::sc0] | instruction[Field::sc1]) == 0) return {};
  return {.order = relaxed, .scope = for_device ? device : block};
}

}  // namespace lanewise::parser::amdgpu
