#include "executive/interpreter/frame.h"

#include "executive/interpreter/cluster.h"

namespace lanewise::executive {

const ir::Instruction& Frame::source() const {
  return wave.launch.program.kernel.code[step->instruction];
}

std::string Frame::diagnostic(unsigned lane, std::string_view problem) const {
  const Dim3 thread = wave.launch.block.position(wave.index * wave.lanes + lane);
  return fmt::format("{}\n  {}, thread ({}, {}, {}), lane {} of wave {}\n  at {}", problem,
                     wave.block.describe(), thread.x, thread.y, thread.z, lane, wave.index,
                     wave.launch.program.kernel.describe_origin(source().origin));
}

void Frame::fail(ErrorKind kind, unsigned lane, std::string_view problem) const {
  throw Error(kind, diagnostic(lane, problem));
}

bool waits_for_members(const Frame& frame, Body body) {
  const u32* members = frame.words(0);
  u64 wanted = 0;
  for (const unsigned lane : frame.lanes()) wanted |= members[lane];
  if ((wanted & frame.wave.alive & ~frame.active) == 0) return false;
  for (u64 left = frame.active; left != 0;) {
    const u32 named = members[*SetBits{left}];
    u64 alike = 0;
    for (const unsigned lane : SetBits{left}) alike |= u64{members[lane] == named} << lane;
    frame.wave.gather(frame.step, alike, named, body);
    left &= ~alike;
  }
  return true;
}

}  // namespace lanewise::executive
