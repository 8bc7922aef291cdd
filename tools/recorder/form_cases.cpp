// Derives kernels from rows of the PTX tables. Each thread runs every instruction of a kernel on
// its own inputs, and stores 64 bits for each.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "case.h"
#include "inputs.h"
#include "parser/ptx/data_type.h"
#include "parser/ptx/form.h"

namespace lanewise::recorder {
namespace {

using namespace parser::ptx;

constexpr u32 blocks = 12, threads = 256, slot_bytes = 8, row_bytes = blocks * threads * slot_bytes;
/// A compiler's time grows faster than a kernel's length.
constexpr std::size_t instructions_per_kernel = 96;
constexpr Target recorded_target{90, 'a'};

struct Instruction {
  std::string name;
  std::vector<const DataType*> types;  ///< Of each operand; null for an immediate.
  bool second_result = false;
  std::vector<std::string> decorations;  ///< For each operand, a format around its register.
};

bool has(std::string_view name, std::string_view modifier) {
  while (!name.empty()) {
    if (take_word(name, '.') == modifier) return true;
  }
  return false;
}

const DataType* operand_type(std::string_view word, std::string_view name) {
  word = word.substr(0, word.find_first_of("+|"));
  if (word.size() != 1 || word == "*") return find_data_type(word);
  std::vector<const DataType*> named;
  while (!name.empty()) {
    if (const DataType* type = find_data_type(take_word(name, '.'))) named.push_back(type);
  }
  return word == "W" ? &widened(*named.at(0)) : named.at(word[0] - 'T');
}

Instruction plain_instruction(const ParsedForm& form, const std::string& name) {
  Instruction instruction{name, {}, form.operands[0].find('|') != std::string_view::npos};
  const bool takes_optional =
      std::ranges::any_of(std::array{"and", "or", "xor", "add", "min", "max"},
                          [&](auto word) { return has(name, word); });
  for (std::size_t i = 0; i < (takes_optional ? form.operands.size() : form.required_operands); ++i)
    instruction.types.push_back(operand_type(form.operands[i], name));
  instruction.decorations.assign(form.operands.size(), "{}");
  return instruction;
}

/// The same video instruction on random parts of its registers.
Instruction with_selectors(Instruction instruction, std::string_view opcode, Random& random) {
  std::vector<std::string>& decorations = instruction.decorations;
  if (opcode.ends_with('2') || opcode.ends_with('4')) {
    const unsigned parts = opcode.back() - '0', mask = 1 + random.below(low_bits(parts));
    for (unsigned i = 0; i < 3; ++i) decorations[i] += parts == 2 ? ".h" : ".b";
    for (unsigned part = parts; part-- != 0;) {
      if ((mask >> part & 1) != 0) decorations[0] += std::to_string(part);
      for (const unsigned i : {1, 2}) decorations[i] += std::to_string(random.below(2 * parts));
    }
    return instruction;
  }
  static constexpr const char* fields[] = {".b0", ".b1", ".b2", ".b3", ".h0", ".h1", "", "", ""};
  for (const unsigned i : {1, 2}) decorations[i] += fields[random.below(std::size(fields))];
  if (opcode == "vmad" && !has(instruction.name, "po")) {
    decorations[1 + random.below(3)].insert(0, "-");
  } else if (instruction.types.size() == 3 && random.below(4) != 0) {
    decorations[0] += fields[random.below(6)];
    instruction.types.push_back(instruction.types[0]);
  }
  return instruction;
}

std::vector<Instruction> instructions_of(const ParsedForm& form) {
  std::vector<Instruction> instructions;
  for (const auto& [name, since] : spellings(form)) {
    if (!since.has_target(recorded_target)) continue;
    const Instruction plain = plain_instruction(form, name);
    instructions.push_back(plain);
    Random random(hash(name));
    for (unsigned i = 0; form.opcode.starts_with('v') && i < 3; ++i)
      instructions.push_back(with_selectors(plain, form.opcode, random));
  }
  return instructions;
}

std::string register_for(const DataType& type, std::size_t place) {
  if (type.kind == DataType::Kind::predicate) return fmt::format("%p{}", place);
  return fmt::format("%b{}_{}", std::max(type.bits, 16U), place);
}

class KernelWriter {
 public:
  void add(const Instruction& instruction) {
    const std::string_view name = instruction.name, opcode = name.substr(0, name.find('.'));
    std::vector<std::string> operands;
    for (std::size_t place = 0; place < instruction.types.size(); ++place) {
      const DataType* type = instruction.types[place];
      if (type != nullptr && place != 0) load(*type, place);
      operands.push_back(fmt::format(
          fmt::runtime(instruction.decorations[place]),
          type != nullptr ? register_for(*type, place) : std::to_string(hash(name) & 0xff)));
    }
    if (instruction.types[0]->type == ir::Type::f64) keep_one_nan(instruction);
    if (instruction.second_result) operands[0] += "|%second";
    if (opcode == "fns") write("and.b32 %b32_2, %b32_2, 31");  // Undefined beyond that.
    if (opcode == "addc" || opcode == "subc" || opcode == "madc") {
      load(data_type("pred"), 5);
      write("add.cc.u32 %word, %word, -1");
    }
    case_.results.push_back(fmt::format("{} {}", name, fmt::join(operands, ", ")));
    write("{}", case_.results.back());
    store(instruction);
  }

