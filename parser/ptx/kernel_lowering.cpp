#include "parser/ptx/kernel_lowering.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "ir/async.h"
#include "ir/liveness.h"
#include "ir/ops/bits.inc"
#include "ir/ops/cluster.inc"
#include "ir/ops/control.inc"
#include "ir/ops/integer.inc"
#include "parser/ptx/call_graph.h"
#include "parser/ptx/function_lowering.h"

namespace lanewise::parser::ptx {
namespace {

using ir::Operand;

/// As on the hardware, the first KiB of the shared window is not the kernel's.
constexpr u32 shared_base = 1024;
constexpr u64 most_local_bytes = 512 << 10;
/// Finding where registers are live takes time that grows with the square of this.
constexpr std::size_t most_functions = 1 << 14;
/// What recursion and `alloca` may use beyond the deepest chain of distinct functions.
constexpr u64 dynamic_stack_bytes = 16 << 10;

/// Only code for one architecture alone may count on more than 48 KiB.
u64 most_static_shared_bytes(const Target& target) {
  if (target.suffix != 'a') return 48 << 10;
  return target.sm >= 120 ? 99 << 10 : 227 << 10;
}

Dim3 extent(const Expression& directive, const SourceText& source) {
  std::array<u32, 3> sizes{1, 1, 1};
  if (directive.items.empty() || directive.items.size() > sizes.size()) {
    invalid(source, directive.offset, "this needs one to three numbers");
  }
  for (std::size_t i = 0; i < directive.items.size(); ++i)
    sizes.at(i) = std::min<u64>(directive.items[i]->bits, 1 << 20);
  if (std::ranges::count(sizes, 0U) != 0)
    invalid(source, directive.offset, "a size cannot be zero");
  return {sizes[0], sizes[1], sizes[2]};
}

Callees callees_in(const std::map<u32, Routine>& routines) {
  return [&](u32 function) { return std::span<const u32>(routines.at(function).callees); };
}

/// The routine's own variables that hold a value both before and after an instruction.
std::vector<Operand> live_across(u32 at, const Routine& routine,
                                 std::span<const ir::LiveRange> ranges, const ir::Kernel& kernel) {
  std::vector<Operand> live;
  for (u32 number = routine.first_register; number < routine.end_register; ++number) {
    if (ranges[number].first < at && at < ranges[number].last &&
        kernel.registers[number].life == ir::Register::Life::variable) {
      live.push_back({kernel.registers[number].kind, number});
    }
  }
  return live;
}

}  // namespace

KernelLowering::KernelLowering(ModuleLowering& module, u32 function)
    : module(module),
      kernel{.name = std::string(module.functions[function]->name),
             .source_name = module.source.name(),
             .shared_base = shared_base,
             .ranked_shared = module.reaches_other_blocks},
      ir(kernel),
      root_(function) {
  for (Operand* each :
       {&stack_pointer, &frame_pointer, &call_site, &dynamic_shared_, &stack_size_}) {
    *each = ir.new_register(Operand::Kind::lane, ir::Register::Life::variable);
  }
  carry = ir.new_register(Operand::Kind::mask, ir::Register::Life::variable);
}

Routine& KernelLowering::routine(u32 function) {
  const auto [entry, fresh] = routines_.try_emplace(function);
  if (routines_.size() > most_functions) {
    throw Error(ErrorKind::out_of_resources,
                module.source.diagnostic(
                    module.functions[root_]->offset,
                    fmt::format("a kernel can reach at most {} functions", most_functions)));
  }
  if (fresh) {
    entry->second.entry = ir.new_label();
    entry->second.frame_size = ir.new_register(Operand::Kind::lane, ir::Register::Life::variable);
    pending_.push_back(function);
  }
  return entry->second;
}

ir::Value KernelLowering::shared_address(const Declaration& declaration) {
  if (declaration.is_extern && declaration.bytes == 0) return dynamic_shared_;
  const auto [entry, fresh] = shared_offsets_.try_emplace(declaration.variable);
  if (fresh) entry->second = shared_.add(declaration);
  if (const u64 most = most_static_shared_bytes(module.target); shared_.bytes > most) {
    invalid(module.source, declaration.variable->offset,
            "kernel '{}' has over {} KiB of .shared variables", kernel.name, most >> 10);
  }
  return ir::constant(shared_base + entry->second);
}

ir::Value KernelLowering::ranked(const ir::Value& address) {
  if (!kernel.ranked_shared) return address;
  const ir::Value rank = ir.temporary();
  ir.emit(ir::op::cluster_state, {rank}).with(ir::ClusterState::rank);
  return ir.compute(ir::op::mad, ir::Type::u32, {rank, 1 << ir::shared_rank_shift, address});
}

void KernelLowering::check_stack() {
  const std::optional<ir::Guard> outer = ir.guard();
  ir.set_guard(std::nullopt);
  ir.set_guard(
      ir::Guard{ir.compare(ir::Relation::greater, ir::Type::u32, stack_pointer, stack_size_)});
  ir.emit(ir::op::trap).with(ir::Trap::stack_overflow);
  ir.set_guard(outer);
}

bool KernelLowering::read_cluster_directive(const Expression& directive) {
  const auto has = [&](std::string_view other) {
    return std::ranges::count(module.functions[root_]->directives, other, &Expression::text) != 0;
  };
  unsigned version = 78;
  if (directive.text == ".reqnctapercluster") {
    kernel.required_cluster = extent(directive, module.source);
  } else if (directive.text == ".explicitcluster") {
    kernel.needs_cluster = true;
  } else if (directive.text == ".maxclusterrank") {
    if (has(".reqnctapercluster"))
      invalid(module.source, directive.offset, "this cannot go with .reqnctapercluster");
    kernel.max_cluster_blocks =
        std::min(kernel.max_cluster_blocks, extent(directive, module.source).x);
  } else if (directive.text == ".blocksareclusters") {
    if (!has(".reqnctapercluster") || !has(".reqntid"))
      invalid(module.source, directive.offset, "this needs .reqnctapercluster and .reqntid");
    kernel.grid_counts_clusters = true;
    version = 90;
  } else {
    return false;
  }
  if (module.target.sm < 90 || module.version < version) {
    invalid(module.source, directive.offset, "this needs .target sm_90 and .version {}.{} or later",
            version / 10, version % 10);
  }
  return true;
}

void KernelLowering::read_directives() {
  static const std::set<std::string_view> hints{".maxnreg",      ".minnctapersm",
                                                ".maxnctapersm", ".noreturn",
                                                ".abi_preserve", ".abi_preserve_control"};
  for (const Expression* directive : module.functions[root_]->directives) {
    if (directive->text == ".maxntid") {
      kernel.max_threads =
          std::min<u64>(kernel.max_threads, extent(*directive, module.source).volume());
    } else if (directive->text == ".reqntid") {
      kernel.required_block = extent(*directive, module.source);
    } else if (!read_cluster_directive(*directive) && !hints.contains(directive->text)) {
      invalid(module.source, directive->offset, "unknown directive '{}'", directive->text);
    }
  }
}

void KernelLowering::save_registers_in_recursion() {
  for (const u32 function : recursive_functions(callees_in(routines_), root_)) {
    Routine& routine = routines_[function];
    use_dynamic_stack();
    const std::vector<ir::LiveRange> ranges = live_ranges(routine.code, kernel.registers);
    const u64 save_area = align_up(routine.frame.bytes, sizeof(u32));
    std::vector<Operand> saved;
    const auto slot = [&](std::size_t i) {
      routine.frame.bytes = std::max(routine.frame.bytes, save_area + (i + 1) * sizeof(u32));
      return ir::Address{ir::Space::local, frame_pointer,
                         static_cast<s32>(save_area + i * sizeof(u32))};
    };
    for (u32 at = 0; at < routine.code.size(); ++at) {
      const ir::Instruction& instruction = routine.code[at];
      const std::size_t start = kernel.code.size();
      if (instruction.is(ir::op::call)) {
        saved = live_across(at, routine, ranges, kernel);
        for (std::size_t i = 0; i < saved.size(); ++i) {
          const bool is_mask = saved[i].kind == Operand::Kind::mask;
          ir.store(slot(i), ir::Type::u32,
                   is_mask ? ir.compute(ir::op::select, ir::Type::u32, {saved[i], 1, 0}) : saved[i],
                   sizeof(u32));
        }
      }
      kernel.code.push_back(instruction);
      if (instruction.is(ir::op::label)) {  // The one after a call is its return site.
        for (std::size_t i = 0; i < saved.size(); ++i) {
          const ir::Value word = ir.temporary();
          ir.load(word, ir::Type::u32, slot(i), sizeof(u32));
          ir.assign(saved[i], saved[i].kind == Operand::Kind::mask
                                  ? ir.compare(ir::Relation::not_equal, ir::Type::u32, word, 0)
                                  : word);
        }
        saved.clear();
      }
      for (std::size_t i = start; i < kernel.code.size(); ++i)
        kernel.code[i].origin = instruction.origin;
    }
    routine.code = std::exchange(kernel.code, {});
  }
}

/// A loop may wait for another thread through a function that it calls, as unoptimised locks do.
void KernelLowering::mark_polling_calls(std::span<const u32> callees_first) {
  std::set<u32> polling;  // The labels of the functions' entries.
  const auto leads_to_poll = [&](Operand input) {
    return input.kind == Operand::Kind::label && polling.contains(input.value);
  };
  for (const u32 function : callees_first) {
    Routine& routine = routines_[function];
    for (ir::Instruction& instruction : std::exchange(routine.code, {})) {
      const bool calls =
          instruction.is(ir::op::call) && std::ranges::any_of(instruction.inputs, leads_to_poll);
      if (calls) routine.code.push_back({.op = &ir::op::poll, .origin = instruction.origin});
      if (calls || instruction.op->has(ir::trait::polls)) polling.insert(routine.entry.value);
      routine.code.push_back(std::move(instruction));
    }
  }
}

void KernelLowering::size_stack(std::span<const u32> callees_first) {
  const bool has_stack = dynamic_stack_ || routines_.size() > 1;
  std::map<u32, u64> needs;  // By function: its frame and the deepest chain of calls from it.
  u64 largest_frame = 0;
  for (const u32 function : callees_first) {
    const Routine& routine = routines_[function];
    const u64 size =
        has_stack ? align_up(routine.frame.bytes, module.frame_alignment) : routine.frame.bytes;
    ir.assign(routine.frame_size, size);
    largest_frame = std::max(largest_frame, function == root_ ? 0 : size);
    u64 deepest = 0;
    for (const u32 callee : routine.callees) deepest = std::max(deepest, needs[callee]);
    needs[function] = size + deepest;
  }
  if (needs[root_] > most_local_bytes) {
    invalid(module.source, module.functions[root_]->offset,
            "a thread can have at most {} KiB of local memory", most_local_bytes >> 10);
  }
  const u64 stack = needs[root_] + (dynamic_stack_ ? dynamic_stack_bytes : 0);
  ir.assign(stack_size_, stack);
  // A caller writes the arguments before the callee can find that its frame does not fit.
  kernel.local_bytes = stack + (dynamic_stack_ ? largest_frame : 0);
}

void KernelLowering::link() {
  // Callees come first, so lanes that are still in a call run before those that have returned.
  const std::vector<u32> order = callees_first(callees_in(routines_), root_);
  if (!routines_[root_].callees.empty()) mark_polling_calls(order);
  size_stack(order);
  kernel.shared_bytes = shared_.bytes;
  const auto reads_dynamic = [&](const auto& entry) {
    return std::ranges::any_of(entry.second.code, [&](const ir::Instruction& instruction) {
      return std::ranges::count(instruction.inputs, dynamic_shared_) != 0;
    });
  };
  if (std::ranges::any_of(routines_, reads_dynamic))
    kernel.shared_bytes = align_up(shared_.bytes, module.dynamic_shared_alignment);
  ir.assign(dynamic_shared_, shared_base + kernel.shared_bytes);
  kernel.shared_bytes += shared_base - kernel.shared_base;  // The reserved part, if it is in use.
  ir.assign(stack_pointer, routines_[root_].frame_size);
  ir.assign(frame_pointer, 0);
  ir.emit(ir::op::jump, {}, {routines_[root_].entry});
  // The first routine's array becomes the kernel's, so that it is not copied.
  std::vector<ir::Instruction>& first = routines_[order[0]].code;
  first.insert(first.begin(), kernel.code.begin(), kernel.code.end());
  for (const u32 function : order) {
    Routine& routine = routines_[function];
    for (ir::Instruction& instruction : routine.code) {
      if (instruction.is(ir::op::jump_table) && instruction.inputs[0] == routine.return_to) {
        std::ranges::copy(routine.return_sites, std::back_inserter(instruction.inputs));
      }
    }
    if (function == order[0]) {
      kernel.code = std::move(routine.code);
    } else {
      std::ranges::move(routine.code, std::back_inserter(kernel.code));
    }
  }
}

ir::Kernel KernelLowering::run() && {
  kernel.source_files = module.files;
  read_directives();
  routine(root_);
  while (!pending_.empty()) {
    const u32 function = pending_.back();
    pending_.pop_back();
    module.lowered[function] = true;
    FunctionLowering(*this, function).run();
  }
  ir.set_origin(
      {fmt::format(".entry {}", kernel.name), module.source.line(module.functions[root_]->offset)});
  save_registers_in_recursion();
  link();
  return std::move(kernel);
}

}  // namespace lanewise::parser::ptx
