#include "src/driver/graph.h"

#include <algorithm>
#include <queue>

namespace lanewise::driver {
namespace {

Graph* child_of(const Node& node) {
  const auto* child = std::get_if<ChildGraph>(node.work.get());
  return child != nullptr ? child->graph.get() : nullptr;
}

std::shared_ptr<Graph> copy_of(const Graph& graph, unsigned depth = 0) {
  constexpr unsigned most_depth = 1000;
  if (depth > most_depth)
    fail(ErrorKind::invalid_value, "graphs can be nested at most {} deep", most_depth);
  auto copy = std::make_shared<Graph>();
  for (const auto& original : graph.nodes) {
    Node& node = *copy->nodes.emplace_back(std::make_shared<Node>());
    node.graph = copy.get();
    node.work = original->work;
    if (const Graph* child = child_of(node))
      node.work = std::make_shared<Work>(ChildGraph{copy_of(*child, depth + 1)});
    copy->copies[original->id] = &node;
  }
  for (const auto& original : graph.nodes) {
    for (const Node* before : original->dependencies)
      copy->copies[original->id]->dependencies.push_back(copy->copies[before->id]);
  }
  return copy;
}

void publish_node(Node& node) {
  publish(share(node));
  Graph* child = child_of(node);
  if (child == nullptr) return;
  child->is_child = true;
  publish(share(*child));
  for (const auto& inner : child->nodes) publish_node(*inner);
}

std::unordered_map<const Node*, std::size_t> positions(const Graph& graph) {
  std::unordered_map<const Node*, std::size_t> result;
  for (const auto& node : graph.nodes) result.emplace(node.get(), result.size());
  return result;
}

std::vector<Node*> in_order(const Graph& graph) {
  auto position = positions(graph);
  std::vector<std::vector<std::size_t>> dependents(graph.nodes.size());
  std::vector<std::size_t> waiting;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (const auto& node : graph.nodes) {
    for (const Node* before : node->dependencies)
      dependents[position[before]].push_back(waiting.size());
    if (node->dependencies.empty()) ready.push(waiting.size());
    waiting.push_back(node->dependencies.size());
  }
  std::vector<Node*> order;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    order.push_back(graph.nodes[next].get());
    for (const std::size_t after : dependents[next]) {
      if (--waiting[after] == 0) ready.push(after);
    }
  }
  if (order.size() != graph.nodes.size()) fail(ErrorKind::invalid_value, "the graph has a cycle");
  return order;
}

/// Other threads may change the nodes while they run, so their work is taken first.
void perform(const std::vector<Node*>& order) {
  std::vector<std::shared_ptr<const Work>> works;
  works.reserve(order.size());
  for (const Node* node : order) {
    if (node->enabled) works.push_back(node->work);
  }
  for (const auto& work : works) perform(*work);
}

void give_list(const std::vector<Node*>& nodes, Node** list, u64* edges, std::size_t& count) {
  if (list != nullptr) {
    std::fill_n(list, count, nullptr);
    std::copy_n(nodes.begin(), std::min(count, nodes.size()), list);
    if (edges != nullptr) std::fill_n(edges, count, 0);
  }
  count = list != nullptr ? std::min(count, nodes.size()) : nodes.size();
}

template <class Wanted>
std::vector<Node*> nodes_where(const Graph& graph, Wanted wanted) {
  std::vector<Node*> nodes;
  for (const auto& node : graph.nodes) {
    if (wanted(*node)) nodes.push_back(node.get());
  }
  return nodes;
}

bool depends(const Node& node, const Node* on) {
  return std::ranges::count(node.dependencies, on) != 0;
}

/// Why one graph cannot take the work of another, if it cannot.
UpdateResult compare(const Graph& old, const Graph& next) {
  constexpr int topology_changed = 2, type_changed = 3;
  if (old.nodes.size() != next.nodes.size()) return {topology_changed};
  auto old_position = positions(old), next_position = positions(next);
  for (std::size_t i = 0; i < old.nodes.size(); ++i) {
    Node &was = *old.nodes[i], &is = *next.nodes[i];
    if (!std::ranges::equal(was.dependencies, is.dependencies, [&](Node* a, Node* b) {
          return old_position[a] == next_position[b];
        })) {
      return {topology_changed, &is};
    }
    if (was.work->index() != is.work->index()) return {type_changed, &is};
    if (child_of(was) == nullptr) continue;
    if (const UpdateResult inner = compare(*child_of(was), *child_of(is)); inner.result != 0)
      return inner;
  }
  return {};
}

}  // namespace

