#pragma once

#include <cfenv>

namespace lanewise::executive {

/// While it lives, this thread has the default floating-point state, whatever the caller had set.
class DefaultFloatState {
 public:
  DefaultFloatState() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatState(const DefaultFloatState&) = delete;
  DefaultFloatState& operator=(const DefaultFloatState&) = delete;
  ~DefaultFloatState() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace lanewise::executive
