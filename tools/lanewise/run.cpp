// `lanewise run`. Everything that can be checked is checked before the kernel starts.
#include <algorithm>
#include <limits>

#include "arguments.h"
#include "commands.h"
#include "npy.h"
#include "output_file.h"
#include "src/kernel_names.h"

namespace lanewise::command {
namespace {

Dim3 parse_dim3(std::string_view option, std::string_view text) {
  Shape sizes = at_place(option, [&] { return parse_extents(text); });
  if (sizes.empty() || sizes.size() > 3 ||
      std::ranges::max(sizes) > std::numeric_limits<u32>::max()) {
    fail(ErrorKind::invalid_value, "{}: '{}' must be one to three 32-bit sizes", option, text);
  }
  sizes.resize(3, 1);
  return {static_cast<u32>(sizes[0]), static_cast<u32>(sizes[1]), static_cast<u32>(sizes[2])};
}

LaunchShape launch_shape(const RunOptions& options, const KernelInfo& kernel) {
  return {.grid = parse_dim3("--grid", options.grid),
          .block = options.block.empty() ? kernel.required_block.value_or(Dim3{})
                                         : parse_dim3("--block", options.block),
          .shared_bytes = options.shared_bytes,
          .cluster = options.cluster.empty()
                         ? std::nullopt
                         : std::optional(parse_dim3("--cluster", options.cluster)),
          .cooperative = options.cooperative};
}

Device make_device(const RunOptions& options, const Image& image) {
  Settings settings = Settings::from_environment(image.default_device());
  if (!options.device.empty()) settings.device = options.device;
  return Device(settings);
}

/// What is to be done with the buffers once the kernel has run.
class Outputs {
 public:
  Outputs(const RunOptions& options, const Arguments& arguments) : options_(options) {
    for (const std::string& name : options.prints)
      prints_.push_back(at_place("--print", [&] { return &arguments.buffer(name); }));
    for (const std::string& text : options.expectations)
      at_place("--expect " + text, [&] { add_expectation(arguments, text); });
    for (const std::string& text : options.saves)
      at_place("--save " + text, [&] { add_save(arguments, text); });
  }

  [[nodiscard]] bool empty() const {
    return prints_.empty() && expectations_.empty() && saves_.empty();
  }

  Exit finish() {
    for (const NamedBuffer* buffer : prints_)
      print(buffer->name, buffer->array, {.hexadecimal = options_.hexadecimal});
    const bool matched = check_expectations();
    flush_output();
    if (!matched) {
      if (!saves_.empty()) fmt::print(stderr, "lanewise: the run failed, so nothing was saved\n");
      return Exit::mismatch;
    }
    for (auto& [buffer, as_npy, file] : saves_)
      file.stage(as_npy ? write_npy(buffer.array) : buffer.array.bytes());
    for (Save& save : saves_) save.file.commit();
    return Exit::success;
  }

 private:
  struct Expectation {
    const NamedBuffer& buffer;
    Array values;
  };
  struct Save {
    Save(const NamedBuffer& buffer, const std::filesystem::path& path)
        : buffer(buffer), as_npy(path.extension() == ".npy"), file(path) {}

    const NamedBuffer& buffer;
    bool as_npy;
    OutputFile file;
  };

  void add_expectation(const Arguments& arguments, std::string_view text) {
    const Source source = parse_source(text);
    if (source.name.empty())
      fail(ErrorKind::invalid_value, "expected BUFFER=VALUES, as in out=expected.npy");
    const NamedBuffer& buffer = arguments.buffer(source.name);
    expectations_.push_back({buffer, make_array(source, options_.seed, &buffer.array)});
    check_comparable(buffer.array, expectations_.back().values);
  }

  void add_save(const Arguments& arguments, std::string_view text) {
    const std::string_view name = take_word(text, '=');
    if (text.empty()) fail(ErrorKind::invalid_value, "expected BUFFER=FILE, as in out=result.npy");
    const std::filesystem::path& target =
        saves_.emplace_back(arguments.buffer(name), text).file.target();
    if (std::ranges::count(saves_, target, [](const Save& save) { return save.file.target(); }) > 1)
      fail(ErrorKind::invalid_value, "another buffer is saved to this file");
  }

  [[nodiscard]] bool check_expectations() const {
    bool matched = true;
    for (const auto& [buffer, values] : expectations_) {
      const auto differences = find_differences(buffer.array, values, options_.tolerance);
      matched = matched && !differences;
      fmt::print(
          "{}: {}\n", buffer.name,
          differences.value_or(fmt::format("{} as expected", counted(values.size(), "value"))));
    }
    return matched;
  }

  const RunOptions& options_;
  std::vector<const NamedBuffer*> prints_;
  std::vector<Expectation> expectations_;
  std::deque<Save> saves_;
};

}  // namespace

Exit run(const RunOptions& options) {
  const Image file = Image::from_file(options.file);
  const Device device = make_device(options, file);
  const Image image = file.for_device(device.info().name);
  const KernelInfo& info = choose_kernel(image, options.kernel);
  const LaunchShape shape = launch_shape(options, info);
  const Module module = device.load(image);
  const Kernel kernel = module.kernel(info.name);

  Arguments arguments(device, options.seed);
  const std::vector<Argument> values = arguments.bind(info, options.arguments);
  for (const std::string& text : options.variables)
    at_place("--variable " + text, [&] { arguments.add_variable(module, text); });
  Outputs outputs(options, arguments);

  kernel.launch(shape, values);
  if (outputs.empty()) {
    fmt::print("ran {} on {}: {} of {}\n", info.name, device.info().name,
               counted(shape.grid.volume(), "block"), counted(shape.block.volume(), "thread"));
  }
  for (NamedBuffer& buffer : arguments.buffers()) {
    if (buffer.refresh() && outputs.empty())
      print(buffer.name, buffer.array, {.hexadecimal = options.hexadecimal, .abridged = true});
  }
  return outputs.finish();
}

}  // namespace lanewise::command
