#include "src/settings.h"

#include <charconv>
#include <cstdlib>
#include <limits>

#include "executive/checks/checks.h"
#include "ir/base.h"
#include "lanewise/lanewise.h"
#include "src/precision/request.h"

namespace lanewise {
namespace {

constexpr u64 most_threads = 4096, most_devices = 64, most_heap_bytes = u64{1} << 36;

/// An empty variable counts as not set.
std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

u64 number(const char* name, u64 otherwise, u64 most) {
  const std::string_view text = variable(name);
  if (text.empty()) return otherwise;
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value == 0 || value > most) {
    fail(ErrorKind::invalid_value, "{} is '{}', but must be a whole number from 1 to {}", name,
         text, most);
  }
  return value;
}

}  // namespace

unsigned device_count_from_environment() {
  return number("LANEWISE_DEVICE_COUNT", 1, most_devices);
}

Settings Settings::from_environment(std::string_view device) {
  Settings settings;
  settings.device = variable("LANEWISE_DEVICE").empty() ? device : variable("LANEWISE_DEVICE");
  settings.threads = number("LANEWISE_THREADS", 0, most_threads);
  settings.vector_level = variable("LANEWISE_VECTOR");
  settings.step_limit =
      number("LANEWISE_STEP_LIMIT", settings.step_limit, std::numeric_limits<u64>::max());
  settings.heap_bytes = number("LANEWISE_HEAP_BYTES", settings.heap_bytes, most_heap_bytes);
  if (!variable("LANEWISE_JIT").empty()) settings.jit = variable("LANEWISE_JIT");
  settings.checks = variable("LANEWISE_CHECK");
  executive::checks::Selection::parse(settings.checks, "LANEWISE_CHECK");
  settings.findings_file = variable("LANEWISE_FINDINGS");
  if (const std::string_view request = variable("LANEWISE_REPORT"); !request.empty())
    settings.precision = precision::report_at_exit(request);
  settings.trace = variable("LANEWISE_TRACE");
  return settings;
}

}  // namespace lanewise
