// Handlers of ir/ops/system.inc.
#include <cstdio>

#include "executive/interpreter/block.h"
#include "executive/interpreter/device_printf.h"
#include "executive/interpreter/handlers/handlers.h"
#include "executive/interpreter/host_services.h"
#include "executive/interpreter/launch.h"
#include "ir/ops/system.inc"

namespace lanewise::executive {
namespace {

void set_pair(const Frame& frame, unsigned lane, u64 value) {
  frame.words(frame.result(0))[lane] = value;
  frame.words(frame.result(1))[lane] = value >> 32;
}

/// Text goes out at once, so that it is seen even if the kernel later hangs or faults.
void print(const Frame& frame) {
  std::string text;
  for (const unsigned lane : frame.lanes()) {
    frame.words(frame.result(0))[lane] =
        format_for_lane(frame, lane, frame.pair(0, lane), frame.pair(2, lane), text);
  }
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void fail_assertion(const Frame& frame) {
  const unsigned lane = frame.first_lane();
  const auto text = [&](unsigned operand) {
    const u64 address = frame.pair(operand, lane);
    return address == 0 ? "" : read_string(frame, lane, address);
  };
  frame.fail(ErrorKind::assertion, lane,
             fmt::format("{}:{}: {}: Assertion `{}` failed.", text(2), frame.words(4)[lane],
                         text(5), text(0)));
}

void interrupt_host(const Frame& frame) {
  if (HostServices* services = frame.wave.launch.services) services->serve(frame);
}

void heap_allocate(const Frame& frame) {
  Heap& heap = frame.wave.launch.memory.heap;
  for (const unsigned lane : frame.lanes())
    set_pair(frame, lane, heap.allocate(frame.pair(0, lane), frame.pair(2, lane)));
}

void heap_free(const Frame& frame) {
  GlobalMemory& memory = frame.wave.launch.memory;
  for (const unsigned lane : frame.lanes()) {
    const u64 address = frame.pair(0, lane);
    if (address == 0 || memory.heap.release(address)) continue;
    frame.fail(ErrorKind::illegal_address, lane,
               fmt::format("free of {:#x}, which is not a live block from malloc: it is {}",
                           address, memory.describe_nearest(address, 0)));
  }
}

/// Blocks are dealt to the processors in turn.
void processor_state(const Frame& frame) {
  const Launch& launch = frame.wave.launch;
  const Dim3 id = frame.wave.block.id;
  const u64 rank = (u64{id.z} * launch.grid.y + id.y) * launch.grid.x + id.x;
  const bool is_small = launch.device.version == 89 || launch.device.version == 120;
  for (const unsigned lane : frame.lanes()) {
    frame.words(0)[lane] = rank % launch.device.processors;
    frame.words(1)[lane] = launch.device.processors;
    frame.words(2)[lane] = is_small ? 48 : 64;
    frame.words(3)[lane] = launch.shared_bytes();
  }
}

void launch_id(const Frame& frame) {
  for (const unsigned lane : frame.lanes()) set_pair(frame, lane, frame.wave.launch.id);
}

}  // namespace

void add_system_handlers(Registry& registry) {
  namespace op = ir::op;
  registry.add<simple<print>>(op::print);
  registry.add<simple<fail_assertion>>(op::fail_assertion);
  registry.add<simple<interrupt_host>>(op::interrupt_host);
  registry.add<simple<heap_allocate>>(op::heap_allocate);
  registry.add<simple<heap_free>>(op::heap_free);
  registry.add<simple<processor_state>>(op::processor_state);
  registry.add<simple<launch_id>>(op::launch_id);
}

}  // namespace lanewise::executive
