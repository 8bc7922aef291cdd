#include "output_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

namespace lanewise::command {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(path_) {
  std::error_code missing;
  status_ = fs::status(path_, missing);
  errno = EISDIR;
  check(!fs::is_directory(status_) && path_.has_filename());
  check(!fs::exists(status_) || access(path_.c_str(), W_OK) == 0);
  if (fs::is_other(status_)) return;
  target_ = fs::weakly_canonical(fs::absolute(path_));
  check(access((target_.parent_path() / ".").c_str(), W_OK) == 0);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
}

void OutputFile::stage(std::string_view content) {
  const bool in_place = fs::is_other(status_);
  const fs::path name =
      in_place ? target_
               : target_.parent_path() / fmt::format(".lanewise-{:08x}", std::random_device()());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(name.c_str(), in_place ? "w" : "wx"), std::fclose);
  check(file != nullptr);
  if (!in_place) temporary_ = name;
  if (fs::is_regular_file(status_)) fs::permissions(name, status_.permissions());
  check(std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
        std::fflush(file.get()) == 0 && (in_place || fsync(fileno(file.get())) == 0));
}

void OutputFile::commit() {
  if (!temporary_.empty()) check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

}  // namespace lanewise::command
