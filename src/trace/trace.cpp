#include "src/trace/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "executive/interpreter/cluster.h"
#include "ir/ops/control.inc"
#include "src/trace/notes.h"

namespace lanewise::trace {
namespace {

using executive::Frame;
using executive::SetBits;
using ir::Instruction;
using ir::Operand;

/// An op's part in its source instruction.
struct Part {
  bool is_last = false;
  bool for_whole_wave = false;  ///< Whichever lanes are active, as AMD's scalar instructions are.
};

bool touches_lanes(const Instruction& instruction) {
  const auto has_lanes = [](Operand operand) {
    return operand.kind == Operand::Kind::lane || operand.kind == Operand::Kind::mask;
  };
  return !instruction.is_scalar() && (std::ranges::any_of(instruction.results, has_lanes) ||
                                      std::ranges::any_of(instruction.inputs, has_lanes));
}

/// Loads and moves have no type in the IR, but PTX ends their names with one.
std::optional<ir::Type> named_float(std::string_view text) {
  if (text.starts_with('@')) take_word(text);
  const std::string_view name = take_word(text);
  const auto moves = [&](std::string_view start) { return name.starts_with(start); };
  const std::optional<ir::Type> type = ir::find_type(name.substr(name.rfind('.') + 1));
  const bool only_moves = moves("ld") || moves("mov") || moves("selp") || moves("atom");
  return type && is_float(*type) && only_moves ? type : std::nullopt;
}

class Tracer final : public executive::Watcher {
 public:
  Tracer(const Choice& choice, std::span<const Part> parts, const executive::Cluster& cluster,
         std::FILE* file)
      : choice_(choice), parts_(parts), cluster_(cluster), file_(file) {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  /// After a fault, this shows the instruction that made it.
  ~Tracer() override { print_all(); }

  void start(u64 /*rank*/) override {
    print_all();
    lanes_.clear();
    for (const auto& block : cluster_.blocks) {
      for (const auto& [id, first, last] : choice_) {
        const u32 end =
            id == block->id ? std::min<u64>(last + 1, cluster_.launch.block.volume()) : 0;
        for (u32 thread = first, width = block->waves[0].lanes; thread < end; ++thread)
          lanes_[&block->waves[thread / width]] |= u64{1} << thread % width;
      }
    }
  }

  void before(const Frame& frame) override {
    const u32 index = frame.step->instruction;
    const Instruction& source = frame.source();
    for (const unsigned lane : traced(frame)) {
      Line& line = lines_[{frame.wave.block.rank, frame.wave.index * frame.wave.lanes + lane}];
      if (line.text.empty() || line.origin != source.origin || index < line.index) {
        print(line);
        line.text = heading(frame, lane);
        line.origin = source.origin;
      }
      line.index = index;
      keep_note(line);
      line.note = note_before(frame, lane);
      if (source.is(ir::op::jump) && source.guard)
        line.note = takes(frame, lane) ? "taken" : "not taken";
      if (parts_[index].is_last && source.results.empty()) print(line);
    }
  }

  void after(const Frame& frame) override {
    const Instruction& source = frame.source();
    for (const unsigned lane : traced(frame)) {
      Line& line = lines_[{frame.wave.block.rank, frame.wave.index * frame.wave.lanes + lane}];
      line.note += note_after(frame, lane);
      keep_note(line);
      for (unsigned i = 0; i < source.results.size(); ++i) {
        if (kernel().registers[source.results[i].value].life != ir::Register::Life::temporary)
          line.results.push_back(lane_value(frame, frame.result(i), lane));
      }
      if (parts_[frame.step->instruction].is_last) print(line);
    }
  }

 private:
  /// The source instruction that a thread is in.
  struct Line {
    u32 origin = 0, index = 0;
    std::string text;  ///< Empty between instructions.
    std::vector<u32> results;
    std::string notes, note;
  };

  [[nodiscard]] const ir::Kernel& kernel() const { return cluster_.launch.program.kernel; }

  [[nodiscard]] SetBits traced(const Frame& frame) const {
    const auto found = lanes_.find(&frame.wave);
    if (found == lanes_.end()) return {0};
    return {found->second &
            (parts_[frame.step->instruction].for_whole_wave ? ~u64{0} : frame.active)};
  }

  [[nodiscard]] std::string heading(const Frame& frame, unsigned lane) const {
    const Dim3 id = frame.wave.block.id;
    std::string block = std::to_string(id.x);
    if (id.y != 0 || id.z != 0) block += fmt::format(",{}", id.y);
    if (id.z != 0) block += fmt::format(",{}", id.z);
    return fmt::format("{}:{}  {}", block, frame.wave.index * frame.wave.lanes + lane,
                       kernel().describe_origin(frame.source().origin));
  }

  /// A guarded jump's mask follows its label.
  static bool takes(const Frame& frame, unsigned lane) {
    return (frame.mask(1) >> lane & 1) != (frame.source().guard->negated ? 1 : 0);
  }

  static void keep_note(Line& line) {
    if (!line.note.empty()) line.notes += (line.notes.empty() ? "" : "; ") + line.note;
    line.note.clear();
  }

  void print(Line& line) const {
    if (line.text.empty()) return;
    if (!line.results.empty()) {
      line.text += fmt::format("  = {:#x}", fmt::join(line.results, " "));
      if (const auto type = named_float(kernel().origins[line.origin].text))
        line.text += fmt::format(" ({})", decoded(line.results, *type));
    }
    keep_note(line);
    if (!line.notes.empty()) line.text += "  | " + line.notes;
    line.text += '\n';
    std::fputs(line.text.c_str(), file_);
    line = {};
  }

  void print_all() {
    for (auto& [thread, line] : lines_) print(line);
  }

  const Choice& choice_;
  std::span<const Part> parts_;
  const executive::Cluster& cluster_;
  std::FILE* file_;
  std::map<const executive::Wave*, u64> lanes_;
  std::map<std::pair<u32, u32>, Line> lines_;  ///< By the block's rank, and the thread's.
};

class TraceObserver final : public executive::Observer {
 public:
  TraceObserver(Choice choice, std::FILE* file) : choice_(std::move(choice)), file_(file) {}

