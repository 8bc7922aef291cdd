#include "src/ocelot/pytest_output.h"

// These are null unless the process is a Python interpreter.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] int Py_IsInitialized();
[[gnu::weak, gnu::visibility("default")]] int PyGILState_Ensure();
[[gnu::weak, gnu::visibility("default")]] int PyRun_SimpleStringFlags(const char*, void*);
}
// NOLINTEND(readability-identifier-naming)

namespace lanewise::ocelot {

void release_pytest_output() {
  constexpr const char* script = R"(
import gc, sys
if capture := sys.modules.get("_pytest.capture"):
    for manager in gc.get_referrers(capture.CaptureManager):
        if type(manager) is capture.CaptureManager:
            manager.deactivate_fixture()
            manager.stop_global_capturing()
    sys.stdout.flush()
    sys.stderr.flush()
)";
  if (Py_IsInitialized == nullptr || Py_IsInitialized() == 0) return;
  PyGILState_Ensure();
  PyRun_SimpleStringFlags(script, nullptr);
}

}  // namespace lanewise::ocelot