void Node::retiring() {
  if (Graph* child = child_of(*this)) retire(*child);
}

void Graph::retiring() {
  for (const auto& node : nodes) retire(*node);
}

Graph* create_graph(unsigned flags) {
  platform();
  require(flags == 0);
  return &make<Graph>(nullptr);
}

Graph* clone_graph(Graph& graph) {
  const auto clone = copy_of(graph);
  publish(clone);
  for (const auto& node : clone->nodes) publish_node(*node);
  return clone.get();
}

void destroy_graph(Graph& graph) {
  require(!graph.is_child);
  for (const auto& capture : platform().captures)
    require(capture->graph.get() != &graph, Status::illegal_state);
  retire(graph);
}

Node* find_in_clone(Node& original, Graph& clone) {
  require(clone.copies.contains(original.id));
  return &checked<Node>(clone.copies[original.id]);
}

void perform(const Graph& graph) { perform(in_order(graph)); }

std::vector<Node*> nodes_in(const Graph& graph, Node* const* handles, std::size_t count) {
  require(handles != nullptr || count == 0);
  std::vector<Node*> nodes(handles, handles + count);
  for (const Node* node : nodes) require(checked<Node>(node).graph == &graph);
  return nodes;
}

Node* add_node(Graph& graph, Node* const* dependencies, std::size_t count, Work work) {
  check(work);
  const auto node = std::make_shared<Node>();
  node->graph = &graph;
  node->dependencies = nodes_in(graph, dependencies, count);
  require(std::set(node->dependencies.begin(), node->dependencies.end()).size() == count);
  node->work = std::make_shared<Work>(std::move(work));
  graph.nodes.push_back(node);
  publish_node(*node);
  return node.get();
}

void set_work(Node& node, Work work) {
  require(work.index() == node.work->index());
  check(work);
  if (const auto* child = std::get_if<ChildGraph>(&work))
    require(compare(*child_of(node), *child->graph).result == 0);
  if (auto* call = std::get_if<KernelCall>(&work)) {  // The node keeps its attributes.
    const LaunchShape& was = work_of<KernelCall>(node).shape;
    call->shape.cooperative = was.cooperative;
    if (!call->shape.cluster) call->shape.cluster = was.cluster;
  }
  node.work = std::make_shared<Work>(std::move(work));
}

void destroy_node(Node& node) {
  Graph& graph = *node.graph;
  for (const auto& other : graph.nodes) std::erase(other->dependencies, &node);
  std::erase(graph.nodes, graph.removed.emplace_back(share(node)));
  retire(node);
  node.work = std::make_shared<Work>(Nothing{});
}

void node_type(Node& node, int& type) {
  constexpr int semaphore_types = 2, first_semaphore_type = 8;
  type = node.work->index();
  if (type >= first_semaphore_type) type += semaphore_types;
}

ChildGraph child_graph(Graph& graph) { return {copy_of(graph, 1)}; }

void list_nodes(Graph& graph, Node** list, std::size_t& count) {
  give_list(nodes_where(graph, [](const Node&) { return true; }), list, nullptr, count);
}

void list_roots(Graph& graph, Node** list, std::size_t& count) {
  give_list(nodes_where(graph, [](const Node& node) { return node.dependencies.empty(); }), list,
            nullptr, count);
}

