// Runs a kernel as a subject.
#include <md5.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "lanewise/lanewise.h"
#include "src/fuzz/plan.h"
#include "src/kernel_names.h"
#include "src/repack.h"

namespace lanewise::fuzz {
namespace {

/// An output that the kernel does not write shows as a mismatch, the same one in every run.
constexpr int unwritten = 0xa5;

/// How codes lie in a kernel's buffer.
struct Layout {
  unsigned bits;

  Layout(const ElementType& type, bool packed)
      : bits(packed && type.code_bits() <= 6 ? type.code_bits() : type.bits) {}

  /// The fewest codes that fill whole bytes.
  [[nodiscard]] unsigned group() const { return 8 / std::gcd(bits, 8U); }
  [[nodiscard]] std::size_t bytes(std::size_t count) const { return count * bits / 8; }

  void write(std::span<const std::byte> codes, std::span<std::byte> memory) const {
    if (bits == 4) return repack<8, 4>(codes, memory);
    if (bits == 6) return repack<8, 6>(codes, memory);
    std::memcpy(memory.data(), codes.data(), codes.size());
  }

  void read(std::span<const std::byte> memory, std::span<std::byte> codes) const {
    if (bits == 4) return repack<4, 8>(memory, codes);
    if (bits == 6) return repack<6, 8>(memory, codes);
    std::memcpy(codes.data(), memory.data(), codes.size());
  }
};

struct Parameter {
  enum class Role : u8 { out, in, scales, n, threads, scale, scale_as_f32, constant };
  Role role;
  u32 size;
  u64 value = 0;
};
using Role = Parameter::Role;
constexpr std::array<std::string_view, 7> role_names{"out",     "in",    "scales",   "n",
                                                     "threads", "scale", "scale:f32"};

/// Tells a scale from the count only where sizes or types leave no doubt.
std::string usual_parameters(const KernelInfo& kernel, bool scaled) {
  const std::vector<ParameterInfo>& parameters = kernel.parameters;
  if (!scaled) return parameters.size() == 2 ? "out,in" : "out,in,n";
  if (parameters.size() != 4 || parameters[2].size == 8) return "out,in,scales,n";
  if (parameters[3].size == 8) return "out,in,n,scales";
  for (const unsigned i : {2, 3}) {
    const char* scale = parameters[i].type == "f32" ? "scale:f32" : "scale";
    if (parameters[i].type == "f32" || parameters[i].size < 4)
      return i == 2 ? fmt::format("out,in,{},n", scale) : fmt::format("out,in,n,{}", scale);
  }
  fail(ErrorKind::invalid_value,
       "say which parameter of kernel '{}' is the scale, as in --params out,in,scale,n{}",
       kernel.name, list_parameters(kernel));
}

Parameter read_parameter(std::string_view word, const ParameterInfo& declared, const Plan& plan) {
  const auto role = static_cast<Role>(std::ranges::find(role_names, word) - role_names.begin());
  const bool is_scale = role == Role::scales || role == Role::scale || role == Role::scale_as_f32;
  if (is_scale && !plan.exact.scale)
    fail(ErrorKind::invalid_value, "the parameter '{}' needs a format, as in --scale e8m0", word);
  Parameter parameter{role, declared.size};
  std::size_t least = role <= Role::scales ? 8 : 4, most = role == Role::scale_as_f32 ? 4 : 8;
  if (role == Role::scale) least = code_bytes(*plan.exact.scale);
  if (role == Role::constant) {
    std::string_view value = word;
    const bool typed = word.find(':') != std::string_view::npos;
    if (!typed && !parse_number(word)) {
      fail(ErrorKind::invalid_value,
           "a parameter is out, in, n, threads, scales, scale, scale:f32 or a number, not '{}'",
           word);
    }
    const ElementType& type =
        typed ? element_type(take_word(value, ':'))
              : element_type(
                    fmt::format("{}{}", word.starts_with('-') ? 's' : 'u', 8 * declared.size));
    parameter.value = type.parse(value);
    least = most = code_bytes(type);
  }
  if (declared.size < least || declared.size > most) {
    fail(ErrorKind::invalid_value, "'{}' does not suit a parameter ({}) of {}; set --params", word,
         declared.type, counted(declared.size, "byte"));
  }
  return parameter;
}

std::vector<Parameter> read_parameters(std::string_view words, const KernelInfo& kernel,
                                       const Plan& plan) {
  if (std::ranges::count(words, ',') + 1 != std::ssize(kernel.parameters)) {
    fail(ErrorKind::invalid_value,
         "kernel '{}' is not of the form ({}); describe it with --params{}", kernel.name, words,
         list_parameters(kernel));
  }
  std::vector<Parameter> parameters;
  for (const ParameterInfo& declared : kernel.parameters)
    parameters.push_back(read_parameter(take_word(words, ','), declared, plan));
  const auto has = [&](Role role) {
    return std::ranges::count(parameters, role, &Parameter::role) != 0;
  };
  if (!has(Role::out) || !has(Role::in))
    fail(ErrorKind::invalid_value, "the parameters must include out and in");
  return parameters;
}

/// A copy has buffers of its own.
struct KernelRunner {
  struct Buffers {
    Buffer in, out, scales;
  };

