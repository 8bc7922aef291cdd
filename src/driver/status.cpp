#include "src/driver/status.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

namespace lanewise::driver {
namespace {

struct Texts {
  const char* description;
  std::array<std::string, 3> names;  ///< By API.
};

Texts spell(std::string name, std::string_view runtime, std::string_view hip, const char* text) {
  if (runtime.empty()) return {text, {"CUDA_SUCCESS", "cudaSuccess", "hipSuccess"}};
  std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
  return {text,
          {"CUDA_ERROR_" + name, fmt::format("cudaError{}", runtime),
           fmt::format("hipError{}", hip.empty() ? runtime : hip)}};
}

const Texts* texts(Status status) {
  static const auto& table = *new std::map<Status, Texts>{
#define STATUS(name, code, ...) {Status::name, spell(#name, __VA_ARGS__)},
#include "src/driver/statuses.inc"
#undef STATUS
  };
  const auto found = table.find(status);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

const char* describe(Status status) {
  return texts(status) != nullptr ? texts(status)->description : nullptr;
}

const char* name_of(Status status, Api api) {
  return texts(status) != nullptr ? texts(status)->names.at(static_cast<u8>(api)).c_str() : nullptr;
}

Status status_of(ErrorKind kind) {
  static constexpr std::pair<ErrorKind, Status> statuses[] = {
      {ErrorKind::invalid_value, Status::invalid_value},
      {ErrorKind::invalid_ptx, Status::invalid_ptx},
      {ErrorKind::invalid_image, Status::invalid_image},
      {ErrorKind::wrong_target, Status::no_binary_for_gpu},
      {ErrorKind::unsupported, Status::not_supported},
      {ErrorKind::not_found, Status::not_found},
      {ErrorKind::out_of_memory, Status::out_of_memory},
      {ErrorKind::out_of_resources, Status::launch_out_of_resources},
      {ErrorKind::invalid_cluster, Status::invalid_cluster_size},
      {ErrorKind::grid_too_large, Status::cooperative_launch_too_large},
      {ErrorKind::illegal_address, Status::illegal_address},
      {ErrorKind::misaligned_address, Status::misaligned_address},
      {ErrorKind::illegal_instruction, Status::illegal_instruction},
      {ErrorKind::stack_overflow, Status::hardware_stack_error},
      {ErrorKind::assertion, Status::assert},
      {ErrorKind::deadlock, Status::launch_timeout},
      {ErrorKind::step_limit, Status::launch_timeout},
      {ErrorKind::internal, Status::unknown}};
  const auto* found = std::ranges::find(statuses, kind, &std::pair<ErrorKind, Status>::first);
  return found != std::end(statuses) ? found->second : Status::launch_failed;
}

Status translate(Status status, Api api) {
  if (api != Api::hip) return status;
  switch (status) {
    case Status::invalid_ptx:
      return Status::invalid_image;
    case Status::hardware_stack_error:
    case Status::misaligned_address:
      return Status::illegal_address;
    case Status::illegal_instruction:
      return Status::launch_failed;
    case Status::invalid_cluster_size:
      return Status::invalid_value;
    default:
      return status;
  }
}

void refuse(Status status) { throw Refusal(status); }

std::size_t give_text(char* result, std::size_t room, std::string_view text) {
  if (result == nullptr || room == 0) return 0;
  const std::size_t length = text.copy(result, room - 1);
  result[length] = '\0';
  return length;
}

}  // namespace lanewise::driver
