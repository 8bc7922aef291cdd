#include "parser/amdgpu/descriptor.h"

#include <algorithm>
#include <cstring>

#include "ir/host_services.h"
#include "parser/amdgpu/mode_register.h"

namespace lanewise::parser::amdgpu {
namespace {

using Kind = StartValue::Kind;
using Hidden = ir::HiddenParameter::Value;

struct Bytes {
  u32 shared_bytes, local_bytes, kernarg_bytes, reserved0;
  s64 code_offset;
  u32 reserved1[5];
  u32 resources3, resources1, resources2;
  u16 properties, preload;
  u32 reserved2;
};
static_assert(sizeof(Bytes) == 64);

/// What a kernel with recursion or indirect calls gets beyond its fixed frames.
constexpr u32 dynamic_stack_bytes = 4 << 10;
constexpr u32 most_local_bytes = 256 << 10, most_shared_bytes = 160 << 10;

/// The user registers, in the order that the hardware fills them.
std::vector<StartValue> user_scalars(const Bytes& bytes, u32 packet_offset) {
  std::vector<StartValue> values;
  const auto add = [&](Kind kind, u32 value) {
    values.push_back({static_cast<u32>(values.size()), kind, value});
  };
  const auto has = [&](unsigned bit) { return (bytes.properties >> bit & 1) != 0; };
  const auto zeros = [&](unsigned bit, unsigned count) {
    for (unsigned i = 0; has(bit) && i < count; ++i) add(Kind::constant, 0);
  };
  const auto address = [&](unsigned bit, u32 offset) {
    if (!has(bit)) return;
    add(Kind::address_low, offset);
    add(Kind::address_high, offset);
  };
  zeros(0, 4);  // The private segment's buffer, which these chips do not use.
  address(1, packet_offset);
  zeros(2, 2);  // The queue.
  address(3, 0);
  zeros(4, 2);  // The dispatch's number.
  zeros(5, 2);  // Flat scratch, which these chips set up themselves.
  if (has(6)) add(Kind::constant, align_up(bytes.local_bytes, 4));
  for (u32 i = 0; i < bytes.preload % 128U; ++i)
    add(Kind::parameter, 4 * (bytes.preload / 128 + i));
  return values;
}

void add_system_scalars(std::vector<StartValue>& values, u32 resources2, u32 packet_offset) {
  u32 next = BitField{1, 5}.of(resources2);
  for (u32 axis = 0; axis < 3; ++axis) {
    if (BitField{7 + axis}.of(resources2) != 0) values.push_back({next++, Kind::block_id, axis});
    values.push_back({code::ttmp + 8 + axis, Kind::block_id, axis});
  }
  if (BitField{10}.of(resources2) != 0) values.push_back({next, Kind::workgroup_info});
  values.push_back({code::ttmp + 6, Kind::address_low, packet_offset});
  values.push_back({code::ttmp + 7, Kind::address_high, packet_offset});
  values.push_back({code::ttmp + 11, Kind::wave_in_block});
}

std::optional<ir::HiddenParameter> hidden_parameter(const KernelArgument& argument) {
  static constexpr std::pair<std::string_view, Hidden> kinds[] = {
      {"hidden_block_count_", Hidden::grid_size},
      {"hidden_group_size_", Hidden::block_size},
      {"hidden_grid_dims", Hidden::grid_axes},
      {"hidden_dynamic_lds_size", Hidden::dynamic_shared_bytes}};
  for (const auto& [start, value] : kinds) {
    if (!argument.kind.starts_with(start)) continue;
    const u8 axis = start.ends_with('_') ? std::clamp(argument.kind.back() - 'x', 0, 2) : 0;
    return {{value, axis, static_cast<u32>(argument.offset), std::min<u32>(argument.size, 8)}};
  }
  return std::nullopt;  // Offsets and remainders are zero.
}

/// Pointers to any other service stay null.
void ask_for_services(ir::Kernel& kernel, const KernelRecord& record) {
  ir::HostServices services{.formats = record.printf_formats};
  for (const KernelArgument& argument : record.arguments) {
    if (argument.size != sizeof(u64)) continue;
    if (argument.kind == "hidden_hostcall_buffer") services.hostcall_offset = argument.offset;
    if (argument.kind == "hidden_heap_v1") services.heap_offset = argument.offset;
    if (argument.kind == "hidden_multigrid_sync_arg") services.grid_offset = argument.offset;
    if (argument.kind != "hidden_printf_buffer") continue;
    services.printf_offset = argument.offset;
    if (!record.printf_formats) {
      kernel.unsupported.push_back(
          fmt::format("kernel '{}' may call OpenCL's printf, which is not supported", record.name));
    }
  }
  if (services.hostcall_offset || services.printf_offset || services.heap_offset ||
      services.grid_offset)
    kernel.services = std::make_shared<const ir::HostServices>(std::move(services));
}

void read_resources(Descriptor& descriptor, u32 resources1, u32 resources2, u32 resources3) {
  const u32 registers = 8 * (BitField{0, 6}.of(resources1) + 1);
  descriptor.vgprs = std::min(registers, 4 * (BitField{0, 6}.of(resources3) + 1));
  descriptor.agprs = registers - descriptor.vgprs;
  descriptor.thread_axes = std::min(BitField{11, 2}.of(resources2) + 1, 3U);
  descriptor.mode = BitField{12, 8}.of(resources1) |
                    BitField{21}.of(resources1) << mode::dx10_clamp.low |
                    BitField{23}.of(resources1) << mode::ieee.low |
                    BitField{26}.of(resources1) << mode::fp16_overflow.low;
}

}  // namespace

Descriptor::Descriptor(const CodeObject& object, const KernelRecord& record, u64 address) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (holds) return;
    fail(ErrorKind::invalid_image, "{}: kernel '{}' {}", object.place(address), record.name,
         problem);
  };
  Bytes bytes{};
  require(address + sizeof(bytes) <= object.image.initial.size(), "has a truncated descriptor");
  std::memcpy(&bytes, &object.image.initial[address], sizeof(bytes));

  code_address = address + bytes.code_offset;
  const u64 start = code_address + (bytes.preload % 128 != 0 ? 256 : 0);
  require(!object.code_at(start).empty(), "starts outside the code");
  entry = start;
  require(BitField{10}.of(bytes.properties) == 0, "asks for waves of 32 lanes");
  require(bytes.shared_bytes <= most_shared_bytes, "needs over 160 KiB of LDS");
  require(bytes.local_bytes <= most_local_bytes, "needs over 256 KiB of scratch a thread");
  // Hand-written metadata may list padding beyond the size that it gives the segment.
  u64 kernarg_bytes = 0;
  const auto cover = [&](u64 offset, u64 size) {
    require(offset <= most_kernarg_bytes && size <= most_kernarg_bytes - offset,
            "has over 1 MiB of arguments");
    kernarg_bytes = std::max(kernarg_bytes, offset + size);
  };
  cover(0, record.kernarg_bytes);
  for (const KernelArgument& argument : record.arguments) cover(argument.offset, argument.size);
  shared_bytes = bytes.shared_bytes;
  local_bytes = bytes.local_bytes + BitField{11}.of(bytes.properties) * dynamic_stack_bytes;
  // A wide scalar load may read past the last argument, as far as the end of its cache line.
  const u32 preloaded = 4 * (bytes.preload / 128 + bytes.preload % 128);
  packet_offset = align_up(std::max<u64>({kernarg_bytes, preloaded, 1}), 64);

  read_resources(*this, bytes.resources1, bytes.resources2, bytes.resources3);
  scalars = user_scalars(bytes, packet_offset);
  require(scalars.size() <= BitField{1, 5}.of(bytes.resources2),
          "enables more user SGPRs than it counts");
  add_system_scalars(scalars, bytes.resources2, packet_offset);
}

