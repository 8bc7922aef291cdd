// The optional checks. docs/checks.md says what each one finds.
#pragma once

#include <memory>
#include <string_view>

#include "executive/interpreter/observer.h"

namespace lanewise::executive::checks {

struct Selection {
  bool race = false, wait = false, unset = false;

  /// Reads "all", "none", or names with commas between. `setting` names the text in an error.
  static Selection parse(std::string_view text, std::string_view setting);
  [[nodiscard]] bool any() const { return race || wait || unset; }
};

std::unique_ptr<Observer> make_observer(Selection selection);

}  // namespace lanewise::executive::checks
