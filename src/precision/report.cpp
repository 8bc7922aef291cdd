#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "executive/interpreter/float_state.h"
#include "executive/precision/log.h"
#include "src/precision/request.h"
#include "src/precision/summary.h"

namespace lanewise {

PrecisionReport::PrecisionReport() : log_(std::make_shared<executive::PrecisionLog>()) {}

PrecisionData PrecisionReport::data() const { return log_->data(); }

std::string PrecisionReport::table() const {
  const executive::DefaultFloatState float_state;
  return precision::write_table(data());
}

std::string PrecisionReport::html() const {
  const executive::DefaultFloatState float_state;
  return precision::write_page(data());
}

namespace precision {
namespace {

struct ReportAtExit {
  std::string page;
  std::shared_ptr<PrecisionReport> report = std::make_shared<PrecisionReport>();
  pid_t owner = getpid();

  /// A forked child, or a process that launched nothing, leaves the page to the one that did.
  ~ReportAtExit() {
    try {
      if (getpid() != owner || report->data().launches == 0) return;
      fmt::print(stderr, "{}", report->table());
      if (!page.empty() && !(std::ofstream(page, std::ios::binary) << report->html() << std::flush))
        fmt::print(stderr, "lanewise: cannot write {}\n", page);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "lanewise: the precision report failed: %s\n", error.what());
    }
  }
};

}  // namespace

std::string parse_request(std::string_view request) {
  std::string_view file = request;
  if (take_word(file, '=') != "precision" || request.ends_with('=')) {
    fail(ErrorKind::invalid_value, "unknown report '{}'; ask for precision or precision=FILE.html",
         request);
  }
  return std::string(file);
}

std::shared_ptr<PrecisionReport> report_at_exit(std::string_view request) {
  const std::string page = parse_request(request);
  static const ReportAtExit only{page.empty() ? "" : std::filesystem::absolute(page).string()};
  return only.report;
}

}  // namespace precision
}  // namespace lanewise
