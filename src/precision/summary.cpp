#include "src/precision/summary.h"

#include <algorithm>

#include "src/kernel_names.h"

namespace lanewise::precision {
namespace {

std::string_view without_folder(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view mnemonic(std::string_view text) {
  if (text.starts_with('@')) take_word(text);
  return take_word(text);
}

Headline describe(std::string title, const Sighting& sighting, u64 launches) {
  const auto text = [](Dim3 at) { return fmt::format("({}, {}, {})", at.x, at.y, at.z); };
  const InstructionPlace& place = sighting.place;
  const std::string source = short_source(place);
  return {std::move(title),
          fmt::format("{}: {}{}", short_place(place), place.text,
                      source.empty() ? "" : fmt::format(" [{}]", source)),
          fmt::format("{}, in kernel '{}'{}, block {}, thread {}", sighting.cause, place.kernel,
                      launches > 1 ? fmt::format(", launch {}", sighting.launch) : "",
                      text(sighting.block), text(sighting.thread))};
}

}  // namespace

std::string short_place(const InstructionPlace& place) {
  const std::string_view file = without_folder(place.module);
  return place.position_is_line ? fmt::format("{}:{}", file, place.position)
                                : fmt::format("{}+{:#x}", file, place.position);
}

std::string short_source(const InstructionPlace& place) {
  if (place.source_line == 0) return {};
  return fmt::format("{}:{}", without_folder(place.source_file), place.source_line);
}

std::string Row::place() const {
  return total.place.source_line != 0 ? short_source(total.place) : short_place(total.place);
}

std::string Row::name() const {
  return fmt::format("{}{}", mnemonic(total.place.text),
                     instructions > 1 ? fmt::format(" (x{})", instructions) : "");
}

bool is_notable(const PrecisionEntry& entry) {
  return entry.counts.any() || entry.kind != PrecisionEntry::Kind::arithmetic;
}

std::vector<Row> notable_rows(const PrecisionData& data) {
  std::vector<Row> rows;
  std::map<std::pair<InstructionPlace, std::string>, std::size_t> numbers;
  for (const PrecisionEntry& entry : data.entries) {
    InstructionPlace key = entry.place;
    key.text = mnemonic(entry.place.text);
    if (key.source_line != 0) key.position = 0;
    const auto [found, fresh] = numbers.try_emplace({key, entry.format}, rows.size());
    if (fresh) {
      rows.push_back({entry});
    } else {
      rows[found->second].total.add(entry);
    }
    ++rows[found->second].instructions;
  }
  std::erase_if(rows, [](const Row& row) { return !is_notable(row.total); });
  std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) {
    const PrecisionCounts& counts = row.total.counts;
    return std::tuple(counts.nans + counts.overflows + counts.poles, counts.saturations,
                      row.total.kind, counts.underflows, row.total.error.relative());
  });
  return rows;
}

std::string relative_error(const PrecisionEntry& entry) {
  if (entry.kind == PrecisionEntry::Kind::arithmetic) return {};
  if (entry.error.largest != 0) return fmt::format("{:.1e}", entry.error.relative());
  return entry.error.squared_exacts == 0 && entry.counts.any() ? "-" : "exact";
}

std::string largest_error(const RoundingError& error) {
  return fmt::format("{:.6g}: got {}, exactly {}", error.largest, error.result, error.exact);
}

std::vector<Headline> headlines(const PrecisionData& data) {
  std::vector<Headline> result;
  for (const auto& [title, sighting] : {std::pair{"first NaN read", &data.first_nan_read},
                                        {"first Inf born", &data.first_infinity},
                                        {"first NaN born", &data.first_nan}}) {
    if (*sighting) result.push_back(describe(title, **sighting, data.launches));
  }
  return result;
}

std::string extent(const PrecisionData& data) {
  const auto eventful = std::ranges::count_if(
      data.entries, [](const PrecisionEntry& entry) { return entry.counts.any(); });
  return fmt::format("{} launch{}, {}, {} with events", data.launches,
                     data.launches == 1 ? "" : "es",
                     counted(data.entries.size(), "floating-point instruction"),
                     eventful == 0 ? "none" : std::to_string(eventful));
}

}  // namespace lanewise::precision
