// `lanewise coverage`. Its whole output is docs/coverage.md.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "commands.h"
#include "ir/device_model.h"
#include "parser/amdgpu/listing.h"
#include "parser/ptx/form.h"

namespace lanewise::command {
namespace {

namespace ptx = parser::ptx;

/// The text of the tests' hardware recordings.
constexpr std::string_view recordings =
#include "recordings.inc"
    ;

constexpr const char* introduction = R"(# Coverage

`lanewise coverage` prints this page from the instruction tables and the recordings, and
`lanewise coverage NAME` the instructions whose names start with NAME.

| Mark | Meaning |
|---|---|
| `hardware` | Exact. The tests replay results that this kind of GPU gave. |
| `manual` | Exact by the vendor's manual. PTX also follows what an H100 showed. |
| `model` | Exact by a published model of the hardware. |
| `assumed` | The manual leaves something open. PTX's approximations give an H100's bits. |
| `bound` | Within the manual's error bound; the bits may differ from a GPU's. |
| `no` | Unsupported. A kernel that has it fails to load. |
| empty | The device has no such instruction. |

Only an H100 (sm_90) has been recorded. For arithmetic, `hardware` covers every spelling of a line;
elsewhere, at least one. [matrix.md](matrix.md) says which matrix forms rest on which evidence.

In a PTX line, `{...}` may be left out and `(...)` is a choice. Cache hints and memory orders are
not shown. A line counts for a device if the device has any of its spellings.
)";

struct Line {
  std::string instruction;
  std::vector<std::string_view> marks;  ///< One for each device.
};

struct Table {
  std::string_view title;
  std::string_view remark;
  std::vector<const ir::DeviceModel*> devices;
  std::vector<Line> lines;
};

std::vector<const ir::DeviceModel*> devices_of(ir::Vendor vendor) {
  std::vector<const ir::DeviceModel*> devices;
  for (const ir::DeviceModel& device : ir::device_models()) {
    if (device.vendor == vendor) devices.push_back(&device);
  }
  return devices;
}

/// The row that takes a word such as "add.rn.f32", or null.
const ptx::ParsedForm* row_of(std::string_view name) {
  const std::string_view opcode = take_word(name, '.');
  std::vector<ptx::Modifier> modifiers;
  while (!name.empty()) modifiers.push_back({take_word(name, '.')});
  for (const ptx::ParsedForm& form : ptx::forms_of(opcode)) {
    if (match(form, modifiers) > modifiers.size()) return &form;
  }
  return nullptr;
}

std::set<const ptx::ParsedForm*> recorded_rows() {
  std::set<const ptx::ParsedForm*> rows;
  for (std::string_view rest = recordings; !rest.empty();) {
    std::string_view line = take_word(rest, '\n');
    for (line = line.substr(0, line.find("//")); !line.empty();) {
      std::string_view word = take_word(line);
      const ptx::ParsedForm* form = row_of(take_word(word, ';'));
      if (form != nullptr && !is_arithmetic(*form)) rows.insert(form);
    }
  }
  for (const ptx::ParsedForm& form : ptx::all_forms()) {
    const std::string key =
        fmt::format("// row {}; {} => ", form.form->pattern, form.form->operands);
    if (recordings.find(key) != std::string_view::npos) rows.insert(&form);
  }
  return rows;
}

std::string describe(const ptx::ParsedForm& form) {
  constexpr std::size_t most_choices = 8;
  std::string text(form.opcode);
  for (const ptx::Group& group : form.groups) {
    if (group.hint && group.optional) continue;
    std::vector<std::string> words;
    for (const ptx::Choice& choice : group.choices)
      words.push_back(fmt::format(".{}", choice.word));
    if (words.size() > most_choices) words = {words[0], words[1], "...", words.back()};
    const std::string list = fmt::to_string(fmt::join(words, " "));
    if (group.optional) {
      text += '{' + list + '}';
    } else {
      text += words.size() == 1 ? list : '(' + list + ')';
    }
  }
  return text;
}

bool device_has(const ptx::ParsedForm& form, const ir::DeviceModel& device) {
  const auto has = [&](const ptx::Since& since) { return since.has_target({device.version, 'a'}); };
  return has(form.form->since) && std::ranges::all_of(form.groups, [&](const ptx::Group& group) {
           return group.optional || std::ranges::any_of(group.choices, has, &ptx::Choice::since);
         });
}

std::string_view mark(const ptx::ParsedForm& form, const ir::DeviceModel& device, bool recorded) {
  if (!device_has(form, device)) return "";
  if (form.form->lower == nullptr) return "no";
  if (recorded && device.version == 90) return "hardware";
  if (is_approximate(form)) return "assumed";
  const bool multiplies = form.opcode == "mma" || describe(form).find(".mma") != std::string::npos;
  return multiplies ? "model" : "manual";
}

Table ptx_table() {
  Table table{"PTX", "A line is a row of the tables.", devices_of(ir::Vendor::nvidia)};
  const std::set<const ptx::ParsedForm*> recorded = recorded_rows();
  for (const ptx::ParsedForm& form : ptx::all_forms()) {
    Line& line = table.lines.emplace_back(Line{describe(form)});
    for (const ir::DeviceModel* device : table.devices)
      line.marks.push_back(mark(form, *device, recorded.contains(&form)));
  }
  return table;
}

Table amd_table() {
  Table table{"AMD",
              "A line is an opcode. A test checks that these are the opcodes that LLVM 22 has for "
              "each device.\nThose marked `no` serve trap handlers, debuggers and graphics.",
              devices_of(ir::Vendor::amd)};
  for (const parser::amdgpu::ListedInstruction& listed : parser::amdgpu::list_instructions()) {
    // A mark is the last word of a basis, such as "published model".
    const std::string_view basis = listed.basis.substr(listed.basis.rfind(' ') + 1);
    Line& line = table.lines.emplace_back(Line{std::string(listed.name)});
    for (const ir::DeviceModel* device : table.devices) {
      const bool exists = device->version == 942 ? listed.gfx942 : listed.gfx950;
      const std::string_view support = listed.implemented ? basis : "no";
      line.marks.push_back(exists ? support : "");
    }
  }
  return table;
}

void print_totals(const Table& table) {
  fmt::print("\n## {}\n\n{}\n\n", table.title, table.remark);
  for (std::size_t column = 0; column < table.devices.size(); ++column) {
    const auto count = [&](std::string_view wanted) {
      return std::ranges::count(table.lines, wanted,
                                [&](const Line& line) { return line.marks[column]; });
    };
    const auto present = std::ssize(table.lines) - count("");
    fmt::print("- {}: {} of {} lines run", table.devices[column]->name, present - count("no"),
               present);
    for (const char* name : {"hardware", "manual", "model", "assumed", "bound"}) {
      if (count(name) != 0) fmt::print("; {} {}", count(name), name);
    }
    fmt::print("\n");
  }
  fmt::print("\n");
}

void print_lines(const Table& table) {
  std::vector<std::string_view> names;
  for (const ir::DeviceModel* device : table.devices) names.push_back(device->name);
  fmt::print("| {:8} | Instruction |\n", fmt::join(names, " | "));
  fmt::print("|{:-<10}|---|\n", fmt::join(std::vector<std::string_view>(names.size()), "|"));
  for (const Line& line : table.lines)
    fmt::print("| {:8} | `{}` |\n", fmt::join(line.marks, " | "), line.instruction);
}

}  // namespace

Exit coverage(const std::string& name) {
  if (name.empty()) fmt::print("{}", introduction);
  bool found = false;
  for (Table table : {ptx_table(), amd_table()}) {
    if (name.empty()) print_totals(table);
    std::erase_if(table.lines,
                  [&](const Line& line) { return !line.instruction.starts_with(name); });
    if (table.lines.empty()) continue;
    if (std::exchange(found, true) && !name.empty()) fmt::print("\n");
    print_lines(table);
  }
  if (!found)
    fail(ErrorKind::not_found, "no instruction's name starts with '{}'; give it without modifiers",
         name);
  return Exit::success;
}

}  // namespace lanewise::command
