// `lanewise fuzz`.
#include "fuzz.h"

#include <unistd.h>

#include <charconv>
#include <chrono>

#include "arguments.h"
#include "output_file.h"
#include "parser/load.h"
#include "src/read_file.h"

namespace lanewise::command {
namespace {

constexpr std::size_t largest_report = 1 << 26;

/// On a terminal, one line that changes. In a log, a line now and then.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (terminal_ && shown_at_ != 0) std::fputs("\r\033[K", stderr);
  }

  void show(u64 done, u64 total) {
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (seconds - shown_at_ < (terminal_ ? 0.2 : std::clamp(seconds / 2, 2.0, 60.0))) return;
    shown_at_ = seconds;
    const double share = static_cast<double>(done) / total;
    fmt::print(stderr, "{}{:.0f}% done, about {:.0f} s to go{}", terminal_ ? "\r" : "", 100 * share,
               seconds / share - seconds, terminal_ ? "\033[K" : "\n");
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point start_ = Clock::now();
  double shown_at_ = 0;
};

/// Checks the JSON file before the work starts.
class Outputs {
 public:
  explicit Outputs(const FuzzOptions& options) : only_json_(options.json == "-") {
    if (!options.json.empty() && !only_json_) file_.emplace(options.json);
  }

  Exit finish(const fuzz::Report& report) {
    fmt::print("{}", only_json_ ? report.json() : report.text());
    if (file_) {
      file_->stage(report.json());
      file_->commit();
    }
    return report.mismatches() == 0 ? Exit::success : Exit::mismatch;
  }

 private:
  bool only_json_;
  std::optional<OutputFile> file_;
};

fuzz::Schedule parse_shard(std::string_view text) {
  fuzz::Schedule schedule;
  std::string_view count = text;
  const auto read = [&](std::string_view word, u32& number) {
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    if (error != std::errc{} || end != word.end())
      fail(ErrorKind::invalid_value, "--shard: expected I/N, as in 1/4, not '{}'", text);
  };
  read(take_word(count, '/'), schedule.shard);
  read(count, schedule.shard_count);
  return schedule;
}

fuzz::Call call_for(const FuzzOptions& options, std::size_t index) {
  const auto pick = [&]<class T>(const char* name, const std::vector<T>& values) {
    if (values.size() > options.files.size())
      fail(ErrorKind::invalid_value, "{} is given more often than there are files", name);
    return values.empty() ? T{} : values[std::min(index, values.size() - 1)];
  };
  return {options.files[index],
          pick("--kernel", options.kernels),
          pick("--device", options.devices),
          pick("--params", options.params),
          pick("--per-thread", options.per_thread),
          pick("--block", options.blocks),
          pick("--shared", options.shared),
          options.packed};
}

fuzz::Report run_sweep(const FuzzOptions& options) {
  fuzz::Schedule schedule = parse_shard(options.shard);
  std::vector<fuzz::Subject> subjects;
  for (std::size_t i = 0; i < options.files.size(); ++i) {
    subjects.push_back(fuzz::kernel_subject(read_file(options.files[i], parser::most_module_bytes),
                                            call_for(options, i), options.sweep));
  }
  Progress progress;
  schedule.progress = [&](u64 done, u64 total) { progress.show(done, total); };
  return fuzz::sweep(options.sweep, subjects, schedule);
}

}  // namespace

Exit fuzz_sweep(const FuzzOptions& options) {
  for (const std::string& file : options.files) {
    std::error_code missing;
    if (std::filesystem::equivalent(file, options.json, missing))
      fail(ErrorKind::invalid_value, "--json would replace the module {}", file);
  }
  Outputs outputs(options);
  return outputs.finish(run_sweep(options));
}

Exit fuzz_merge(const FuzzOptions& options) {
  Outputs outputs(options);
  std::optional<fuzz::Report> whole;
  for (const std::string& file : options.files) {
    const std::string text = read_file(file, largest_report);
    at_place(file, [&] {
      fuzz::Report report = fuzz::Report::from_json(text);
      if (whole) return whole->merge(report);
      whole = std::move(report);
    });
  }
  const Exit status = outputs.finish(*whole);
  if (status == Exit::success && !whole->complete())
    fail(ErrorKind::invalid_value, "some shards are missing, so the sweep proves nothing yet");
  return status;
}

}  // namespace lanewise::command
