#pragma once

namespace lanewise::ocelot {

/// pytest holds a test's output in a file with no name, which is lost if the process ends. If this
/// process is pytest, this has it print what it holds. It keeps the GIL, so it must come last.
void release_pytest_output();

}  // namespace lanewise::ocelot
