// Handlers of the mbarrier ops. Lanes take their turns in order, lowest first.
#include "executive/interpreter/mbarrier.h"

#include "executive/interpreter/cluster.h"
#include "executive/interpreter/handlers/handlers.h"
#include "ir/async.h"
#include "ir/ops/async.inc"

namespace lanewise::executive {
namespace {

/// Locates each lane's barrier. Neighbouring lanes mostly name the same one.
class Barriers {
 public:
  explicit Barriers(const Frame& frame) : frame_(frame) {}

  std::byte* of(unsigned lane) {
    if (std::exchange(base_, frame_.pair(0, lane)) != base_ || host_ == nullptr) {
      const Access access = access_of(frame_, lane, sizeof(u64), true);
      host_ = locate_mbarrier(frame_, lane, access.space, access.address);
    }
    return host_;
  }

 private:
  const Frame& frame_;
  u64 base_ = 0;
  std::byte* host_ = nullptr;
};

void initialise(const Frame& frame) {
  Barriers barriers(frame);
  for (const unsigned lane : frame.lanes())
    initialise_mbarrier(frame, lane, barriers.of(lane), frame.words(after_address)[lane]);
}

/// As on the hardware, the last state stays in memory.
void invalidate(const Frame& frame) {
  Barriers barriers(frame);
  for (const unsigned lane : frame.lanes()) barriers.of(lane);
}

void update(const Frame& frame) {
  const bool may_complete =
      static_cast<ir::MbarrierUpdate>(frame.source().variant) != ir::MbarrierUpdate::no_complete;
  Barriers barriers(frame);
  for (const unsigned lane : frame.lanes()) {
    const auto value = [&](unsigned index) { return frame.words(after_address + index)[lane]; };
    std::byte* host = barriers.of(lane);
    const Mbarrier old =
        update_mbarrier(frame, lane, host, {value(0), value(1), static_cast<s32>(value(2))});
    if (!may_complete && Mbarrier::read(host).parity != old.parity) {
      frame.fail(ErrorKind::illegal_instruction, lane,
                 "an arrival marked .noComplete completed the mbarrier's phase");
    }
    frame.words(frame.result(0))[lane] =
        Mbarrier{.pending = old.pending, .parity = old.parity}.packed() >> 32;
  }
}

/// Returns true if the phase is over for every lane.
bool all_complete(const Frame& frame) {
  Barriers barriers(frame);
  u64 complete = 0;
  for (const unsigned lane : frame.lanes()) {
    const u32 parity = Mbarrier::read(barriers.of(lane)).parity;
    complete |= u64{(parity ^ frame.words(after_address)[lane]) & 1} << lane;
  }
  frame.set_mask(frame.result(0), complete);
  if (complete == frame.active) return true;
  const std::byte* awaited = barriers.of(*SetBits{frame.active & ~complete});
  frame.wave.block.cluster.note_failed_wait({&frame.wave, frame.step, awaited});
  return false;
}

void test(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (!all_complete({step, registers, active, wave}))
    return wave.park(step->next(), active, Strand::State::yielded);
  LANEWISE_GO(step->next());
}

}  // namespace

void add_mbarrier_handlers(Registry& registry) {
  registry.add<simple<initialise>>(ir::op::mbarrier_init);
  registry.add<simple<invalidate>>(ir::op::mbarrier_invalidate);
  registry.add<simple<update>>(ir::op::mbarrier_update);
  registry.add<test>(ir::op::mbarrier_test);
}

}  // namespace lanewise::executive
