#include "parser/amdgpu/routes.h"

#include <bit>

#include "ir/ops/lanes.inc"

namespace lanewise::parser::amdgpu {
namespace {

constexpr u32 row_newbcast = 0x150;

u32 dpp_source(u32 control, u32 lane) {
  constexpr u32 none = ir::route::no_source;
  if (control < 0x100) return (lane & ~3) | (control >> 2 * (lane % 4) & 3);
  const u32 row = lane & ~15, place = lane % 16, amount = control % 16, kind = control - amount;
  if (kind == row_newbcast) return row + amount;
  if (kind == 0x100 && amount != 0) return place + amount < 16 ? lane + amount : none;  // row_shl
  if (kind == 0x110 && amount != 0) return place >= amount ? lane - amount : none;      // row_shr
  if (kind == 0x120 && amount != 0) return row + (place - amount) % 16;                 // row_ror
  switch (control) {
    case 0x130:  // wave_shl
      return lane < 63 ? lane + 1 : none;
    case 0x134:  // wave_rol
      return (lane + 1) % 64;
    case 0x138:  // wave_shr
      return lane > 0 ? lane - 1 : none;
    case 0x13c:  // wave_ror
      return (lane - 1) % 64;
    case 0x140:  // row_mirror
      return lane ^ 15;
    case 0x141:  // row_half_mirror
      return lane ^ 7;
    case 0x142:  // row_bcast:15
      return lane < 16 ? lane : row - 1;
    case 0x143:  // row_bcast:31
      return lane < 32 ? lane : 31;
    default:
      Context::invalid("it has a reserved DPP control");
  }
}

}  // namespace

Route dpp_route(u32 control, u32 row_mask, u32 bank_mask, unsigned words) {
  if (words > 1 && control / 16 != row_newbcast / 16) {
    Context::invalid("a 64-bit source allows no DPP control but row_newbcast");
  }
  Route route{};
  for (u32 lane = 0; lane < route.size(); ++lane) {
    const u32 source = dpp_source(control, lane);
    const bool enabled = (row_mask >> lane / 16 & bank_mask >> lane / 4 % 4 & 1) != 0;
    route[lane] = enabled ? source : ir::route::left_out;
  }
  return route;
}

Routed follow(ir::Builder& builder, const Route& route, Operand value, ir::MissingSource missing) {
  const Routed routed{builder.temporary()[0], builder.temporary_mask()};
  auto& move = builder.emit(op::route_lanes, {routed.value, routed.lanes}, {value}).with(missing);
  for (const u32 four : std::bit_cast<std::array<u32, 16>>(route)) {
    move.inputs.push_back(ir::constant(four));
  }
  return routed;
}

}  // namespace lanewise::parser::amdgpu
