// PTX as the grammar sees it: the shape of each statement, with no meaning given to its words.
// Names are views into the source text, and offsets count its bytes.
#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/source_line.h"
#include "parser/source_text.h"

namespace lanewise::parser::ptx {

struct Expression;

/// A list that lies in the syntax's arena.
using Expressions = std::span<const Expression* const>;

struct Expression {
  enum class Kind : u8 {
    integer,
    f32,      ///< Written as 0f and eight digits.
    f64,      ///< Any other floating-point number.
    name,     ///< Perhaps with `prefix`, with a constant added, or with an `index`.
    word,     ///< A dotted word of a declaration. Its items are the numbers after it.
    pair,     ///< a|b
    vector,   ///< {a, b}
    address,  ///< [a, b]
    list,     ///< (a, b)
    generic,  ///< generic(a)
    masked,   ///< 0xff00(a), with the mask in `bits`.
  };
  Kind kind;
  bool is_unsigned = false;
  char prefix = 0;       ///< '!' or '-' before a name.
  bool indexed = false;  ///< name[bits]
  u32 offset;
  std::string_view text;
  u64 bits = 0;  ///< A number, or what is added to a name.
  Expressions items;

  [[nodiscard]] bool is_number() const { return kind <= Kind::f64; }
  [[nodiscard]] bool is_plain_name() const {
    return kind == Kind::name && prefix == 0 && bits == 0 && !indexed;
  }
};

struct Variable {
  std::string_view name;
  u32 offset = 0;
  Expressions words;            ///< Linkage, space, alignment, vector size and type.
  u64 count = 0;                ///< name<count>, if not zero.
  std::vector<u64> dimensions;  ///< Zero for an empty pair of brackets.
  const Expression* initializer = nullptr;
};

struct Signature {
  std::vector<const Variable*> results, parameters;
};

struct Statement {
  enum class Kind : u8 {
    instruction,
    variable,
    label,
    open,  ///< Its operands are the labels that the block defines.
    close,
    targets,    ///< A label on .branchtargets or .calltargets.
    prototype,  ///< A label on .callprototype.
  };
  Kind kind;
  u32 offset = 0, end = 0;
  u32 name_offset = 0;
  std::string_view name;  ///< An opcode with its modifiers, or a label.
  const Expression* guard = nullptr;
  Expressions operands;
  const Variable* variable = nullptr;
  const Signature* signature = nullptr;
  ir::SourceLine source = {};  ///< From the last .loc.
  u32 used_bytes = 0;          ///< From a `used_bytes_mask` pragma just before it, or else 0.
};

struct Function {
  std::string_view name;
  u32 offset = 0;
  bool is_entry = false;
  Expressions linkage, directives;
  Signature signature;
  std::pmr::deque<Statement> body;  ///< Empty for a declaration.
};

/// Holds the expressions and statements, of which there are many, and frees them all at once.
struct Arena {
  explicit Arena(std::size_t bytes);
  std::unique_ptr<std::byte[]> first_block;
  std::pmr::monotonic_buffer_resource memory;
};

struct Syntax {
  std::unique_ptr<Arena> arena;
  const Expression* version = nullptr;
  Expressions targets;
  const Expression* address_size = nullptr;
  std::vector<const Variable*> variables;
  std::deque<Function> functions;
  std::vector<std::pair<const Expression*, const Expression*>> aliases;
  ir::SourceFiles files;

  // Owners of what the pointers above point to.
  std::deque<Variable> variable_pool;
  std::deque<Signature> signature_pool;
  std::deque<std::string> text_pool;
};

/// Throws at the first syntax error.
Syntax parse(const SourceText& source);

/// Throws the diagnostic for PTX that ptxas would refuse.
template <class... Args>
[[noreturn]] void invalid(const SourceText& source, u32 offset, fmt::format_string<Args...> format,
                          const Args&... args) {
  throw Error(ErrorKind::invalid_ptx,
              source.diagnostic(offset, fmt::vformat(format, fmt::make_format_args(args...))));
}

}  // namespace lanewise::parser::ptx
