// A linked AMD module as it lies in memory, whatever kind of file it came from.
#pragma once

#include <functional>
#include <map>

#include "ir/module.h"
#include "parser/amdgpu/row.h"

namespace lanewise::parser::amdgpu {

constexpr u64 most_image_bytes = u64{1} << 31;

struct KernelArgument {
  std::string name, type_name;  ///< Either may be empty.
  std::string kind;             ///< Its `.value_kind`.
  u64 offset = 0, size = 0;
};

/// A kernel's entry in the metadata.
struct KernelRecord {
  std::string name;
  std::string symbol;  ///< Of its descriptor.
  std::vector<KernelArgument> arguments;
  u64 kernarg_bytes = 0;
  u64 max_threads = 1024;
  std::optional<Dim3> required_block;
  /// Those of buffered `printf`, by their hashes. It is null if the module has OpenCL's kind.
  std::shared_ptr<const std::map<u64, std::string>> printf_formats;
};

struct AddressRange {
  u64 begin, end;
};

struct CodeObject {
  std::string name;  ///< Of the file.
  Chip chip = Chip::gfx942;
  bool sram_ecc = true;  ///< False only if it was built for `sramecc-`.
  /// Whether the image stays where its owner put it. Its address is then the first parameter.
  bool in_place = false;
  ir::Segment image;                ///< Everything that is loaded. An address is an offset into it.
  std::vector<AddressRange> code;   ///< The parts of the image that hold instructions.
  std::vector<u64> functions;       ///< Where an indirect call may go.
  std::vector<ir::Symbol> symbols;  ///< Variables and kernel descriptors.
  std::vector<KernelRecord> kernels;
  /// For assembly text, the line of the instruction at an address.
  std::function<u32(u32)> line_of;
  /// Each holds from an origin's position up to the next.
  std::map<u64, ir::SourceLine> source_lines;
  std::shared_ptr<ir::SourceFiles> source_files = std::make_shared<ir::SourceFiles>();

  /// The code from an address to the end of its range. It is empty if there is none there.
  [[nodiscard]] std::string_view code_at(u64 address) const;
  /// An address as "file+0x1c" or "file:line".
  [[nodiscard]] std::string place(u32 address) const;
};

/// Checks every number in the object that it uses, so a reader need only fill the fields.
ir::Module lower(CodeObject object);

}  // namespace lanewise::parser::amdgpu
