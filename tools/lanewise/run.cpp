// `lanewise run`. Everything that can be checked is checked before any kernel starts.
#include <algorithm>
#include <set>

#include "execution.h"
#include "src/kernel_names.h"

namespace lanewise::command {
namespace {

using Executions = std::deque<Execution>;

/// With several devices, an error says which one it is about.
template <class Work>
void on_device(const RunOptions& options, const std::string& label, Work work) {
  options.devices.size() > 1 ? at_place("on " + label, work) : work();
}

void check_files(const Executions& executions) {
  std::set<std::filesystem::path> files;
  for (const Execution& execution : executions) {
    for (const std::filesystem::path& file : execution.files()) {
      if (files.insert(file).second) continue;
      fail(ErrorKind::invalid_value, "another buffer or report is saved to {}{}", file.string(),
           executions.size() > 1 ? "; give each device its own, as in sm_90@c=c.npy" : "");
    }
  }
}

/// What led to a fault is worth reporting too.
void launch(Execution& execution) {
  try {
    execution.launch();
  } catch (const Error&) {
    execution.report();
    throw;
  }
}

void show_changes(const Execution& execution, const RunOptions& options) {
  for (const NamedBuffer& buffer : execution.buffers()) {
    if (buffer.changed)
      print(buffer.name, buffer.array, {.hexadecimal = options.hexadecimal, .abridged = true});
  }
}

/// Compares the buffers that both devices have and that either changed. Returns true if all agree.
bool compare(const Execution& other, const Execution& first, const Tolerance& tolerance) {
  bool agree = true, compared = false;
  for (const NamedBuffer& theirs : first.buffers()) {
    const auto ours = std::ranges::find(other.buffers(), theirs.name, &NamedBuffer::name);
    if (ours == other.buffers().end() || (!ours->changed && !theirs.changed)) continue;
    const auto differences =
        ours->array.size() == theirs.array.size()
            ? find_differences(ours->array, theirs.array, tolerance, {other.label(), first.label()})
            : fmt::format("one is {}, the other {}", ours->array.describe(),
                          theirs.array.describe());
    fmt::print(
        "{}, {} against {}: {}\n", theirs.name, other.label(), first.label(),
        differences.value_or(fmt::format("{} alike", counted(theirs.array.size(), "value"))));
    agree = agree && !differences;
    compared = true;
  }
  const auto changed_any = [](const Execution& execution) {
    return std::ranges::any_of(execution.buffers(), &NamedBuffer::changed);
  };
  if (compared) return agree;
  if (changed_any(first) || changed_any(other)) {
    fail(ErrorKind::invalid_value, "{} and {} changed no buffer of the same name; name them alike",
         first.label(), other.label());
  }
  fmt::print("{} against {}: neither changed a buffer\n", other.label(), first.label());
  return true;
}

}  // namespace

Exit run(const RunOptions& options) {
  Executions executions;
  for (const DeviceOptions& device : split_by_device(options))
    on_device(options, device.label, [&] { executions.emplace_back(device); });
  check_files(executions);
  const bool several = executions.size() > 1;

  bool matched = true;
  for (Execution& execution : executions) {
    on_device(options, execution.label(), [&] { launch(execution); });
    if (several || execution.outputs().empty()) fmt::print("{}\n", execution.describe());
    if (!several && execution.outputs().empty()) show_changes(execution, options);
    matched &= execution.outputs().show();
    execution.report();
  }
  for (std::size_t i = 1; i < executions.size(); ++i)
    matched &= compare(executions[i], executions[0], options.tolerance);
  flush_output();

  if (!matched) {
    if (!options.saves.empty())
      fmt::print(stderr, "lanewise: the run failed, so nothing was saved\n");
    return Exit::mismatch;
  }
  for (Execution& execution : executions) execution.outputs().stage();
  for (Execution& execution : executions) execution.outputs().commit();
  return Exit::success;
}

}  // namespace lanewise::command