Descriptor::Descriptor(const DispatchRegisters& registers)
    : local_bytes(registers.scratch_bytes),
      packet_offset(align_up(sizeof(u64) + 32 * sizeof(u32), 64)) {
  if (local_bytes > most_local_bytes)
    fail(ErrorKind::invalid_value, "a thread can have at most 256 KiB of scratch");
  read_resources(*this, registers.rsrc1, registers.rsrc2, registers.rsrc3);
  for (u32 number = 0; number < BitField{1, 5}.of(registers.rsrc2); ++number)
    scalars.push_back({number, Kind::parameter, static_cast<u32>(sizeof(u64) + 4 * number)});
  add_system_scalars(scalars, registers.rsrc2, packet_offset);
}

void describe(ir::Kernel& kernel, const KernelRecord& record, const Descriptor& descriptor) {
  kernel.name = record.name;
  kernel.control = ir::Control::lockstep;
  kernel.shared_bytes = descriptor.shared_bytes;
  kernel.local_bytes = descriptor.local_bytes;
  kernel.max_threads = std::min<u64>(record.max_threads, 1024);
  kernel.required_block = record.required_block;
  for (const KernelArgument& argument : record.arguments) {
    if (const auto hidden = hidden_parameter(argument)) kernel.hidden_parameters.push_back(*hidden);
    if (argument.kind.starts_with("hidden_")) continue;
    kernel.parameters.push_back(
        {argument.name, argument.type_name.empty() ? argument.kind : argument.type_name,
         static_cast<u32>(argument.offset), static_cast<u32>(argument.size)});
  }
  ask_for_services(kernel, record);
  const u32 packet = descriptor.packet_offset;
  kernel.parameter_bytes = packet + Descriptor::packet_bytes;
  kernel.hidden_parameters.push_back({Hidden::grid_axes, 0, packet + 2, 2});
  kernel.hidden_parameters.push_back({Hidden::shared_bytes, 0, packet + 28, 4});
  for (u8 axis = 0; axis < 3; ++axis) {
    kernel.hidden_parameters.push_back({Hidden::block_size, axis, packet + 4 + 2 * axis, 2});
    kernel.hidden_parameters.push_back({Hidden::grid_threads, axis, packet + 12 + 4 * axis, 4});
  }
}

}  // namespace lanewise::parser::amdgpu