  [[nodiscard]] Fidelity fidelity() const override { return Fidelity::source; }

  std::vector<executive::Interest> plan(const ir::Kernel& kernel) override {
    const std::vector<Instruction>& code = kernel.code;
    std::vector<executive::Interest> interests(code.size());
    parts_.resize(code.size());
    for (std::size_t first = 0, end = 0; first < code.size(); first = end) {
      while (end < code.size() && code[end].origin == code[first].origin) ++end;
      // The kernel's entry has a directive or a remark in place of an instruction's text.
      if (kernel.origins[code[first].origin].text.find_first_of(".(") == 0) continue;
      const bool for_whole_wave = kernel.control == ir::Control::lockstep &&
                                  std::none_of(&code[first], &code[end - 1] + 1, touches_lanes);
      bool is_last = true;
      for (std::size_t i = end; i-- > first;) {
        // A jump inside an instruction only leads lanes around its ops.
        const bool inner_jump = code[i].is(ir::op::jump) && !is_last;
        if (code[i].is(ir::op::label) || code[i].is(ir::op::poll) || code[i].stand_in || inner_jump)
          continue;
        parts_[i] = {std::exchange(is_last, false), for_whole_wave};
        interests[i] = {.before = true, .after = !code[i].results.empty()};
      }
    }
    return interests;
  }

  [[nodiscard]] std::unique_ptr<executive::Observation> begin(
      const executive::Launch& launch) const override {
    const auto is_in_launch = [&](const Range& range) {
      return range.block.x < launch.grid.x && range.block.y < launch.grid.y &&
             range.block.z < launch.grid.z && range.first < launch.block.volume();
    };
    fmt::print(file_, "trace of {} on {}{}\n", launch.program.kernel.name, launch.device.name,
               std::ranges::any_of(choice_, is_in_launch) ? "" : ": the launch has no such thread");
    return std::make_unique<Trace>(*this);
  }

 private:
  struct Trace final : executive::Observation {
    explicit Trace(const TraceObserver& observer) : observer(observer) {}
    std::unique_ptr<executive::Watcher> watch(executive::Cluster& cluster) override {
      return std::make_unique<Tracer>(observer.choice_, observer.parts_, cluster, observer.file_);
    }

    const TraceObserver& observer;
  };

  Choice choice_;
  std::FILE* file_;
  std::vector<Part> parts_;
};

}  // namespace

std::unique_ptr<executive::Observer> observe(Choice choice, std::FILE* file) {
  return std::make_unique<TraceObserver>(std::move(choice), file);
}

}  // namespace lanewise::trace
