// Merging reports, and their text.
#include <algorithm>
#include <tuple>

#include "src/fuzz/plan.h"
#include "src/text_table.h"

namespace lanewise::fuzz {
namespace {

std::string with_commas(u64 number) {
  std::string text = std::to_string(number);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, ",");
  return text;
}

std::string for_shell(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos)
    return std::string(word);
  std::string text = "'";
  for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return text + "'";
}

std::string code_list(const ElementType& type, const std::vector<u64>& codes) {
  std::string text;
  for (const u64 code : codes) text += (text.empty() ? "" : ",") + type.hexadecimal(code);
  return text;
}

std::string name_of(const Call& call) {
  if (call.device.empty()) return call.kernel;
  return fmt::format("{}{}{} on {}", call.kernel, call.file.empty() ? "" : " in ", call.file,
                     call.device);
}

std::string describe_cast(const Options& options) {
  std::string text = fmt::format("{} to {}", options.from, options.to);
  if (!options.scale.empty())
    text += fmt::format(", {} by a scale in {}",
                        options.scale_op == "divide" ? "divided" : "multiplied", options.scale);
  return text;
}

std::string describe_rules(const Options& options) {
  return fmt::format("rounding {}, overflow {}, NaN {}{}{}", options.round, options.overflow,
                     options.nan, options.flush_inputs ? ", inputs flushed" : "",
                     options.flush_outputs ? ", outputs flushed" : "");
}

std::string mismatch_table(const Report& report) {
  const Conversion exact = Plan(report.options).exact;
  const auto both = [](const ElementType& type, u64 code) {
    return fmt::format("{} = {}", type.hexadecimal(code), type.decimal(code));
  };
  const bool pair = report.subjects.size() == 2;
  std::vector<TextRow> rows{{"kind", "count", "smallest input", exact.scale ? "scale" : "",
                             pair ? "A" : "expected", pair ? "B" : "got", ""}};
  for (std::size_t i = 0; i < report.tally.size(); ++i) {
    const Mismatches& found = report.tally[i];
    if (found.count == 0) continue;
    const std::size_t group = found.thread_inputs.size();
    rows.push_back(
        {std::string(kind_names[i]), with_commas(found.count), both(exact.from, found.input),
         exact.scale ? both(*exact.scale, found.scale) : "", both(exact.to, found.expected),
         both(exact.to, found.got),
         group > 1 ? fmt::format("in element {} of 0 to {}", found.position, group - 1) : ""});
  }
  return text_table(rows);
}

/// Says which shards a report lacks, or has if that is shorter.
std::string describe_shards(const Report& report) {
  if (report.shards.size() == 1)
    return fmt::format("shard {}/{}", report.shards[0], report.shard_count);
  std::string missing;
  for (u32 shard = 1; shard <= report.shard_count && missing.size() < 60; ++shard) {
    if (!std::ranges::binary_search(report.shards, shard)) missing += fmt::format(" {}", shard);
  }
  return fmt::format("{} of {} shards, lacking{}{}", report.shards.size(), report.shard_count,
                     missing, missing.size() < 60 ? "" : " ...");
}

/// Leaves out the file's name, which may differ from machine to machine.
bool same_subject(const Report::Tested& a, const Report::Tested& b) {
  const auto identity = [](const Report::Tested& tested) {
    const Call& c = tested.call;
    return std::tie(tested.digest, c.kernel, c.device, c.params, c.per_thread, c.block, c.packed);
  };
  return identity(a) == identity(b);
}

}  // namespace

u64 Report::mismatches() const {
  u64 sum = 0;
  for (const Mismatches& found : tally) sum += found.count;
  return sum;
}

