// Records the work of streams as a graph.
#include <algorithm>

#include "src/driver/graph.h"

namespace lanewise::driver {
namespace {

constexpr int global_mode = 0, relaxed_mode = 2;
constexpr unsigned non_blocking = 1;

template <class Affects>
void spoil_captures(Status status, Affects affects) {
  bool any = false;
  for (const auto& capture : platform().captures) {
    if (affects(*capture)) capture->spoiled = any = true;
  }
  require(!any, status);
}

void spoil_unless(bool holds, Capture& capture, Status status) {
  if (holds) return;
  capture.spoiled = true;
  refuse(status);
}

/// Whether the legacy stream would wait for the capture.
bool blocks(const Capture& capture, const Stream& stream) {
  return stream.is_legacy && std::ranges::any_of(capture.streams, [&](const Stream* other) {
           return other->owner == stream.owner && other->flags != non_blocking;
         });
}

void begin(Stream& stream, Graph* graph, std::vector<Node*> frontier, int mode) {
  require(mode >= global_mode && mode <= relaxed_mode);
  require(!stream.is_legacy, Status::stream_capture_unsupported);
  require(!stream.capture, Status::illegal_state);
  stream.capture =
      std::make_shared<Capture>(Capture{share(graph != nullptr ? *graph : *create_graph(0)),
                                        {&stream},
                                        mode,
                                        thread_state().id,
                                        graph == nullptr});
  stream.frontier = std::move(frontier);
  platform().captures.push_back(stream.capture);
}

void finish(const std::shared_ptr<Capture>& capture) {
  capture->ended = true;
  for (Stream* stream : capture->streams) {
    stream->capture = nullptr;
    stream->frontier.clear();
  }
  std::erase(platform().captures, capture);
  if (capture->spoiled && capture->owns_graph) retire(*capture->graph);
  capture->graph = nullptr;
}

/// Whether the first stream has waited for all work of the others.
bool is_joined(const Capture& capture) {
  std::set<const Node*> before;
  for (std::vector<Node*> next = capture.streams[0]->frontier; !next.empty();) {
    const Node* node = next.back();
    next.pop_back();
    if (before.insert(node).second)
      next.insert(next.end(), node->dependencies.begin(), node->dependencies.end());
  }
  return std::ranges::all_of(capture.streams, [&](const Stream* stream) {
    return std::ranges::all_of(stream->frontier, [&](Node* node) { return before.contains(node); });
  });
}

void extend(std::vector<Node*>& frontier, const std::vector<Node*>& nodes) {
  for (Node* node : nodes) {
    if (std::ranges::count(frontier, node) == 0) frontier.push_back(node);
  }
}

}  // namespace

void begin_capture(Stream& stream, int mode) { begin(stream, nullptr, {}, mode); }

void begin_capture_into(Stream& stream, Graph& graph, Node* const* dependencies,
                        const void* /*edges*/, std::size_t count, int mode) {
  begin(stream, &graph, nodes_in(graph, dependencies, count), mode);
}

void end_capture(Stream& stream, Graph** graph) {
  give(graph, nullptr);
  const auto capture = stream.capture;
  require(capture != nullptr, Status::illegal_state);
  spoil_unless(capture->streams[0] == &stream, *capture, Status::stream_capture_unmatched);
  Status status = Status::success;
  if (!is_joined(*capture)) status = Status::stream_capture_unjoined;
  if (capture->spoiled) status = Status::stream_capture_invalidated;
  if (capture->mode != relaxed_mode && capture->thread != thread_state().id)
    status = Status::stream_capture_wrong_thread;
  capture->spoiled = status != Status::success;
  if (!capture->spoiled) give(graph, capture->graph.get());
  finish(capture);
  require(status == Status::success, status);
}

void abandon_capture(Stream& stream) {
  const auto capture = std::exchange(stream.capture, nullptr);
  if (capture->streams[0] != &stream) return void(std::erase(capture->streams, &stream));
  capture->spoiled = true;
  finish(capture);
}

void capture_status(Stream& stream, int& status) {
  capture_info(stream, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

void capture_info(Stream& stream, int& status, u64* id, Graph** graph, Node*** frontier,
                  const void** edges, std::size_t* count) {
  for (const auto& capture : platform().captures)
    require(!blocks(*capture, stream), Status::stream_capture_implicit);
  status = 0;
  if (!stream.capture) return;
  status = stream.capture->spoiled ? 2 : 1;
  give(id, stream.capture->id);
  give(graph, stream.capture->graph.get());
  give(frontier, stream.frontier.data());
  give(edges, nullptr);
  give(count, stream.frontier.size());
}

void set_frontier(Stream& stream, Node* const* nodes, const void* /*edges*/, std::size_t count,
                  unsigned replace) {
  require(replace <= 1);
  require(stream.capture != nullptr, Status::illegal_state);
  const std::vector<Node*> given = nodes_in(*stream.capture->graph, nodes, count);
  if (replace != 0) stream.frontier.clear();
  extend(stream.frontier, given);
}

void exchange_capture_mode(int& mode) {
  require(mode >= global_mode && mode <= relaxed_mode);
  std::swap(mode, thread_state().capture_mode);
}

void capture(Stream& stream, Work work) {
  require(!stream.capture->spoiled, Status::stream_capture_invalidated);
  stream.frontier = {add_node(*stream.capture->graph, stream.frontier.data(),
                              stream.frontier.size(), std::move(work))};
}

void join(Stream& stream, const Event& event) {
  if (!event.capture)
    return spoil_unless(!event.time, *stream.capture, Status::stream_capture_isolation);
  require(!event.capture->ended);
  require(!event.capture->spoiled, Status::stream_capture_invalidated);
  spoil_unless(!stream.is_legacy, *event.capture, Status::stream_capture_implicit);
  if (!stream.capture) {
    stream.capture = event.capture;
    stream.capture->streams.push_back(&stream);
  }
  if (stream.capture != event.capture) event.capture->spoiled = true;
  spoil_unless(stream.capture == event.capture, *stream.capture, Status::stream_capture_merge);
  extend(stream.frontier, event.frontier);
}

void forbid_capture(const Stream& stream) {
  if (stream.capture) spoil_unless(false, *stream.capture, Status::stream_capture_unsupported);
}

void forbid_captures_in(const Context& context) {
  spoil_captures(Status::stream_capture_unsupported,
                 [&](const Capture& capture) { return capture.streams[0]->owner == &context; });
}

void forbid_implicit_wait(const Stream& stream) {
  spoil_captures(Status::stream_capture_implicit,
                 [&](const Capture& capture) { return blocks(capture, stream); });
}

void forbid_unsafe_call() {
  const ThreadState& thread = thread_state();
  spoil_captures(Status::stream_capture_unsupported, [&](const Capture& capture) {
    if (thread.capture_mode == relaxed_mode || capture.mode == relaxed_mode) return false;
    return capture.thread == thread.id ||
           (thread.capture_mode == global_mode && capture.mode == global_mode);
  });
}

}  // namespace lanewise::driver