  Case finish() && {
    case_.module = fmt::format(R"(.version 8.7
.target sm_90a
.address_size 64
.visible .entry forms(.param .u64 out, .param .u64 in) {{
  .reg .pred %p<6>, %second;
  .reg .b16 %b16_<6>;
  .reg .b32 %b32_<6>, %word, %thread;
  .reg .b64 %b64_<6>, %out, %in, %flag;
  mov.u32 %word, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %word, {0}, %thread;
  ld.param.u64 %out, [out];
  ld.param.u64 %in, [in];
  mad.wide.u32 %out, %thread, {1}, %out;
  mad.wide.u32 %in, %thread, {1}, %in;
{2}  ret;
}}
)",
                               threads, slot_bytes, body_);
    case_.arguments[0].bytes.resize(case_.results.size() * row_bytes);
    return std::move(case_);
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    body_ += "  " + fmt::format(format, std::forward<Args>(args)...) + ";\n";
  }

  void load(const DataType& type, std::size_t place) {
    const bool is_predicate = type.kind == DataType::Kind::predicate;
    std::string& inputs = case_.arguments[1].bytes;
    const auto [entry, fresh] = offsets_.try_emplace({&type, place}, inputs.size());
    if (fresh) {
      // A source of 8 bits is in a wider register, whose other bits must not matter.
      const ir::Type kind = type.bits == 8 ? ir::Type::u16 : element(type.type);
      inputs +=
          make_input(is_predicate ? ir::Type::b1 : kind, is_predicate ? Fill::bits : Fill::mixed,
                     place - 1, blocks * threads, slot_bytes, type.count);
    }
    const std::string to = register_for(type, place);
    write("ld.global.b{} {}, [%in + {}]", is_predicate ? 32 : std::max(type.bits, 16U),
          is_predicate ? "%word" : to, entry->second);
    if (is_predicate) write("setp.ne.u32 {}, %word, 0", to);
  }

  /// Which of two f64 NaNs comes through depends on how the compiler orders the operands.
  void keep_one_nan(const Instruction& instruction) {
    const std::vector<const DataType*>& types = instruction.types;
    for (std::size_t place = 2; place < types.size() && types[place] == types[0]; ++place) {
      write("setp.nan.f64 %second, %b64_1, %b64_{}", place - 1);
      write("selp.b64 %b64_{0}, 0, %b64_{0}, %second", place);
    }
  }

  /// A second result or a carry flips the top bit.
  void store(const Instruction& instruction) {
    const DataType& type = *instruction.types[0];
    if (type.kind == DataType::Kind::predicate) {
      write("selp.u64 %b64_0, 1, 0, %p0");
    } else if (type.bits < 64) {
      write("cvt.u64.u{} %b64_0, {}", std::max(type.bits, 16U), register_for(type, 0));
    }
    const bool carries = has(instruction.name, "cc");
    if (carries) write("addc.u32 %word, 0, 0;\n  setp.ne.u32 %second, %word, 0");
    if (carries || instruction.second_result)
      write("selp.u64 %flag, 1 << 63, 0, %second;\n  xor.b64 %b64_0, %b64_0, %flag");
    write("st.global.b64 [%out + {}], %b64_0", (case_.results.size() - 1) * row_bytes);
  }

  Case case_{.kernel = "forms", .blocks = blocks, .threads = threads, .arguments = {{}, {}}};
  std::string body_;
  std::map<std::pair<const DataType*, std::size_t>, std::size_t> offsets_;
};

}  // namespace

std::vector<std::string> derivable_rows() {
  std::vector<std::string> rows;
  for (const ParsedForm& parsed : all_forms()) {
    const Form& form = *parsed.form;
    if (is_arithmetic(parsed) && form.lower != nullptr && !form.dropped &&
        form.since.has_target(recorded_target)) {
      rows.push_back(fmt::format("{}; {}", form.pattern, form.operands));
    }
  }
  return rows;
}

std::vector<Case> cases_of_row(std::string_view row) {
  const std::size_t split = row.find("; ");
  if (split == std::string_view::npos || split + 2 == row.size())
    fail(ErrorKind::invalid_value, "expected 'PATTERN; OPERANDS'");
  const Form form{row.substr(0, split), row.substr(split + 2)};
  const std::vector<Instruction> instructions = instructions_of(parse_form(form));
  std::vector<Case> cases;
  for (std::size_t first = 0; first < instructions.size(); first += instructions_per_kernel) {
    KernelWriter writer;
    const std::size_t end = std::min(first + instructions_per_kernel, instructions.size());
    for (std::size_t i = first; i < end; ++i) writer.add(instructions[i]);
    cases.push_back(std::move(writer).finish());
  }
  return cases;
}

}  // namespace lanewise::recorder