void list_dependencies(Node& node, Node** list, u64* edges, std::size_t& count) {
  give_list(node.dependencies, list, edges, count);
}

void list_dependents(Node& node, Node** list, u64* edges, std::size_t& count) {
  give_list(nodes_where(*node.graph, [&](const Node& other) { return depends(other, &node); }),
            list, edges, count);
}

void list_edges(Graph& graph, Node** from, Node** to, u64* edges, std::size_t& count) {
  require((from == nullptr) == (to == nullptr));
  std::vector<Node*> starts, ends;
  for (const auto& node : graph.nodes) {
    starts.insert(starts.end(), node->dependencies.begin(), node->dependencies.end());
    ends.resize(starts.size(), node.get());
  }
  std::size_t room = count;
  give_list(starts, from, edges, room);
  give_list(ends, to, edges, count);
}

void add_edges(Graph& graph, Node* const* from, Node* const* to, u64* /*edges*/,
               std::size_t count) {
  const auto starts = nodes_in(graph, from, count), ends = nodes_in(graph, to, count);
  for (std::size_t i = 0; i < count; ++i) {
    require(starts[i] != ends[i] && !depends(*ends[i], starts[i]));
    ends[i]->dependencies.push_back(starts[i]);
  }
}

void remove_edges(Graph& graph, Node* const* from, Node* const* to, u64* /*edges*/,
                  std::size_t count) {
  const auto starts = nodes_in(graph, from, count), ends = nodes_in(graph, to, count);
  for (std::size_t i = 0; i < count; ++i)
    require(std::erase(ends[i]->dependencies, starts[i]) != 0);
}

Executable* instantiate(Graph& graph, u64 flags) {
  constexpr u64 device_launch = 4;
  if ((flags & device_launch) != 0) fail(ErrorKind::unsupported, "kernels cannot launch graphs");
  require(flags < 16);
  const auto executable = std::make_shared<Executable>();
  executable->graph = copy_of(graph);
  executable->order = in_order(*executable->graph);
  executable->flags = flags;
  publish(executable);
  return executable.get();
}

Executable* instantiate_with_log(Graph& graph, Node** bad_node, char* log, std::size_t log_bytes) {
  give(bad_node, nullptr);
  give_text(log, log_bytes, "");
  return instantiate(graph, 0);
}

Executable* instantiate_with(Graph& graph, InstantiateParameters& parameters) {
  parameters.bad_node = nullptr;
  parameters.result = 1;
  Executable* executable = instantiate(graph, parameters.flags);
  parameters.result = 0;
  return executable;
}

void launch_graph(Executable& executable, Stream& stream) {
  forbid_capture(stream);
  const Running running(stream);
  perform(executable.order);
}

Node& instance_of(Executable& executable, const Node& node) {
  const auto found = executable.graph->copies.find(node.id);
  require(found != executable.graph->copies.end());
  return *found->second;
}

void set_enabled(Executable& executable, Node& node, unsigned enabled) {
  require(std::holds_alternative<KernelCall>(*node.work) ||
          std::holds_alternative<Copy>(*node.work) || std::holds_alternative<Fill>(*node.work));
  instance_of(executable, node).enabled = enabled != 0;
}

void update(Executable& executable, Graph& graph, UpdateResult& result) {
  result = compare(*executable.graph, graph);
  require(result.result == 0, Status::graph_exec_update_failure);
  const auto next = copy_of(graph);
  for (std::size_t i = 0; i < next->nodes.size(); ++i)
    executable.graph->nodes[i]->work = next->nodes[i]->work;
}

void update_with_node(Executable& executable, Graph& graph, Node** node, int* result) {
  UpdateResult outcome = compare(*executable.graph, graph);
  give(node, outcome.node);
  give(result, outcome.result);
  update(executable, graph, outcome);
}

}  // namespace lanewise::driver
