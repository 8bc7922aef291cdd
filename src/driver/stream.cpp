#include "src/driver/stream.h"

#include <algorithm>
#include <thread>

#include "src/driver/graph.h"

namespace lanewise::driver {
namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned no_timing = 2, interprocess = 4, external_event = 1;

/// How many pieces of work this thread is inside. A host function must not wait for itself.
constinit thread_local unsigned work_depth = 0;

void pause() {
  const Unlocked unlocked(Unlocked::For::host);
  std::this_thread::sleep_for(std::chrono::microseconds(50));
}

void wait_until_idle(const unsigned& running) {
  while (running != 0 && work_depth == 0) pause();
}

// NOLINTBEGIN(misc-multiple-inheritance): it joins lambdas.
template <class... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
// NOLINTEND(misc-multiple-inheritance)

}  // namespace

void check(const Work& work) {
  if (const auto* copy = std::get_if<Copy>(&work)) check(*copy);
  if (const auto* fill = std::get_if<Fill>(&work)) check(*fill);
  if (const auto* call = std::get_if<HostCall>(&work)) require(call->function != nullptr);
}

void perform(const Work& work) {
  std::visit(
      Overloaded{[](const KernelCall& call) { perform(call); },
                 [](const Copy& copy) { perform(copy); }, [](const Fill& fill) { perform(fill); },
                 [](const HostCall& call) {
                   const Unlocked unlocked(Unlocked::For::host);
                   call.function(call.data);
                 },
                 [](const ChildGraph& child) { perform(*child.graph); }, [](const Nothing&) {},
                 [](const EventWait&) {},
                 [](const EventRecord& record) {
                   record.event->time = Clock::now();
                   record.event->capture = nullptr;
                 },
                 [](const Allocate& allocate) { enter(allocate.allocation); },
                 [](const Free& free) { remove(free.address); }},
      work);
}

Stream& Stream::from_handle(const void* handle) {
  constexpr u64 per_thread_handle = 2;
  const u64 number = address_of(handle);
  if (number > per_thread_handle) {
    auto* stream = find<Stream>(handle);
    require(stream != nullptr, Status::invalid_handle);
    stream->owner->require_healthy();
    return *stream;
  }
  const bool per_thread = number == per_thread_handle || (number == 0 && entry().per_thread);
  Context& owner = context();
  Stream*& stream = owner.default_streams[per_thread ? thread_state().id : 0];
  if (stream == nullptr) {
    stream = &make<Stream>(&owner);
    stream->is_default = true;
    stream->is_legacy = !per_thread;
  }
  return *stream;
}

void Stream::retiring() {
  if (capture) abandon_capture(*this);
}

Running::Running(Stream& stream) : stream_(share(stream)) {
  forbid_implicit_wait(stream);
  ++work_depth;
  ++stream.running;
  ++stream.owner->running;
}

Running::~Running() {
  --work_depth;
  --stream_->running;
  --stream_->owner->running;
}

Stream& default_stream() { return Stream::from_handle(nullptr); }

Stream* create_stream(unsigned flags, int priority) {
  int least = 0, greatest = 0;
  priority_range(&least, &greatest);
  require(flags <= 1);
  auto& stream = make<Stream>(&context());
  stream.flags = flags;
  stream.priority = std::clamp(priority, greatest, least);
  return &stream;
}

void destroy_stream(Stream& stream) {
  require(!stream.is_default, Status::invalid_handle);
  retire(stream);
}

void priority_range(int* least, int* greatest) {
  context();
  give(least, is_hip() ? 1 : 0);
  give(greatest, is_hip() ? -1 : -5);
}

void synchronize_stream(Stream& stream) {
  forbid_capture(stream);
  forbid_implicit_wait(stream);
  const auto held = share(stream);
  wait_until_idle(stream.running);
  stream.owner->require_healthy();
}

void query_stream(Stream& stream) {
  forbid_capture(stream);
  forbid_implicit_wait(stream);
  require(stream.running == 0, Status::not_ready);
}

void wait_for_work_in(const Context& context) {
  wait_until_idle(context.running);
  context.require_healthy();
}

void stream_attribute(Stream& stream, int attribute, std::array<u64, 8>& value) {
  constexpr int priority = 8;
  value = attribute == priority ? std::array<u64, 8>{static_cast<u32>(stream.priority)}
                                : stream.attributes[attribute];
}

void set_stream_attribute(Stream& stream, int attribute, const std::array<u64, 8>& value) {
  stream.attributes[attribute] = value;
}

