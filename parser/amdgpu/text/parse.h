// What the scanner and the grammar share.
#pragma once

#include <deque>

#include "parser/amdgpu/text/syntax.h"

namespace lanewise::parser::amdgpu::text {

class Assembler;

/// Hands each label and statement to the assembler as soon as it is read.
void parse(std::string_view text, Assembler& assembler);

struct Span {
  const char *begin, *end;
  [[nodiscard]] std::string_view text() const { return {begin, end}; }
};

class TreeBuilder {
 public:
  TreeBuilder(const char* start, Assembler& target) : assembler(target), position(start) {}

  /// The nodes in `parts` give up their contents.
  Node* make(Node::Kind kind, Span all, Span word, std::initializer_list<Node*> parts = {});
  /// A name or a string, which may have a variant.
  Node* name(Span token);
  static Node* append(Node* parent, Node* part);
  static Node* finish(Node* list, Node::Kind kind, Span all, Span word);
  /// Ends the life of every node.
  void end_line() { nodes_.clear(); }

  Assembler& assembler;
  const char* position;
  const char* opened_at = nullptr;  ///< The start of a comment or block that must be closed.

 private:
  std::deque<Node> nodes_;
};

}  // namespace lanewise::parser::amdgpu::text