  Device device;
  Kernel kernel;
  Call call;
  Conversion exact;
  std::vector<Parameter> parameters;
  Layout source, target;
  /// By their elements. Exact sizes catch strays, and freeing one would wait for other threads.
  std::map<std::size_t, Buffers> buffers;

  const Buffers& buffers_for(std::size_t room) {
    if (!buffers.contains(room)) {
      buffers.emplace(
          room,
          Buffers{device.allocate(source.bytes(room), "in"),
                  device.allocate(target.bytes(room), "out"),
                  device.allocate(exact.scale ? room * code_bytes(*exact.scale) : 1, "scales")});
    }
    return buffers.at(room);
  }

  [[nodiscard]] u64 value(const Parameter& parameter, const Buffers& memory, std::size_t count,
                          u64 scale) const {
    switch (parameter.role) {
      case Role::out:
        return memory.out.address();
      case Role::in:
        return memory.in.address();
      case Role::scales:
        fill(memory.scales.bytes().data(), code_bytes(*exact.scale),
             memory.scales.size() / code_bytes(*exact.scale), scale);
        return memory.scales.address();
      case Role::n:
        return count;
      case Role::threads:
        return count / call.per_thread;
      case Role::scale:
        return scale;
      case Role::scale_as_f32:
        return convert(scale, *exact.scale->format, numerics::f32);
      default:
        return parameter.value;
    }
  }

  void operator()(std::span<const std::byte> inputs, u64 scale, std::span<std::byte> outputs) {
    const std::size_t count = inputs.size() / code_bytes(exact.from);
    const std::size_t per_block = call.per_thread * call.block, room = align_up(count, per_block);
    const Buffers& memory = buffers_for(room);
    source.write(inputs, memory.in.bytes());
    std::memset(memory.out.bytes().data(), unwritten, memory.out.size());
    std::vector<Argument> arguments;
    for (const Parameter& parameter : parameters) {
      const u64 word = value(parameter, memory, count, scale);
      arguments.emplace_back(std::as_bytes(std::span(&word, 1)).first(parameter.size));
    }
    try {
      kernel.launch({{static_cast<u32>(room / per_block)}, {call.block}, call.shared}, arguments);
    } catch (const Error& error) {
      fail(error.kind(), "{}\n  while converting {} from {} to {}, {} a thread, starting with {}",
           error.what(), counted(count, "element"), exact.from.name, exact.to.name, call.per_thread,
           exact.from.hexadecimal(load(inputs.data(), code_bytes(exact.from), 0)));
    }
    target.read(memory.out.bytes(), outputs);
  }
};

}  // namespace

Subject kernel_subject(const Device& device, const Kernel& kernel, Call call,
                       const Options& options) {
  const Plan plan(options);
  const KernelInfo& info = kernel.info();
  const Layout source(plan.exact.from, call.packed), target(plan.exact.to, call.packed);
  const unsigned least = std::lcm(source.group(), target.group());
  call.kernel = info.name;
  call.device = device.info().name;
  if (call.params.empty()) call.params = usual_parameters(info, plan.exact.scale.has_value());
  if (call.block == 0)
    call.block = info.required_block ? info.required_block->x : std::min(info.max_threads, 256U);
  if (call.block > 1024) fail(ErrorKind::invalid_value, "a block has at most 1024 threads");
  if (call.per_thread == 0) call.per_thread = least;
  if (call.per_thread % least != 0) {
    fail(ErrorKind::invalid_value,
         "to fill whole bytes, a thread must take a multiple of {} elements", least);
  }
  const KernelRunner runner{
      device, kernel, call, plan.exact, read_parameters(call.params, info, plan), source, target};
  return {call, "", [runner] { return Runner(runner); }};
}

Subject kernel_subject(std::string_view module, const Call& call, const Options& options) {
  const Image file(module, call.file.empty() ? "<module>" : call.file);
  Settings settings = Settings::from_environment(file.default_device());
  if (!call.device.empty()) settings.device = call.device;
  settings.threads = 1;  // The sweep has a launch on each of its own threads.
  const Device device(settings);
  const Image image = file.for_device(settings.device);
  const std::string& name = choose_kernel(image, call.kernel).name;
  Subject subject = kernel_subject(device, device.load(image).kernel(name), call, options);
  std::array<char, MD5_DIGEST_STRING_LENGTH> digest{};
  subject.digest =
      MD5Data(reinterpret_cast<const u8*>(module.data()), module.size(), digest.data());
  return subject;
}

}  // namespace lanewise::fuzz
