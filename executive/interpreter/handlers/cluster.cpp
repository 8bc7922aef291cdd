// Handlers of ir/ops/cluster.inc.
#include "executive/interpreter/cluster.h"

#include <array>

#include "executive/interpreter/frame.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/mbarrier.h"
#include "ir/async.h"
#include "ir/ops/cluster.inc"

namespace lanewise::executive {
namespace {

void state(const Frame& frame) {
  const Launch& launch = frame.wave.launch;
  const std::array<u64, 4> values{frame.wave.block.rank, launch.explicit_cluster ? 1U : 0U,
                                  launch.grid_workspace, launch.grid_workspace >> 32};
  const u64 value = values.at(frame.step->immediate);
  for (const unsigned lane : frame.lanes()) frame.words(0)[lane] = value;
}

void arrive(const Frame& frame) { frame.wave.block.cluster.barrier.arrive(frame); }
void wait(const Frame& frame) { frame.wave.block.cluster.barrier.wait(frame); }

template <Body body>
void barrier(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  if (active != wave.alive) return wave.gather(step, active, ~u32{0}, body);
  body({step, registers, active, wave});
  if (wave.barrier) return wave.park(step->next(), active);
  LANEWISE_GO(step->next());
}

void cancel(const Frame& frame) {
  Cluster& cluster = frame.wave.block.cluster;
  const bool multicast = frame.source().variant != 0;
  for (const unsigned lane : frame.lanes()) {
    std::array<u32, 4> answer{};
    if (const std::optional<Dim3> first = cluster.cancel_next())
      answer = {first->x, first->y | first->z << 16, 1};
    for (const unsigned rank : SetBits{multicast ? low_bits(cluster.blocks.size()) : 1}) {
      const auto address = [&](unsigned operand) {
        const u32 given = frame.words(operand)[lane];
        return multicast ? ir::at_rank(given, rank) : given;
      };
      std::byte* signal = locate_cluster_mbarrier(frame, lane, address(1));
      const Place place = locate(frame, lane,
                                 {ir::Space::generic, ir::shared_window | address(0),
                                  sizeof(answer), sizeof(answer), true});
      place.write(answer.data(), sizeof(answer));
      note_touch(frame, {Touch::Memory::shared, true, lane, place.host, sizeof(answer)});
      update_mbarrier(frame, lane, signal, {.bytes = -s64{sizeof(answer)}});
    }
  }
}

}  // namespace

void add_cluster_handlers(Registry& registry) {
  registry.add<simple<state>>(ir::op::cluster_state);
  registry.add<barrier<arrive>>(ir::op::cluster_arrive);
  registry.add<barrier<wait>>(ir::op::cluster_wait);
  registry.add<simple<cancel>>(ir::op::cluster_cancel);
}

}  // namespace lanewise::executive
