// Streams, events, and the capture of a stream's work into a graph. Work that is not captured is
// done before the call returns, so every stream is always idle.
#pragma once

#include <chrono>

#include "src/driver/work.h"

namespace lanewise::driver {

struct Node;

struct Capture {
  std::shared_ptr<Graph> graph;
  std::vector<Stream*> streams;  ///< The first began it.
  int mode;
  u64 thread;
  bool owns_graph, spoiled = false, ended = false;
  u64 id = next_id();
};

struct Stream : Object {
  /// 0, 1 and 2 stand for the current context's default streams.
  static Stream& from_handle(const void* handle);
  void retiring() override;

  unsigned flags = 0;
  int priority = 0;
  bool is_legacy = false, is_default = false;
  unsigned running = 0;  ///< How many threads are doing its work.
  std::map<int, std::array<u64, 8>> attributes;
  std::shared_ptr<Capture> capture;
  std::vector<Node*> frontier;  ///< What the next captured node will depend on.
};

struct Event : Object {
  static constexpr Status bad_handle = Status::invalid_handle;
  unsigned flags = 0;
  std::optional<std::chrono::steady_clock::time_point> time;
  std::shared_ptr<Capture> capture;  ///< If it was last recorded in one.
  std::vector<Node*> frontier;
};

/// Marks the stream as busy, for other threads that wait for it.
class Running {
 public:
  explicit Running(Stream& stream);
  ~Running();
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

 private:
  std::shared_ptr<Stream> stream_;
};

Stream& default_stream();
Stream* create_stream(unsigned flags, int priority);
void destroy_stream(Stream& stream);
void priority_range(int* least, int* greatest);
void synchronize_stream(Stream& stream);
void query_stream(Stream& stream);
void wait_for_work_in(const Context& context);
void stream_attribute(Stream& stream, int attribute, std::array<u64, 8>& value);
void set_stream_attribute(Stream& stream, int attribute, const std::array<u64, 8>& value);

/// Does the work, or captures it.
void submit(Stream& stream, Work work);
void launch_host_function(Stream& stream, void (*function)(void*), void* data);
void add_callback(void* stream, void (*callback)(void*, Status, void*), void* data, unsigned flags);
u64 allocate_from_pool(std::size_t bytes, Pool& pool, Stream& stream);
u64 allocate_in_stream(std::size_t bytes, Stream& stream);
void release_in_stream(u64 address, Stream& stream);
/// Only another thread can make the value come, so this fails after some seconds.
void wait_for_value(Stream& stream, u64 address, unsigned size, u64 value, unsigned test, u64 mask);

template <class T>
void write_value(Stream& stream, u64 address, T value, unsigned /*flags*/) {
  submit(stream, fill_row(address, value, 1));
}

template <class T>
void wait_value(Stream& stream, u64 address, T value, unsigned test, T mask) {
  wait_for_value(stream, address, sizeof(T), value, test, mask);
}

/// The three parameters after `count` are hints.
void copy_batch(const u64* to, const u64* from, const std::size_t* sizes, std::size_t count, void*,
                void*, std::size_t, Stream& stream);
inline void copy_batch_with_index(const u64* to, const u64* from, const std::size_t* sizes,
                                  std::size_t count, void*, void*, std::size_t, std::size_t* failed,
                                  Stream& stream) {
  give(failed, SIZE_MAX);
  copy_batch(to, from, sizes, count, nullptr, nullptr, 0, stream);
}

Event* create_event(unsigned flags);
void destroy_event(Event& event);
void record_event(Event& event, Stream& stream, unsigned flags);
void wait_for_event(Stream& stream, Event& event, unsigned flags);
void synchronize_event(Event& event);
float elapsed_time(Event& start, Event& end);

void begin_capture(Stream& stream, int mode);
void begin_capture_into(Stream& stream, Graph& graph, Node* const* dependencies, const void* edges,
                        std::size_t count, int mode);
void end_capture(Stream& stream, Graph** graph);
void capture_status(Stream& stream, int& status);
void capture_info(Stream& stream, int& status, u64* id, Graph** graph, Node*** frontier,
                  const void** edges, std::size_t* count);
void set_frontier(Stream& stream, Node* const* nodes, const void* edges, std::size_t count,
                  unsigned replace);
void exchange_capture_mode(int& mode);

/// Adds a node to the stream's capture.
void capture(Stream& stream, Work work);
/// A wait for a captured event, or in a captured stream.
void join(Stream& stream, const Event& event);
/// Spoils the stream's capture and ends it.
void abandon_capture(Stream& stream);

/// These spoil the captures that the call is not allowed in, and throw if there are any.
void forbid_capture(const Stream& stream);
void forbid_captures_in(const Context& context);
void forbid_implicit_wait(const Stream& stream);
void forbid_unsafe_call();

}  // namespace lanewise::driver
