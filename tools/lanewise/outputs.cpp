#include "outputs.h"

#include "npy.h"
#include "src/kernel_names.h"

namespace lanewise::command {

Outputs::Outputs(const DeviceOptions& options, const Arguments& arguments) : options_(options.all) {
  for (const std::string& name : options.each(options_.prints))
    prints_.push_back(at_place("--print", [&] { return &arguments.buffer(name); }));
  for (const std::string& text : options.each(options_.expectations))
    at_place("--expect " + text, [&] { add_expectation(arguments, text); });
  for (const std::string& text : options.each(options_.saves))
    at_place("--save " + text, [&] { add_save(arguments, text); });
}

void Outputs::add_expectation(const Arguments& arguments, std::string_view text) {
  const Source source = parse_source(text);
  if (source.name.empty())
    fail(ErrorKind::invalid_value, "expected BUFFER=VALUES, as in out=expected.npy");
  const NamedBuffer& buffer = arguments.buffer(source.name);
  expectations_.push_back({buffer, make_array(source, options_.seed, &buffer.array)});
  check_comparable(buffer.array, expectations_.back().values);
}

void Outputs::add_save(const Arguments& arguments, std::string_view text) {
  const std::string_view name = take_word(text, '=');
  if (text.empty()) fail(ErrorKind::invalid_value, "expected BUFFER=FILE, as in out=result.npy");
  saves_.emplace_back(arguments.buffer(name), text);
}

std::vector<std::filesystem::path> Outputs::saved_files() const {
  std::vector<std::filesystem::path> files;
  for (const Save& save : saves_) files.push_back(save.file.target());
  return files;
}

bool Outputs::show() const {
  for (const NamedBuffer* buffer : prints_)
    print(buffer->name, buffer->array, {.hexadecimal = options_.hexadecimal});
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

void Outputs::stage() {
  for (auto& [buffer, as_npy, file] : saves_)
    file.stage(as_npy ? write_npy(buffer.array) : buffer.array.bytes());
}

void Outputs::commit() {
  for (Save& save : saves_) save.file.commit();
}

}  // namespace lanewise::command