void Report::merge(const Report& more) {
  const auto require = [](bool holds, std::string_view what) {
    if (!holds)
      fail(ErrorKind::invalid_value, "the reports are of different sweeps: their {} differ", what);
  };
  require(std::ranges::equal(subjects, more.subjects, same_subject), "modules, kernels or devices");
  require(options == more.options, "options");
  require(coverage == more.coverage && total_cases == more.total_cases, "cases");
  require(shard_count == more.shard_count, "numbers of shards");
  for (const u32 shard : more.shards) {
    if (std::ranges::binary_search(shards, shard))
      fail(ErrorKind::invalid_value, "shard {}/{} is given twice", shard, shard_count);
  }
  const auto middle = shards.insert(shards.end(), more.shards.begin(), more.shards.end());
  std::ranges::inplace_merge(shards, middle);
  cases += more.cases;
  for (std::size_t i = 0; i < tally.size(); ++i) tally[i].add(more.tally[i]);
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    std::erase_if(subjects[i].rules, [&](const std::string& rule) {
      return std::ranges::count(more.subjects[i].rules, rule) == 0;
    });
  }
}

std::string Report::repeat() const {
  const auto* found = std::ranges::find_if(tally, [](const Mismatches& m) { return m.count != 0; });
  if (found == tally.end()) return {};
  const Conversion exact = Plan(options).exact;
  const std::string inputs = code_list(exact.from, found->thread_inputs);
  const std::string scale = exact.scale ? exact.scale->hexadecimal(found->scale) : "";
  if (std::ranges::any_of(subjects, [](const Tested& tested) { return tested.call.file.empty(); }))
    return fmt::format("only_inputs=[{}]{}", inputs,
                       exact.scale ? ", only_scales=[" + scale + "]" : "");

  std::string line = subjects.size() == 1 ? "lanewise fuzz cast" : "lanewise fuzz diff";
  for (const Tested& tested : subjects)
    line += " " + for_shell((tested.call.file.starts_with('-') ? "./" : "") + tested.call.file);
  const auto add = [&](std::string_view name, const std::string& value,
                       const std::string& usual = "") {
    if (value != usual) line += fmt::format(" --{} {}", name, for_shell(value));
  };
  const auto add_each = [&]<class T>(std::string_view name, T Call::* field, const T& usual) {
    const T &first = subjects.front().call.*field, &last = subjects.back().call.*field;
    if (first != last || first != usual) add(name, fmt::format("{}", first));
    if (first != last) add(name, fmt::format("{}", last));
  };
  add_each("kernel", &Call::kernel, {});
  add_each("device", &Call::device, {});
  add_each("params", &Call::params, std::string("out,in,n"));
  add_each("per-thread", &Call::per_thread, 1U);
  add_each("block", &Call::block, 256U);
  add_each("shared", &Call::shared, 0U);
  const Options usual;
  add("from", options.from);
  add("to", options.to);
  add("round", options.round, usual.round);
  add("overflow", options.overflow, usual.overflow);
  add("nan", options.nan, usual.nan);
  add("scale", options.scale);
  add("scale-op", options.scale_op);
  if (subjects[0].call.packed) line += " --packed";
  if (options.flush_inputs) line += " --flush-inputs";
  if (options.flush_outputs) line += " --flush-outputs";
  add("only-scale", scale);
  add("only-input", inputs);
  return line;
}

std::string Report::text() const {
  const bool pair = subjects.size() == 2;
  std::string text = pair ? fmt::format("A: {}\nB: {}\n{}\n", name_of(subjects[0].call),
                                        name_of(subjects[1].call), describe_cast(options))
                          : fmt::format("{}\n{}; {}\n", name_of(subjects[0].call),
                                        describe_cast(options), describe_rules(options));
  text += complete()
              ? fmt::format("tried {}\n", coverage)
              : fmt::format("tried only {}, of a sweep of {}\n", describe_shards(*this), coverage);
  if (mismatches() == 0) return text + fmt::format("all {} cases agree\n", with_commas(cases));

  text += fmt::format("{} of {} cases differ\n\n{}\n", with_commas(mismatches()),
                      with_commas(cases), mismatch_table(*this));
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (subjects[i].rules.empty()) continue;
    const std::string& rule = subjects[i].rules.front();
    text += pair ? fmt::format("{}: {}\n", "AB"[i], rule)
                 : fmt::format("another rule fits every case: {}\n", rule);
  }
  return text + fmt::format("to repeat one failure: {}\n", repeat());
}

}  // namespace lanewise::fuzz
