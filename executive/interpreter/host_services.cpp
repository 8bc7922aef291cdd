#include "executive/interpreter/host_services.h"

#include <atomic>
#include <bit>
#include <cstdio>

#include "executive/interpreter/device_printf.h"

namespace lanewise::executive {
namespace {

constexpr u32 printf_service = 2, memory_service = 3, packet_is_ready = 1;
constexpr u64 most_message_bytes = 256 << 20, message_overhead = 128;

struct PacketHeader {
  u64 next, lanes;
  u32 service, control;
};
using Payload = std::array<std::array<u64, 8>, 64>;

/// The start of the buffer of `-mprintf-kind=buffered`. Records follow it.
struct PrintfBuffer {
  static constexpr u32 capacity = 256 << 20;
  u32 used, size;
};

/// What `grid.sync()` counts with. The rest is for launches that span several devices.
struct GridBuffer {
  u64 devices_barrier;
  u32 device, devices;
  u64 threads_before, all_threads;
  u32 barrier[2], blocks;
};

template <class T>
T* at(u64 address) {
  return reinterpret_cast<T*>(host_pointer(address));
}

/// Removes a number from the front of a message, which counts as zero where it is too short.
template <class T>
T take(std::string_view& bytes) {
  T value = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof(T)));
  return value;
}

/// The lowest bit of a control word chooses standard error.
std::size_t print(u64 control, std::string_view format, std::string_view arguments) {
  const std::string text = format_packed(format, arguments);
  std::FILE* stream = (control & 1) != 0 ? stderr : stdout;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
  return text.size();
}

}  // namespace

/// The start of the hostcall buffer. The packets' headers follow it, and then their payloads.
struct HostServices::Hostcalls {
  u64 headers, payloads, doorbell;
  u64 free_stack, ready_stack;  ///< Packets' numbers, each with a tag above `index_mask`.
  u64 index_mask;
  /// The doorbell. A wave interrupts the host only for a signal that has a mailbox.
  struct {
    u64 kind, value, mailbox_address, unused[5];
  } signal;
  u64 mailbox;

  static u64 header(u64 buffer, u64 packet) {
    return buffer + sizeof(Hostcalls) + packet * sizeof(PacketHeader);
  }
};

HostServices::HostServices(const ir::HostServices& wanted, GlobalMemory& memory, SlabHeap& heap,
                           std::span<std::byte> parameters, u64 waves, u32 cooperating_blocks)
    : wanted_(wanted), memory_(memory), heap_(heap), packets_(std::bit_ceil(waves + 1)) {
  const auto pass = [&](u32 offset, u64 address) {
    std::memcpy(&parameters[offset], &address, sizeof(address));
  };
  if (wanted.heap_offset) pass(*wanted.heap_offset, heap.table());
  if (wanted.grid_offset && cooperating_blocks != 0) {
    grid_buffer_ = memory.allocate(sizeof(GridBuffer), "the grid's barrier");
    at<GridBuffer>(grid_buffer_)->blocks = cooperating_blocks;
    pass(*wanted.grid_offset, grid_buffer_);
  }
  if (wanted.hostcall_offset) {
    const u64 payloads = Hostcalls::header(0, packets_);
    const u64 buffer =
        memory.allocate(payloads + packets_ * sizeof(Payload), "the hostcall buffer");
    *at<Hostcalls>(buffer) = {
        .headers = Hostcalls::header(buffer, 0),
        .payloads = buffer + payloads,
        .doorbell = buffer + offsetof(Hostcalls, signal),
        .free_stack = packets_ - 1,
        .index_mask = packets_ - 1,
        .signal = {.kind = 1, .mailbox_address = buffer + offsetof(Hostcalls, mailbox)}};
    // Packet 0 is not used, since its number ends a stack.
    for (u64 packet = 1; packet < packets_; ++packet)
      at<PacketHeader>(Hostcalls::header(buffer, packet))->next = packet - 1;
    hostcall_buffer_ = buffer;
    pass(*wanted.hostcall_offset, buffer);
  }
  if (wanted.printf_offset) {
    printf_buffer_ = memory.allocate(PrintfBuffer::capacity, "the printf buffer");
    at<PrintfBuffer>(printf_buffer_)->size = PrintfBuffer::capacity;
    pass(*wanted.printf_offset, printf_buffer_);
  }
}

