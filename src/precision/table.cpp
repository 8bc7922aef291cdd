// The report as text.
#include <algorithm>
#include <span>

#include "src/precision/summary.h"

namespace lanewise::precision {
namespace {

constexpr std::size_t most_rows = 16, most_matrix_notes = 4;

using Cells = std::vector<std::string>;

/// The first `text_columns` are set left, and the others right.
std::string lay_out(const std::vector<Cells>& lines, std::size_t text_columns) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const Cells& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const Cells& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - cells[i].size(), ' ');
      text += "  " + (i < text_columns ? cells[i] + padding : padding + cells[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string write_rows(std::span<const Row> rows) {
  const bool one_kernel = std::ranges::all_of(
      rows, [&](const Row& row) { return row.total.place.kernel == rows[0].total.place.kernel; });
  std::vector<Cells> lines{{"kernel", "place", "instruction", "values"}};
  for (const Column& column : event_columns) lines[0].emplace_back(column.title);
  lines[0].emplace_back("error");
  for (const Row& row : rows) {
    const PrecisionCounts& counts = row.total.counts;
    Cells cells{row.total.place.kernel, row.place(), row.name(), std::to_string(counts.values)};
    for (const Column& column : event_columns)
      cells.push_back(counts.*column.count == 0 ? "-" : std::to_string(counts.*column.count));
    cells.push_back(relative_error(row.total));
    lines.push_back(std::move(cells));
  }
  if (!one_kernel) return lay_out(lines, 3);
  for (Cells& cells : lines) cells.erase(cells.begin());
  return lay_out(lines, 2);
}

}  // namespace

std::string write_table(const PrecisionData& data) {
  std::string text = fmt::format("precision: {}\n", extent(data));
  std::vector<Row> rows = notable_rows(data);
  if (!rows.empty()) text += write_rows(std::span(rows).first(std::min(rows.size(), most_rows)));
  if (rows.size() > most_rows)
    text += fmt::format("  and {} more, which the page lists\n", rows.size() - most_rows);

  std::erase_if(rows, [](const Row& row) {
    return row.total.kind != PrecisionEntry::Kind::matrix || row.total.error.largest == 0;
  });
  std::ranges::stable_sort(rows, std::greater{},
                           [](const Row& row) { return row.total.error.largest; });
  for (const Row& row : std::span(rows).first(std::min(rows.size(), most_matrix_notes))) {
    text += fmt::format("the matrix instruction at {} is off by up to {}\n", row.place(),
                        largest_error(row.total.error));
  }
  for (const auto& [title, where, cause] : headlines(data))
    text += fmt::format("{} at {}\n  {}\n", title, where, cause);
  return text;
}

}  // namespace lanewise::precision
