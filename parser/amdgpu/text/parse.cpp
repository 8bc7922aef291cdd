#include "parser/amdgpu/text/parse.h"

namespace lanewise::parser::amdgpu::text {
namespace {

constexpr std::size_t most_nodes = 1 << 20;
constexpr u16 most_depth = 256;

}  // namespace

Node* TreeBuilder::make(Node::Kind kind, Span all, Span word, std::initializer_list<Node*> parts) {
  if (nodes_.size() >= most_nodes) refuse(all.text(), "a line can have at most 2^20 terms");
  Node* node = &nodes_.emplace_back(Node{.kind = kind, .text = all.text(), .word = word.text()});
  for (Node* part : parts) append(node, part);
  return node;
}

Node* TreeBuilder::name(Span token) {
  const bool quoted = *token.begin == '"';
  Node* node = make(quoted ? Node::Kind::string : Node::Kind::name, token, token);
  const std::string_view text = node->text;
  const std::size_t end = quoted ? text.rfind('"') + 1 : std::min(text.find('@'), text.size());
  node->word = quoted ? text.substr(1, end - 2) : text.substr(0, end);
  node->variant = text.substr(end);
  return node;
}

Node* TreeBuilder::append(Node* parent, Node* part) {
  if (part->depth >= most_depth) refuse(part->text, "this is nested too deeply");
  parent->depth = std::max<u16>(parent->depth, part->depth + 1);
  parent->parts.push_back(std::move(*part));
  return parent;
}

Node* TreeBuilder::finish(Node* list, Node::Kind kind, Span all, Span word) {
  list->kind = kind;
  list->text = all.text();
  list->word = word.text();
  return list;
}

}  // namespace lanewise::parser::amdgpu::text
