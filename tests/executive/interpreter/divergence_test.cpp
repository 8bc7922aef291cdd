// Random control flow, compared with running each thread alone on the host.
#include <array>
#include <random>

#include "tests/support/kernels.h"

namespace lanewise::testing {
namespace {

constexpr unsigned variables = 6, block_count = 14, step_budget = 40;

/// `to = a * 5 + b + constant`, where bit `guard` of `a` is set if there is a guard.
struct Update {
  unsigned to, a, b, constant;
  std::optional<unsigned> guard;
  bool is_copy;
};

/// Ends by going to `taken` if a bit of a variable is set, and otherwise on to the next block.
struct Node {
  std::vector<Update> updates;
  unsigned tested, bit, taken;
};

/// Branches go anywhere, so loops overlap and have several entries.
std::vector<Node> random_program(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
  std::vector<Node> nodes(block_count);
  for (Node& node : nodes) {
    for (unsigned count = below(4); count > 0; --count) {
      node.updates.push_back({below(variables), below(variables), below(variables), below(1000),
                              below(3) == 0 ? std::optional(below(4)) : std::nullopt,
                              below(3) == 0});
    }
    node = {node.updates, below(variables), below(5), below(block_count + 1)};
  }
  return nodes;
}

std::string as_ptx(const std::vector<Node>& nodes) {
  // Variables start at %r2. Only the first is set, since unset registers read as zero.
  std::string text = "mov.u32 %r2, %r0; mov.u32 %r20, 0;\n";
  const auto test = [](unsigned variable, unsigned bit) {
    return fmt::format("and.b32 %r21, %r{}, {}; setp.ne.u32 %p0, %r21, 0; @%p0 ", variable + 2,
                       1 << bit);
  };
  for (unsigned i = 0; i < nodes.size(); ++i) {
    text += fmt::format("N{}: add.u32 %r20, %r20, 1; setp.gt.u32 %p1, %r20, {}; @%p1 bra N{};\n", i,
                        step_budget, block_count);
    for (const Update& update : nodes[i].updates) {
      text += fmt::format("add.u32 %r22, %r{}, {}; ", update.b + 2, update.constant);
      if (update.guard) text += test(update.a, *update.guard);
      text += update.is_copy
                  ? fmt::format("mov.u32 %r{}, %r{};\n", update.to + 2, update.b + 2)
                  : fmt::format("mad.lo.u32 %r{}, %r{}, 5, %r22;\n", update.to + 2, update.a + 2);
    }
    text += test(nodes[i].tested, nodes[i].bit) + fmt::format("bra N{};\n", nodes[i].taken);
  }
  text += fmt::format("N{}:\n", block_count);
  for (unsigned i = 0; i < variables; ++i)
    text += fmt::format("mad.lo.u32 %r1, %r1, 31, %r{};\n", i + 2);
  return text;
}

u32 on_host(const std::vector<Node>& nodes, u32 input) {
  std::array<u32, variables> values{input};
  for (unsigned at = 0, steps = 1; at < block_count && steps <= step_budget; ++steps) {
    const Node& node = nodes[at];
    for (const Update& update : node.updates) {
      if (update.guard && (values[update.a] >> *update.guard & 1) == 0) continue;
      values[update.to] =
          values[update.b] + (update.is_copy ? 0 : values[update.a] * 5 + update.constant);
    }
    at = (values[node.tested] >> node.bit & 1) != 0 ? node.taken : at + 1;
  }
  u32 digest = 0;
  for (const u32 value : values) digest = digest * 31 + value;
  return digest;
}

TEST(Divergence, EachLaneComputesWhatItWouldAlone) {
  const auto input = [](u32 thread) { return thread * 2654435761U >> 7; };
  for (unsigned seed = 0; seed < 300; ++seed) {
    const std::vector<Node> nodes = random_program(seed);
    ASSERT_EQ(PtxKernel{as_ptx(nodes)}.run(sequence(150, input), 50),
              sequence(150, [&](u32 thread) { return on_host(nodes, input(thread)); }))
        << "seed " << seed;
  }
}

TEST(Divergence, LanesMeetAgainAfterLoopsAndColdCode) {
  const PtxKernel kernel{R"(
  again:
    setp.eq.u32 %p0, %r0, 3;
    @%p0 bra cold;
  back:
    sub.s32 %r0, %r0, 1;
    setp.gt.s32 %p0, %r0, 0;
    @%p0 bra again;
    activemask.b32 %r1;
    bra done;
  cold:
    nanosleep.u32 0;
    bra back;
  done:)"};
  EXPECT_EQ(kernel.run(sequence(32)), std::vector<u32>(32, ~0U));
}

TEST(Divergence, AShuffleJoinsLanesThatAreAtDifferentInstructions) {
  const PtxKernel kernel{R"(
    and.b32 %r2, %i, 1;
    setp.eq.u32 %p0, %r2, 0;
    @%p0 bra even;
    add.u32 %r3, %r0, 100;
    shfl.sync.bfly.b32 %r1, %r3, 1, 31, -1;
    bra done;
  even:
    shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1;
  done:)"};
  EXPECT_EQ(kernel.run(sequence(32)),
            sequence(32, [](u32 i) { return i % 2 == 0 ? i + 101 : i - 1; }));
}

}  // namespace
}  // namespace lanewise::testing
