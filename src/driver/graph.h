// Graphs of work. Their nodes run one at a time, the oldest ready one first, so every kind of edge
// is a full dependency and the data that the APIs attach to edges is ignored.
#pragma once

#include <unordered_map>

#include "src/driver/stream.h"

namespace lanewise::driver {

struct Node : Object {
  static constexpr Status bad_handle = Status::invalid_value;
  void retiring() override;

  Graph* graph = nullptr;
  std::shared_ptr<const Work> work;
  std::vector<Node*> dependencies;
  bool enabled = true;
};

struct Graph : Object {
  static constexpr Status bad_handle = Status::invalid_value;
  void retiring() override;

  bool is_child = false;
  std::vector<std::shared_ptr<Node>> nodes;
  std::vector<std::shared_ptr<Node>> removed;  ///< A capture may still point to them.
  std::unordered_map<u64, Node*> copies;       ///< In a clone, by the id of the original.
};

struct Executable : Object {
  static constexpr Status bad_handle = Status::invalid_value;
  std::shared_ptr<Graph> graph;  ///< A clone, to which clients have no handle.
  std::vector<Node*> order;
  u64 flags = 0;
};

Graph* create_graph(unsigned flags);
Graph* clone_graph(Graph& graph);
void destroy_graph(Graph& graph);
Node* find_in_clone(Node& original, Graph& clone);
void perform(const Graph& graph);

/// Checks a list of handles.
std::vector<Node*> nodes_in(const Graph& graph, Node* const* handles, std::size_t count);
Node* add_node(Graph& graph, Node* const* dependencies, std::size_t count, Work work);
void set_work(Node& node, Work work);
void destroy_node(Node& node);
void node_type(Node& node, int& type);

/// The node's work, which must be of this kind.
template <class Kind>
const Kind& work_of(const Node& node) {
  return deref(std::get_if<Kind>(node.work.get()));
}

ChildGraph child_graph(Graph& graph);

/// Each of these fills a list of `count` places, or if it is null only counts.
void list_nodes(Graph& graph, Node** list, std::size_t& count);
void list_roots(Graph& graph, Node** list, std::size_t& count);
void list_dependencies(Node& node, Node** list, u64* edges, std::size_t& count);
void list_dependents(Node& node, Node** list, u64* edges, std::size_t& count);
void list_edges(Graph& graph, Node** from, Node** to, u64* edges, std::size_t& count);
void add_edges(Graph& graph, Node* const* from, Node* const* to, u64* edges, std::size_t count);
void remove_edges(Graph& graph, Node* const* from, Node* const* to, u64* edges, std::size_t count);

/// The same calls as they were before edges had data.
namespace plain {
inline void list_dependencies(Node& node, Node** list, std::size_t& count) {
  driver::list_dependencies(node, list, nullptr, count);
}
inline void list_dependents(Node& node, Node** list, std::size_t& count) {
  driver::list_dependents(node, list, nullptr, count);
}
inline void list_edges(Graph& graph, Node** from, Node** to, std::size_t& count) {
  driver::list_edges(graph, from, to, nullptr, count);
}
inline void add_edges(Graph& graph, Node* const* from, Node* const* to, std::size_t count) {
  driver::add_edges(graph, from, to, nullptr, count);
}
inline void remove_edges(Graph& graph, Node* const* from, Node* const* to, std::size_t count) {
  driver::remove_edges(graph, from, to, nullptr, count);
}
inline void set_frontier(Stream& stream, Node* const* nodes, std::size_t count, unsigned replace) {
  driver::set_frontier(stream, nodes, nullptr, count, replace);
}
inline void capture_info(Stream& stream, int& status, u64* id, Graph** graph, Node*** frontier,
                         std::size_t* count) {
  driver::capture_info(stream, status, id, graph, frontier, nullptr, count);
}
inline void capture_id(Stream& stream, int& status, u64* id) {
  capture_info(stream, status, id, nullptr, nullptr, nullptr);
}
}  // namespace plain

/// CUDA_GRAPH_INSTANTIATE_PARAMS, and the runtime's twin.
struct InstantiateParameters {
  u64 flags;
  void* upload_stream;
  Node* bad_node;
  int result;
};

/// CUgraphExecUpdateResultInfo and its twin.
struct UpdateResult {
  int result;
  Node *node, *from_node;
};

Executable* instantiate(Graph& graph, u64 flags);
Executable* instantiate_with_log(Graph& graph, Node** bad_node, char* log, std::size_t log_bytes);
Executable* instantiate_with(Graph& graph, InstantiateParameters& parameters);
void launch_graph(Executable& executable, Stream& stream);
/// The executable's copy of a node.
Node& instance_of(Executable& executable, const Node& node);
void set_enabled(Executable& executable, Node& node, unsigned enabled);
void update(Executable& executable, Graph& graph, UpdateResult& result);
void update_with_node(Executable& executable, Graph& graph, Node** node, int* result);

}  // namespace lanewise::driver
