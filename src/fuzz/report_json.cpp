// The stored form of a report. Later releases must open it: a field may be added, with a default
// for files that lack it, and any other change takes a new version, with a reader kept for each old
// one.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "src/fuzz/plan.h"

namespace lanewise::fuzz {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Options, from, to, round, overflow, nan,
                                                flush_inputs, flush_outputs, scale, scale_op,
                                                effort, samples, seed, only_inputs, only_scales)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Call, file, kernel, device, params, per_thread,
                                                block, shared, packed)

namespace {

constexpr std::string_view format_name = "lanewise-fuzz-report";
constexpr unsigned version = 1;
constexpr int deepest = 16;

template <class Read>
auto read_json(std::string_view text, std::string_view what, Read read) {
  try {
    return read(Json::parse(text, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest)
        fail(ErrorKind::invalid_value, "this is not {}: it nests too deeply", what);
      return true;
    }));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorKind::invalid_value, "this is not {}: {}", what,
         message.substr(message.find(' ') + 1));
  }
}

u64 read_count(const Json& json, u64 most) {
  if (!json.is_number_unsigned() || json > most)
    fail(ErrorKind::invalid_value, "the report has {} in place of a count of up to {}", json.dump(),
         most);
  return json.get<u64>();
}

/// Codes are text, since many readers of JSON would round one of 64 bits.
Json write_mismatches(const Mismatches& found, const Conversion& exact) {
  Json json{{"count", found.count}, {"position", found.position}};
  const auto add = [&](const std::string& name, const ElementType& type, u64 code) {
    json[name] = type.hexadecimal(code);
    json[name + "_value"] = type.decimal(code);
  };
  add("input", exact.from, found.input);
  add("expected", exact.to, found.expected);
  add("got", exact.to, found.got);
  if (exact.scale) add("scale", *exact.scale, found.scale);
  for (const u64 code : found.thread_inputs)
    json["thread_inputs"].push_back(exact.from.hexadecimal(code));
  return json;
}

Mismatches read_mismatches(const Json& json, u64 cases) {
  const auto code = [](const Json& text) {
    return element_type("u64").parse(text.get<std::string>());
  };
  Mismatches found{
      read_count(json.at("count"), cases), code(json.at("input")), code(json.value("scale", "0")),
      code(json.at("expected")),           code(json.at("got")),   json.at("position").get<u32>()};
  for (const Json& input : json.at("thread_inputs")) found.thread_inputs.push_back(code(input));
  return found;
}

Report read_report(const Json& json) {
  if (!json.is_object() || json.value("format", "") != format_name)
    fail(ErrorKind::invalid_value, "this is not a report of `lanewise fuzz`");
  if (const u64 found = read_count(json.at("version"), ~u64{0}); found != version) {
    fail(ErrorKind::invalid_value, "the report has version {}, and this release reads up to {}",
         found, version);
  }
  Report report{.options = Plan(json.at("options").get<Options>()).options,
                .coverage = json.at("coverage").get<std::string>(),
                .total_cases = read_count(json.at("total_cases"), ~u64{0}),
                .shard_count = static_cast<u32>(read_count(json.at("shard_count"), ~u32{0}))};
  report.cases = read_count(json.at("cases"), report.total_cases);
  for (const Json& subject : json.at("subjects")) {
    report.subjects.push_back({subject.get<Call>(), subject.at("digest").get<std::string>(),
                               subject.at("rules").get<std::vector<std::string>>()});
  }
  for (const Json& shard : json.at("shards"))
    report.shards.push_back(read_count(shard, report.shard_count));
  for (const Json& found : json.at("mismatches")) {
    const std::string name = found.at("kind").get<std::string>();
    const auto* kind = std::ranges::find(kind_names, name);
    if (kind == kind_names.end())
      fail(ErrorKind::invalid_value, "the report has an unknown kind of mismatch, '{}'", name);
    report.tally[kind - kind_names.begin()].add(read_mismatches(found, report.cases));
  }
  const std::vector<u32>& shards = report.shards;
  if (report.subjects.empty() || report.subjects.size() > 2 || shards.empty() || shards[0] == 0 ||
      std::ranges::adjacent_find(shards, std::greater_equal{}) != shards.end() ||
      (report.complete() && report.cases != report.total_cases) ||
      json.at("mismatch_count") != report.mismatches()) {
    fail(ErrorKind::invalid_value, "the report's subjects, shards and counts do not add up");
  }
  return report;
}

}  // namespace

std::string Report::json() const {
  Json json{{"format", format_name},
            {"version", version},
            {"options", options},
            {"coverage", coverage},
            {"cases", cases},
            {"total_cases", total_cases},
            {"shard_count", shard_count},
            {"shards", shards},
            {"complete", complete()},
            {"mismatch_count", mismatches()},
            {"mismatches", Json::array()},
            {"repeat", repeat()}};
  if (options.samples == Options::automatic) json["options"].erase("samples");
  for (const Tested& tested : subjects) {
    Json& subject = json["subjects"].emplace_back(tested.call);
    subject["digest"] = tested.digest;
    subject["rules"] = tested.rules;
  }
  const Conversion exact = Plan(options).exact;
  for (std::size_t i = 0; i < tally.size(); ++i) {
    if (tally[i].count != 0)
      json["mismatches"].emplace_back(write_mismatches(tally[i], exact))["kind"] = kind_names[i];
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Report Report::from_json(std::string_view text) {
  return read_json(text, "a report of `lanewise fuzz`", read_report);
}

Options options_from_json(std::string_view text) {
  return read_json(text, "a sweep's options", [](const Json& json) { return json.get<Options>(); });
}

Call call_from_json(std::string_view text) {
  return read_json(text, "a kernel's options", [](const Json& json) { return json.get<Call>(); });
}

}  // namespace lanewise::fuzz
