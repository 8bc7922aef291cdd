// What the optional checks report.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lanewise/dim3.h"
#include "lanewise/error.h"

namespace lanewise {

/// An instruction, and the lanes that ran it.
struct Occurrence {
  std::string role;         ///< What it did, such as "write" or "use".
  std::string instruction;  ///< Its text.
  std::string place;        ///< In the module, as "file:line" or "file+0x1c".
  std::string source_file;  ///< Empty if the module has no line information.
  std::uint32_t source_line = 0;
  Dim3 block;
  std::uint32_t wave = 0;
  std::uint64_t lanes = 0;  ///< A bit for each lane.
};

struct Finding {
  std::string check;  ///< "race", "wait" or "unset".
  std::string kernel;
  std::string problem;  ///< One sentence.
  Occurrence first;     ///< The earlier instruction, or the one that gave an unset value.
  Occurrence second;
  std::string space;  ///< "global", "shared", "local" or "tensor"; empty if no memory is involved.
  std::uint64_t address = 0, bytes = 0;
  std::uint64_t count = 1;  ///< How often these two instructions met so. The rest is one example.

  [[nodiscard]] std::string describe() const;
};

/// The error of a launch that has findings. Its kind is `finding`, unless a fault also stopped it.
class FindingError : public Error {
 public:
  FindingError(ErrorKind kind, const std::string& message, std::vector<Finding> findings)
      : Error(kind, message),
        findings_(std::make_shared<const std::vector<Finding>>(std::move(findings))) {}
  [[nodiscard]] std::span<const Finding> findings() const { return *findings_; }

 private:
  std::shared_ptr<const std::vector<Finding>> findings_;
};

/// An object on one line, whose keys are the names of the fields.
std::string to_json(const Finding& finding);

}  // namespace lanewise
