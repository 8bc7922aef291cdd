// lanewise-record: stores digests of what a GPU computes, and replays them. See docs/ptx.md.
#include <CLI/CLI.hpp>

#include "../lanewise/output_file.h"
#include "driver.h"
#include "inputs.h"
#include "src/read_file.h"

namespace lanewise::recorder {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_digits = 6, most_file_bytes = 16 << 20;
constexpr std::string_view device_mark = "// Recorded on ", arrow = " => ";
constexpr std::string_view row_mark = "// row ", launch_mark = "// launch ";
constexpr std::string_view long_mark = "// long launch ";

struct Options {
  fs::path library, dump;
  std::vector<fs::path> files;
  std::string only;
  bool records = false, runs_long = false;
};

void write_file(const fs::path& path, std::string_view bytes) {
  command::OutputFile file(path);
  file.stage(bytes);
  file.commit();
}

class Recorder {
 public:
  explicit Recorder(const Options& options) : options_(options), driver_(options.library) {}

  void run_file(const fs::path& path) {
    std::string text = read_file(path, most_file_bytes);
    std::erase(text, '\r');
    if (options_.records && path.extension() != ".ptx") text = with_current_rows(text);
    std::string updated = fmt::format("{}{}\n", device_mark, driver_.describe_device());
    std::string_view rest = text;
    for (unsigned number = 1; !rest.empty(); ++number) {
      const std::string_view line = take_word(rest, '\n');
      if (line.starts_with(device_mark)) continue;
      place_ = fmt::format("{}:{}", path.string(), number);
      const bool is_case = line.starts_with(row_mark) || line.starts_with(launch_mark) ||
                           (options_.runs_long && line.starts_with(long_mark));
      const bool runs = is_case && line.find(options_.only) != std::string_view::npos;
      updated += (runs ? run_line(line, text) : std::string(line)) + '\n';
    }
    if (options_.records) write_file(path, updated);
  }

  /// Returns the exit status.
  [[nodiscard]] int summarise() const {
    fmt::print("{} results, {} failures\n", results_, failures_);
    return failures_ == 0 && results_ != 0 ? 0 : 1;
  }

 private:
  /// A line for each row that the tables have now, with its digests if it had any.
  static std::string with_current_rows(std::string_view text) {
    std::string lines;
    for (const std::string& row : derivable_rows()) {
      const std::string key = fmt::format("{}{}{}", row_mark, row, arrow);
      std::string_view old = text.substr(std::min(text.find(key), text.size()));
      lines += (old.empty() ? key : std::string(take_word(old, '\n'))) + '\n';
    }
    return lines;
  }

  void report(std::string_view problem) {
    fmt::print(stderr, "{}: {}\n", place_, problem);
    ++failures_;
  }

  /// Returns the line with the digests that the library gives.
  std::string run_line(std::string_view line, std::string_view module) {
    const std::string_view key = line.substr(0, line.find(arrow));
    const std::string_view recorded = line.substr(std::min(key.size() + arrow.size(), line.size()));
    const std::string_view mark = key.starts_with(long_mark) ? long_mark : launch_mark;
    std::string digests;
    try {
      const std::vector<Case> cases =
          key.starts_with(row_mark) ? cases_of_row(key.substr(row_mark.size()))
                                    : std::vector{written_case(module, key.substr(mark.size()))};
      for (const Case& each : cases) run_case(each, recorded, digests);
    } catch (const std::exception& error) {
      report(error.what());
      return std::string(line);
    }
    if (!options_.records && digests.size() < recorded.size()) report("too many digests");
    return fmt::format("{}{}{}", key, arrow, digests);
  }

  void run_case(const Case& launch, std::string_view recorded, std::string& digests) {
    const std::string output = driver_.run(launch);
    if (!options_.dump.empty()) dump(launch, output);
    const std::size_t size = output.size() / launch.results.size();
    for (std::size_t i = 0; i < launch.results.size(); ++i, ++results_) {
      const u64 sum = hash(std::string_view(output).substr(i * size, size));
      const std::string digest =
          fmt::format("{:0{}x}", sum & low_bits(4 * digest_digits), digest_digits);
      const std::string_view wanted =
          recorded.substr(std::min(digests.size(), recorded.size()), digest_digits);
      if (!options_.records && digest != wanted) {
        report(fmt::format("'{}' {}", launch.results[i],
                           wanted.empty() ? "has no recording" : "differs from its recording"));
      }
      digests += digest;
    }
  }

  void dump(const Case& launch, std::string_view output) const {
    std::string names;
    for (const std::string& name : launch.results) names += name + '\n';
    const fs::path stem =
        options_.dump / fmt::format("{}-{:08x}", launch.kernel, hash(names) >> 32);
    fs::create_directories(stem);
    write_file(stem / "module.ptx", launch.module);
    write_file(stem / "names", names);
    write_file(stem / "results", output);
    for (std::size_t i = 1; i < launch.arguments.size(); ++i)
      write_file(stem / fmt::format("argument{}", i), launch.arguments[i].bytes);
  }

  const Options& options_;
  Driver driver_;
  std::string place_;
  std::size_t results_ = 0, failures_ = 0;
};

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Replays recordings of a GPU through a CUDA driver library, or makes them.");
  app.add_option("library", options.library, "The libcuda to use")->required();
  app.add_option("files", options.files, "Recordings")->required()->check(CLI::ExistingFile);
  app.add_flag("--record", options.records, "Write the library's digests into the files");
  app.add_flag("--long", options.runs_long, "Also run the launches that are marked as long");
  app.add_option("--only", options.only, "Run only the lines that contain this text");
  app.add_option("--dump", options.dump, "A folder for each kernel's text, inputs and results");
  CLI11_PARSE(app, argc, argv);
  Recorder recorder(options);
  for (const fs::path& file : options.files) recorder.run_file(file);
  return recorder.summarise();
}

}  // namespace
}  // namespace lanewise::recorder

int main(int argc, char** argv) {
  try {
    return lanewise::recorder::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanewise-record: %s\n", error.what());  // NOLINT(modernize-use-std-print)
    return 2;
  }
}
