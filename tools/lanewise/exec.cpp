#include "exec.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "host_program.h"
#include "lanewise/lanewise.h"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment is read and set before any thread starts.
namespace lanewise::command {
namespace {

namespace fs = std::filesystem;

constexpr const char* redirector = "liblanewise-redirect.so";

std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

void set(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

/// Puts an item first in a list with colons. An empty item would stand for the current folder.
void prepend(const char* name, const std::string& item) {
  const std::string rest = variable(name);
  if (rest != item && !rest.starts_with(item + ':'))
    set(name, rest.empty() ? item : item + ':' + rest);
}

fs::path drop_in_folder() {
  const fs::path folder =
      fs::canonical("/proc/self/exe").parent_path().parent_path() / "lib/lanewise";
  if (!fs::exists(folder / redirector))
    fail(ErrorKind::not_found, "the drop-in libraries are not in {}", folder.string());
  if (folder.string().find_first_of(":;") != std::string::npos) {
    fail(ErrorKind::invalid_value, "the loader cannot search {}, since it has a ':' or ';' in it",
         folder.string());
  }
  return folder;
}

void set_environment(const ExecOptions& options) {
  if (!options.device.empty()) set("LANEWISE_DEVICE", options.device);
  set("LANEWISE_CHECK", variable("LANEWISE_CHECK", "all"));

  const fs::path folder = drop_in_folder();
  prepend("LD_LIBRARY_PATH", folder);
  prepend("LD_AUDIT", folder / redirector);
  // With an audit module, older glibc has only this much room for libraries' thread-local data.
  prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");

  // tinygrad takes these as files. To ROCm's own tools HIP_PATH is a folder, so where ROCm is
  // installed it is left alone, and tinygrad's choice is redirected.
  set("OCELOT_PATH", folder / "libgpuocelot.so");
  if (access((variable("ROCM_PATH", "/opt/rocm") + "/lib/libamdhip64.so").c_str(), R_OK) != 0)
    set("HIP_PATH", variable("HIP_PATH", (folder / "libamdhip64.so").c_str()));
}
// NOLINTEND(concurrency-mt-unsafe)

/// The file that `execvp` will run.
fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const std::string search = variable("PATH", "/bin:/usr/bin");
  for (std::string_view rest = search; !rest.empty();) {
    fs::path file = fs::path(take_word(rest, ':')) / name;
    if (access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file)) return file;
  }
  return {};
}

bool can_be_served(const ExecOptions& options) {
  const Device device;  // A bad setting is reported here, and not as a failure of the command.
  std::optional<DeviceInfo> chosen;
  if (!variable("LANEWISE_DEVICE").empty()) chosen = device.info();
  const fs::path program = find_program(options.command[0]);
  std::error_code ignored;
  if (!fs::is_regular_file(program, ignored)) return true;
  bool refused = false;
  for (const auto& [problem, fatal] : find_obstacles(program, chosen)) {
    const bool refuses = fatal && !options.force;
    fmt::print(stderr, "lanewise: {}{} {}\n", refuses ? "" : "warning: ", program.string(),
               problem);
    refused |= refuses;
  }
  if (refused) fmt::print(stderr, "Add --force to run it all the same.\n");
  return !refused;
}

}  // namespace

Exit exec(const ExecOptions& options) {
  set_environment(options);
  if (!can_be_served(options)) return Exit::cannot_run;
  std::vector<std::string> command = options.command;
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  execvp(words[0], words.data());
  const std::error_code error(errno, std::generic_category());
  fmt::print(stderr, "lanewise: cannot run '{}': {}\n", command[0], error.message());
  return error == std::errc::no_such_file_or_directory ? Exit::not_found : Exit::cannot_run;
}

}  // namespace lanewise::command