void submit(Stream& stream, Work work) {
  if (stream.capture) return capture(stream, std::move(work));
  const Running running(stream);
  perform(work);
}

void launch_host_function(Stream& stream, void (*function)(void*), void* data) {
  require(function != nullptr);
  submit(stream, HostCall{function, data});
}

void add_callback(void* stream, void (*callback)(void*, Status, void*), void* data,
                  unsigned flags) {
  auto& queue = checked<Stream>(stream);
  require(callback != nullptr && flags == 0);
  forbid_capture(queue);
  const Running running(queue);
  const Unlocked unlocked(Unlocked::For::host);
  callback(stream, Status::success, data);
}

u64 allocate_from_pool(std::size_t bytes, Pool& pool, Stream& stream) {
  if (bytes == 0) return 0;
  const auto allocation = new_allocation(pool, bytes);
  submit(stream, Allocate{allocation});
  enter(allocation);  // Later nodes of a capture refer to it before the graph runs.
  return allocation->address;
}

u64 allocate_in_stream(std::size_t bytes, Stream& stream) {
  return allocate_from_pool(bytes, *current_pool(*stream.owner->gpu), stream);
}

void release_in_stream(u64 address, Stream& stream) {
  if (address == 0) return;
  const Allocation& allocation = known_allocation(address);
  require(allocation.address == address && allocation.kind == Allocation::Kind::device &&
          !allocation.is_variable);
  submit(stream, Free{address});
}

void wait_for_value(Stream& stream, u64 address, unsigned size, u64 value, unsigned test,
                    u64 mask) {
  constexpr std::chrono::seconds patience(5);
  if (stream.capture) fail(ErrorKind::unsupported, "{} cannot be captured", entry().name);
  require(test < 4 && address % size == 0);
  const unsigned unused = 64 - 8 * size;
  const auto holds = [&] {
    u64 seen = 0;
    perform(copy_to_host(address_of(&seen), address, size));
    seen &= mask;
    return std::array{static_cast<s64>((seen - value) << unused) >= 0, seen == value,
                      (seen & value) != 0, (~(seen | value) & mask) << unused != 0}[test];
  };
  const Running running(stream);
  for (const auto start = Clock::now(); !holds(); pause()) {
    if (Clock::now() - start < patience) continue;
    fail(ErrorKind::unsupported,
         "{}: no other thread wrote the value in {} s; a stream cannot wait for a later call",
         entry().name, patience.count());
  }
}

void copy_batch(const u64* to, const u64* from, const std::size_t* sizes, std::size_t count, void*,
                void*, std::size_t, Stream& stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && count != 0);
  const auto held = share(stream);
  for (std::size_t i = 0; i < count; ++i) submit(stream, copy_anywhere(to[i], from[i], sizes[i]));
}

Event* create_event(unsigned flags) {
  Context& owner = context();
  require((flags < 8 || is_hip()) && (flags & (interprocess | no_timing)) != interprocess);
  auto& event = make<Event>(&owner);
  event.flags = flags;
  return &event;
}

void destroy_event(Event& event) {
  event.owner->require_healthy();
  retire(event);
}

void record_event(Event& event, Stream& stream, unsigned flags) {
  require(flags <= external_event);
  require(event.owner == stream.owner, Status::invalid_handle);
  require(flags == 0 || stream.capture != nullptr, Status::illegal_state);
  if (!stream.capture || flags == external_event) return submit(stream, EventRecord{share(event)});
  require(!stream.capture->spoiled, Status::stream_capture_invalidated);
  event.capture = stream.capture;
  event.frontier = stream.frontier;
}

void wait_for_event(Stream& stream, Event& event, unsigned flags) {
  require(flags <= external_event);
  require(flags == 0 || stream.capture != nullptr, Status::illegal_state);
  if (flags == external_event) return submit(stream, EventWait{share(event)});
  if (stream.capture || event.capture) join(stream, event);
}

void synchronize_event(Event& event) {
  event.owner->require_healthy();
  if (!event.capture) return;
  event.capture->spoiled = true;
  refuse(event.capture->ended ? Status::invalid_value : Status::captured_event);
}

float elapsed_time(Event& start, Event& end) {
  for (Event* event : {&start, &end}) {
    synchronize_event(*event);
    require(event->time && (event->flags & no_timing) == 0, Status::invalid_handle);
  }
  return std::chrono::duration<float, std::milli>(*end.time - *start.time).count();
}

}  // namespace lanewise::driver