HostServices::~HostServices() {
  try {
    if (printf_buffer_ != 0) print_buffered();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lanewise: warning: %s\n", error.what());
  }
  for (const u64 buffer : {hostcall_buffer_, printf_buffer_, grid_buffer_}) {
    if (buffer != 0) memory_.release(buffer);
  }
}

/// A lane's slot is a descriptor and up to seven words. The descriptor has a bit for the start of a
/// message, one for its end, the count of words from bit 5, and the message's number from bit 8.
void HostServices::append_to_message(std::span<u64, 8> slot) {
  constexpr u64 begins = 1, ends = 2;
  const u64 descriptor = slot[0];
  u64 number = descriptor >> 8;
  if ((descriptor & begins) != 0) {
    messages_[number = ++last_message_];
    message_bytes_ += message_overhead;
  }
  const auto message = messages_.find(number);
  if (message == messages_.end())
    fail(ErrorKind::illegal_instruction, "a hostcall adds to a message that was not begun");
  const std::span words = std::as_bytes(slot.subspan(1, descriptor >> 5 & 7));
  message->second.append(reinterpret_cast<const char*>(words.data()), words.size());
  message_bytes_ += words.size();
  if (message_bytes_ > most_message_bytes) {
    fail(ErrorKind::out_of_resources, "unfinished printf calls can hold at most {} MiB",
         most_message_bytes >> 20);
  }
  slot[0] = number << 8;
  if ((descriptor & ends) == 0) return;
  std::string_view rest = message->second;
  const auto control = take<u64>(rest);
  const std::string_view format = take_packed_string(rest);
  slot[0] = print(control, format, rest);
  message_bytes_ -= message->second.size() + message_overhead;
  messages_.erase(message);
}

void HostServices::answer(u32 service, std::span<u64, 8> slot) {
  if (service == printf_service) return append_to_message(slot);
  if (service != memory_service) {
    fail(ErrorKind::unsupported,
         "hostcall service {} is not supported; printf, assert and malloc are", service);
  }
  // The slot has an address to free, or else zero and a size.
  if (slot[0] != 0) return heap_.release(slot[0]);
  slot[0] = heap_.allocate(slot[1]);
}

void HostServices::serve(const Frame& frame) {
  if (hostcall_buffer_ == 0) return;
  const std::scoped_lock lock(lock_);
  auto* payloads = at<Payload>(Hostcalls::header(hostcall_buffer_, packets_));
  u64 next = std::atomic_ref(at<Hostcalls>(hostcall_buffer_)->ready_stack).exchange(0);
  try {
    for (u64 served = 0; next != 0; ++served) {
      if (served == packets_)
        fail(ErrorKind::illegal_instruction, "the hostcall buffer is corrupt");
      const u64 packet = next % packets_;
      PacketHeader& header = *at<PacketHeader>(Hostcalls::header(hostcall_buffer_, packet));
      for (const unsigned lane : SetBits{header.lanes})
        answer(header.service, payloads[packet][lane]);
      next = header.next;  // The wave may reuse the packet once it is answered.
      std::atomic_ref(header.control).fetch_and(~packet_is_ready);
    }
  } catch (const Error& error) {
    frame.fail(error.kind(), frame.first_lane(), error.what());
  }
}

/// A record starts with a control word, which has its size from bit 2. Bit 1 says that a hash
/// stands in place of the format.
void HostServices::print_buffered() const {
  constexpr u32 room = PrintfBuffer::capacity - sizeof(PrintfBuffer), nearly_full = room - 65536;
  const u32 used = std::min(at<PrintfBuffer>(printf_buffer_)->used, room);
  std::string_view records(at<char>(printf_buffer_ + sizeof(PrintfBuffer)), used);
  while (!records.empty()) {
    const auto control = take<u32>(records);
    const u32 size = (control >> 2) - sizeof(control);
    if (size > records.size())
      fail(ErrorKind::invalid_value, "the printf buffer ends with an unfinished record");
    std::string_view rest = records.substr(0, size);
    records.remove_prefix(size);
    std::string_view format;
    if ((control & 2) == 0) {
      format = take_packed_string(rest);
    } else if (const auto known = wanted_.formats->find(take<u64>(rest));
               known != wanted_.formats->end()) {
      format = known->second;
    } else {
      fail(ErrorKind::invalid_value, "the module's metadata lacks a format that printf uses");
    }
    print(control, format, rest);
  }
  if (used > nearly_full) {
    fail(ErrorKind::out_of_resources, "a launch can buffer {} MiB for printf; later text is lost",
         PrintfBuffer::capacity >> 20);
  }
}

}  // namespace lanewise::executive
