// The statuses that calls return. The three APIs number them alike.
#pragma once

#include "ir/base.h"

namespace lanewise::driver {

enum class Api : u8 { cuda_driver, cuda_runtime, hip };

enum class Status : int {  // NOLINT(performance-enum-size): the APIs return int
#define STATUS(name, code, ...) name = (code),
#include "src/driver/statuses.inc"
#undef STATUS
};

/// These two return null for a code that is not a status.
const char* describe(Status status);
const char* name_of(Status status, Api api);

Status status_of(ErrorKind kind);

/// The nearest status that the API has.
Status translate(Status status, Api api);

/// What a failing call throws when its status is not that of an `ErrorKind`.
struct Refusal : std::runtime_error {
  explicit Refusal(Status status, const std::string& diagnostic = {})
      : std::runtime_error(diagnostic), status(status) {}
  Status status;
};

[[noreturn]] void refuse(Status status);

/// Throws a status that needs no diagnostic, unless `holds`.
inline void require(bool holds, Status otherwise = Status::invalid_value) {
  if (!holds) refuse(otherwise);
}

template <class T>
T& deref(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// For results that the caller may decline with a null pointer.
template <class T, class Value>
void give(T* result, const Value& value) {
  if (result != nullptr) *result = value;
}

/// Copies as much as fits, with a closing zero, and returns how many characters that was.
std::size_t give_text(char* result, std::size_t room, std::string_view text);

}  // namespace lanewise::driver
