// A kernel: flat code with all the functions it calls, and what a launch must know about it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/instruction.h"
#include "ir/ordering.h"
#include "ir/source_line.h"
#include "lanewise/dim3.h"

namespace lanewise::ir {

class Machine;
struct HostServices;

enum class Control : u8 {
  independent,  ///< 32 lanes, each with its own place in the code. Mask writes keep inactive bits.
  lockstep,     ///< 64 lanes under `set_active`. Mask writes clear inactive bits.
};

constexpr unsigned wave_lanes(Control control) { return control == Control::lockstep ? 64 : 32; }

struct Register {
  enum class Life : u8 {
    temporary,  ///< Written before it is read, and read only further down the same straight code.
    variable,   ///< Lives as long as its lanes may read it. Starts as zero.
    pinned,     ///< Always live. Starts as zero. Pinned registers of one kind lie in order.
  };
  Operand::Kind kind;
  Life life;
};

/// The source instruction that some IR came from.
struct Origin {
  std::string_view text;  ///< The builder keeps a copy of it in `Kernel::origin_texts`.
  u32 position = 0;       ///< A line in text, a byte address in machine code.
  SourceLine source = {};
  Ordering ordering = {};
};

struct Parameter {
  std::string name;
  std::string type;  ///< As the source spells it, for people.
  u32 offset = 0;
  u32 size = 0;
};

/// A field of the parameter block that the launch fills in, not the caller.
struct HiddenParameter {
  enum class Value : u8 {
    grid_size,
    block_size,
    grid_threads,
    grid_axes,
    dynamic_shared_bytes,
    shared_bytes
  };
  Value value;
  u8 axis = 0;
  u32 offset = 0;
  u32 size = 0;
};

struct Kernel {
  std::string name;
  std::string source_name;  ///< The module's file name, for diagnostics.
  bool from_text = true;    ///< Whether an origin's position is a line.
  Control control = Control::independent;

  std::vector<Parameter> parameters;
  std::vector<HiddenParameter> hidden_parameters;
  u32 parameter_bytes = 0;                       ///< Hidden ones included.
  std::shared_ptr<const HostServices> services;  ///< Null for a kernel that asks for none.

  u32 shared_base = 0;   ///< The lowest valid shared address.
  u32 shared_bytes = 0;  ///< Static shared memory from there. Dynamic shared memory follows it.
  u32 local_bytes = 0;   ///< For each thread, its call stack included.

  u32 max_threads = 1024;
  std::optional<Dim3> required_block;
  std::optional<Dim3> required_cluster;
  u32 max_cluster_blocks = 16;
  bool needs_cluster = false;         ///< A launch must give a cluster size if the kernel does not.
  bool grid_counts_clusters = false;  ///< Instead of blocks.
  bool ranked_shared = false;         ///< A shared address has its block's rank in its top byte.

  std::vector<Instruction> code;
  std::vector<Register> registers;
  u32 labels = 0;
  std::vector<Origin> origins;
  std::vector<std::shared_ptr<std::string>> origin_texts;  ///< Copies of the kernel share them.
  std::shared_ptr<const SourceFiles> source_files;

  /// The front end's own passes, if it has any. They may drop what an observer would miss.
  void (*optimise)(Kernel&) = nullptr;
  /// For machine code, makes the description that the check of its waits needs.
  std::function<std::unique_ptr<Machine>()> machine;

  /// A diagnostic for each instruction that is legal but not implemented. If there is one, the
  /// kernel cannot be loaded.
  std::vector<std::string> unsupported;

  /// A copy whose code can grow a little without moving.
  [[nodiscard]] Kernel roomy_copy() const;

  /// Where an origin is in the module, as "file:line" or "file+0x1c".
  [[nodiscard]] std::string place_of(u32 origin) const;
  /// The file that it was compiled from. It is empty if the module does not tell.
  [[nodiscard]] std::string_view source_file_of(u32 origin) const;
  /// As "place: text", and then "[file:line]" if it has a source line.
  [[nodiscard]] std::string describe_origin(u32 origin) const;
};

}  // namespace lanewise::ir
