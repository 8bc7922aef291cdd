#include <algorithm>
#include <charconv>
#include <msgpack/adaptor/int.hpp>
#include <msgpack/adaptor/string.hpp>
#include <msgpack/object.hpp>
#include <msgpack/unpack.hpp>

#include "parser/amdgpu/elf.h"

namespace lanewise::parser::amdgpu {
namespace {

constexpr std::size_t most_depth = 16;

const msgpack::object* find(const msgpack::object& map, std::string_view key) {
  if (map.type != msgpack::type::MAP) throw std::runtime_error(fmt::format("no map holds {}", key));
  for (const msgpack::object_kv& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (entry.key.type != msgpack::type::STR) continue;
    if (std::string_view(entry.key.via.str.ptr, entry.key.via.str.size) == key) return &entry.val;
  }
  return nullptr;
}

template <class T>
T get(const msgpack::object& map, std::string_view key, std::optional<T> otherwise = {}) {
  const msgpack::object* value = find(map, key);
  if (value == nullptr && otherwise) return *otherwise;
  if (value == nullptr) throw std::runtime_error(fmt::format("{} is missing", key));
  try {
    return value->as<T>();
  } catch (const msgpack::type_error&) {
    throw std::runtime_error(fmt::format("{} has the wrong type", key));
  }
}

std::span<const msgpack::object> list(const msgpack::object& map, std::string_view key) {
  const msgpack::object* value = find(map, key);
  if (value == nullptr) return {};
  if (value->type != msgpack::type::ARRAY)
    throw std::runtime_error(fmt::format("{} is no list", key));
  return {value->via.array.ptr, value->via.array.size};
}

KernelRecord read_kernel(const msgpack::object& kernel) {
  KernelRecord record{.name = get<std::string>(kernel, ".name"),
                      .symbol = get<std::string>(kernel, ".symbol"),
                      .kernarg_bytes = get<u64>(kernel, ".kernarg_segment_size"),
                      .max_threads = get<u64>(kernel, ".max_flat_workgroup_size", 1024)};
  for (const msgpack::object& argument : list(kernel, ".args")) {
    record.arguments.push_back({get<std::string>(argument, ".name", ""),
                                get<std::string>(argument, ".type_name", ""),
                                get<std::string>(argument, ".value_kind"),
                                get<u64>(argument, ".offset"), get<u64>(argument, ".size")});
  }
  if (const auto size = list(kernel, ".reqd_workgroup_size"); size.size() == 3) {
    record.required_block = Dim3{size[0].as<u32>(), size[1].as<u32>(), size[2].as<u32>()};
  }
  return record;
}

/// HIP's entries read "0:0:HASH,FORMAT". OpenCL numbers its own from 1.
std::shared_ptr<const std::map<u64, std::string>> read_printf_formats(const msgpack::object& root) {
  auto formats = std::make_shared<std::map<u64, std::string>>();
  for (const msgpack::object& entry : list(root, "amdhsa.printf")) {
    const auto text = entry.as<std::string>();
    std::string_view rest = text;
    if (take_word(rest, ':') != "0" || take_word(rest, ':') != "0") return nullptr;
    const std::string_view digits = take_word(rest, ',');
    u64 hash = 0;
    std::from_chars(digits.begin(), digits.end(), hash, 16);
    formats->emplace(hash, rest);
  }
  return formats;
}

}  // namespace

std::vector<KernelRecord> read_metadata(std::string_view note, const std::string& place) {
  // No count can exceed the bytes that hold it, so a false one allocates little.
  const std::size_t most = note.size();
  try {
    const msgpack::object_handle root = msgpack::unpack(note.data(), note.size(), nullptr, nullptr,
                                                        {most, most, most, most, most, most_depth});
    std::vector<KernelRecord> kernels;
    std::ranges::transform(list(*root, "amdhsa.kernels"), std::back_inserter(kernels), read_kernel);
    const auto formats = read_printf_formats(*root);
    for (KernelRecord& kernel : kernels) kernel.printf_formats = formats;
    return kernels;
  } catch (const std::exception& error) {
    fail(ErrorKind::invalid_image, "{}: the metadata is malformed: {}", place, error.what());
  }
}

}  // namespace lanewise::parser::amdgpu
