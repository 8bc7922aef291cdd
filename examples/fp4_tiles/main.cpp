// Packs a matrix of FP4 values, has the kernel move its tiles, and reports what each lane found.
#include "../common/host.h"
#include "pattern.h"

namespace {

constexpr unsigned tiles = 8, threads = 256, most_shown = 4;

bool load_tiles(const lanewise::Device& device, const lanewise::Module& module, bool faulty) {
  example::Bytes codes(tiles * tile_rows * columns);
  for (unsigned i = 0; i < codes.size(); ++i) codes[i] = code_at(i / columns, i % columns);
  const lanewise::Buffer matrix = example::upload(device, example::pack_nibbles(codes));
  const lanewise::Buffer output = device.allocate(sizeof(Verdict) * tiles * threads);
  const std::span verdicts = output.as<Verdict>();
  std::ranges::fill(verdicts, Verdict{.wrong = -1});  // A lane that says nothing has failed.

  module.kernel(faulty ? "load_tiles_faulty" : "load_tiles")
      .launch({{tiles}, {threads}}, {output, matrix, static_cast<int>(matrix.size())});

  const auto failed = std::ranges::count_if(verdicts, &Verdict::wrong);
  fmt::print("{}: {} of {} lanes hold wrong values\n", failed == 0 ? "ok" : "FAILED", failed,
             verdicts.size());
  for (unsigned i = 0, shown = 0; i < verdicts.size() && shown < most_shown; ++i) {
    const Verdict& verdict = verdicts[i];
    if (verdict.wrong == 0) continue;
    fmt::print("  block {}, wave {}, lane {}: row {}, column {} is {}, not {}\n", i / threads,
               i % threads / 64, i % 64, verdict.row, verdict.column, verdict.found,
               verdict.expected);
    ++shown;
  }
  return failed == 0;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, load_tiles); }
