// Writes random kernels whose results do not depend on the order in which threads run.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <map>
#include <random>

#include "ir/base.h"
#include "tests/random/expressions.h"

namespace lanewise::testing {

/// The text of `k(u8* out, const u8* in, u32 n)`, which follows prelude.inc.
struct RandomKernel {
  static constexpr u32 in_bytes = 1 << 17, n = 5;

  std::string text;
  u32 width = 1, height = 1, blocks = 1, out_bytes = 0;
};

class Generator {
 public:
  explicit Generator(u32 seed) : random_(seed) {
    constexpr std::array<std::array<u32, 2>, 8> shapes{
        {{128, 1}, {256, 1}, {96, 1}, {64, 1}, {16, 8}, {37, 1}, {200, 1}, {7, 11}}};
    const auto [width, height] = shapes[below(shapes.size())];
    kernel_ = {.width = width, .height = height, .blocks = 2 + below(5), .out_bytes = 1024};
    slots_ = std::bit_ceil(width * height * kernel_.blocks);
  }

  RandomKernel kernel() {
    // A thread may leave early only when no barrier is still to come.
    const u32 parts = 16, first_exit = 6 + below(10);
    std::string body;
    for (u32 i = 0; i < parts; ++i) {
      body += statement({.together = i < first_exit, .may_exit = i >= first_exit}, true);
      if (below(2) == 0) body += checkpoint();
    }
    for (const auto& [type, count] : counts_) {
      for (u32 i = 0; i < count; ++i)
        body += fmt::format("sum = sum * 31 + bits({}_{});\n", type, i);
    }
    body += checkpoint();
    kernel_.text = fmt::format(R"(KERNEL k(u8* out, const u8* in, u32 n) {{
SHARED __attribute__((aligned(16))) u8 shared[SHARED_BYTES];
const u32 tid = thread_index(), block = block_index(), gid = block * BLOCK + tid;
u64 sum = 0;
u32 own[8] = {{gid, tid, n}};
{}for (u32 i = tid; i < SHARED_BYTES / 16; i += BLOCK) at<u32x4>(shared, i) = input<u32x4>(in, i + block);
barrier();
{}}}
)",
                               declarations_, body);
    return kernel_;
  }

 private:
  struct Place {
    bool together = false;  ///< All of the block's threads come here, and equally often.
    bool may_exit = false, may_break = false;
    u32 depth = 0, label = 0;  ///< A `goto` may go to `label`, unless it is 0.
    std::string_view counter = "n";
  };
  using Words = std::initializer_list<std::string_view>;

  u32 below(std::size_t limit) { return random_() % limit; }
  std::string_view pick(const std::vector<std::string_view>& list) {
    return list[below(list.size())];
  }
  std::string_view scalar_type() { return pick(kinds_[below(3) / 2].types); }
  std::string_view any_type() {
    return below(6) == 0 ? pick(kinds_[2 + below(2)].types) : scalar_type();
  }

  /// Names a variable of the type, declaring a new one now and then.
  std::string variable(std::string_view type) {
    u32& count = counts_[type];
    const u32 index = below(std::min(count + 1, 3U));
    if (index == count) {
      declarations_ += fmt::format("{0} {0}_{1} = tidy(make<{0}>(input<u64>(in, gid + {2})));\n",
                                   type, count++, below(8192));
    }
    return fmt::format("{}_{}", type, index);
  }

  /// Picks a pattern, and fills it in. I is an integer variable, X a scalar one, C the innermost
  /// loop's counter, K a small number, and O an odd one.
  std::string fill(const Place& place, Words patterns) {
    std::string text;
    for (const char c : patterns.begin()[below(patterns.size())]) {
      if (c == 'I') text += variable(pick(kinds_[0].types));
      if (c == 'X') text += variable(scalar_type());
      if (c == 'C') text += place.counter;
      if (c == 'K') text += std::to_string(1 + below(40));
      if (c == 'O') text += std::to_string(3 + 2 * below(16));
      if (std::isupper(c) == 0) text += c;
    }
    return text;
  }

  std::string condition(const Place& place, bool uniform = false) {
    if (uniform)
      return fill(place,
                  {"block % 2", "(block + C) % 3", "n < K", "input<u8>(in, block + K) < 160"});
    return fill(place,
                {"I & 1", "I % 3 == 0", "f64(X) < f64(X)", "I > 0 && I & 4", "X == 0 || I & 2",
                 "tid < K", "tid % O != 0", "tid / 32 % 2", "gid % 64 == K", "(gid + C) % 4",
                 "block % 2", "u8(I) < K", "mix(sum + gid) & 1"});
  }

  std::string index(const Place& place) {
    return fill(place, {"gid", "gid + K", "gid + K * C", "tid + 32 * C", "gid * 2", "gid * O + C",
                        "4000 - gid", "K", "block + C", "gid / 32", "gid / 2", "gid ^ K",
                        "gid + (I & 7)", "u32(I)", "u32(mix(sum + gid))"});
  }

  /// An element below 4 * `slots` that is no other thread's, given an `id` below `slots`.
  std::string own_index(const Place& place, std::string_view id, u32 slots) {
    const std::string pattern =
        fill(place, {"{0}", "{0}", "{0} + K", "{0} * 3", "{1} - 1 - {0}", "{0} * O % {1}",
                     "{0} ^ K", "{0} * 4 + (I & 3)", "{0} + {1} * (C % 4)"});
    return fmt::format(fmt::runtime(pattern), id, slots);
  }

  /// Each store has a region of `out` to itself.
  std::string region(u32 bytes) {
    return fmt::format("out + {}", std::exchange(kernel_.out_bytes, kernel_.out_bytes + bytes));
  }
  std::string checkpoint() { return fmt::format("at<u64>({}, gid) = sum;\n", region(8 * slots_)); }

  static bool has_word(std::string_view text, std::string_view wanted) {
    std::string words(text);
    std::ranges::replace_if(words, [](char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
    return fmt::format(" {} ", words).find(fmt::format(" {} ", wanted)) != std::string::npos;
  }

  std::string arithmetic(const Place& place) {
    const Kind& kind = kinds_[std::array{0, 0, 0, 0, 1, 1, 1, 2, 3}[below(9)]];
    const std::string_view type = pick(kind.types), expression = pick(kind.expressions);
    std::string text = fmt::format("{{ using T = {}; const u8 n = {};", type, below(64));
    for (const char* name : {"a", "b", "c", "i", "j", "x"}) {
      if (!has_word(expression, name)) continue;
      const std::string value =
          *name <= 'c'
              ? variable(type)
              : fill(place, *name == 'x' ? Words{"X"} : Words{"I", "I", "I", "tid", "block + C"});
      text += fmt::format(" auto {} = {};", name, value);
    }
    const std::string result = variable(type);
    return fmt::format("{} {} = tidy(T({})); sum = sum * 3 + bits({}); }}\n", text, result,
                       expression, result);
  }

  std::string load(const Place& place) {
    const bool global = below(3) != 0, wide = below(8) == 0;
    const std::string_view type = wide ? "u32x4" : any_type();
    const std::string where = index(place);
    const std::string value = global ? fmt::format("input<{}>(in, u32({}) % 8192)", type, where)
                                     : fmt::format("at<{}>(shared, u32({}) % 512)", type, where);
    if (wide) return fmt::format("sum += bits({});\n", value);
    return fmt::format("sum += bits({} = tidy({}));\n", variable(type), value);
  }

  std::string store(const Place& place) {
    const bool wide = below(8) == 0;
    const std::string_view type = wide ? "u32x4" : any_type();
    const std::string value =
        wide ? fill(place, {"u32x4{u32(I), gid, u32(sum), C}"}) : variable(type);
    const std::string memory = region(64 * std::max(slots_, 64U)),
                      where = own_index(place, "gid", slots_);
    return fmt::format("{{ auto& cell = at<{}>({}, {}); {}cell = {}; }}\n", type, memory, where,
                       below(2) == 0 ? "sum += bits(cell); " : "", value);
  }

  /// Shared memory is written only between two barriers, so any other statement may read it.
  std::string exchange(const Place& place) {
    const std::string_view type = any_type();
    const std::string guard = below(2) == 0 ? condition(place) : "true";
    if (below(4) == 0) {
      return fmt::format(
          "barrier(); if ({}) {}; barrier();\n", guard,
          fill(place, {"__atomic_fetch_add(&at<u32>(shared, u8(I) % K), u32(I), 0)"}));
    }
    const std::string where = own_index(place, "tid", 256), value = variable(type);
    return fmt::format("barrier(); if ({}) at<{}>(shared, {}) = {}; barrier();\n", guard, type,
                       where, value) +
           fmt::format("sum += bits(at<{}>(shared, u32({}) % 256));\n", type, index(place));
  }

  std::string other(const Place& place) {
    if (place.together && kernel_.width * kernel_.height % 32 == 0 && below(2) == 0) {
      if (below(3) == 0) return fmt::format("sum += ballot({});\n", condition(place));
      return fill(place, {"sum += I = shuffle(I, I);\n", "sum += shuffle(sum, tid ^ K);\n",
                          "sum += shuffle(I, K);\n"});
    }
    // The first 1024 bytes of `out` are for atomics, with a part for each operation.
    return fill(place,
                {"own[I & 7] += sum;\n", "sum += own[(I + C) & 7];\n", "sum += collatz(I);\n",
                 "__atomic_fetch_add(&at<u32>(out, u8(I) % K), u32(sum), 0);\n",
                 "__atomic_fetch_max(&at<s32>(out + 256, gid % K), s32(I), 0);\n",
                 "__atomic_fetch_xor(&at<u64>(out + 512, K), sum, 0);\n"});
  }

  std::string jump(const Place& place) {
    const std::string guard = condition(place);
    if (place.may_break && below(4) != 0)
      return fmt::format("if ({}) {};\n", guard, pick({"break", "continue"}));
    if (place.label != 0 && below(3) != 0)
      return fmt::format("if ({}) goto label{};\n", guard, place.label);
    if (!place.may_exit) return arithmetic(place);
    return fmt::format("if (({}) && mix(sum + gid) % 4 == 0) {{ {}return; }}\n", guard,
                       checkpoint());
  }

  std::string block(Place place) {
    ++place.depth;
    std::string text = "{\n";
    for (u32 count = 1 + below(3); count != 0; --count) text += statement(place);
    return text + "}\n";
  }

  std::string branch(Place place) {
    place.together = place.together && below(3) == 0;
    if (!place.together && below(5) == 0) {
      std::string text = fill(place, {"switch (u8(I) % 5) {\n", "switch ((tid + C) % 6) {\n"});
      for (const char* label : {"case 0", "case 1", "case 3", "default"}) {
        const std::string body = statement({.may_exit = place.may_exit,
                                            .depth = 3,
                                            .label = place.label,
                                            .counter = place.counter});
        text += fmt::format("{}: {}{}", label, body, below(4) != 0 ? "break;\n" : "");
      }
      return text + "}\n";
    }
    std::string text = fmt::format("if ({}) ", condition(place, place.together));
    text += block(place);
    return below(2) == 0 ? text : text + "else " + block(place);
  }

  std::string loop(Place place) {
    const bool leaves = !place.together && place.label == 0 && below(2) == 0;
    place.together = place.together && below(2) == 0;
    const std::string trips = place.together
                                  ? fill(place, {"n", "2 + block % 3", "3"})
                                  : fill(place, {"u8(I) % 7", "1 + tid % 5", "n", "tid / 32 + 1",
                                                 "(gid % O == 0 ? 11 : 1)", "1 + (I & 3)"});
    const std::string_view counter = std::array{"c0", "c1", "c2", "c3"}[place.depth];
    place.counter = counter;
    place.may_break = !place.together;
    if (leaves) place.label = ++labels_;
    const std::string text =
        fmt::format("for (u32 {0} = 0, end = {1}; {0} < end; ++{0}) ", counter, trips) +
        block(place);
    return leaves ? fmt::format("{{ {}sum += 9;\nlabel{}:; }}\n", text, place.label) : text;
  }

  std::string statement(const Place& place, bool often_nested = false) {
    if (place.depth < 3 && below(10) < (often_nested ? 7 : 3))
      return below(2) == 0 ? branch(place) : loop(place);
    const u32 choice = below(20);
    if (choice < 4) return place.together ? exchange(place) : jump(place);
    if (choice < 7) return load(place);
    if (choice < 9) return store(place);
    if (choice < 11) return other(place);
    const std::string first = arithmetic(place);
    return below(2) == 0 ? first : first + arithmetic(place);
  }

  std::vector<Kind> kinds_ = all_kinds();
  std::mt19937 random_;
  RandomKernel kernel_;
  u32 slots_, labels_ = 0;
  std::map<std::string_view, u32> counts_;
  std::string declarations_;
};

}  // namespace lanewise::testing
