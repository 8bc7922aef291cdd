// The report as one HTML page, with no script and no other file.
#include <algorithm>
#include <set>
#include <span>

#include "src/precision/histogram.h"
#include "src/precision/summary.h"
#include "src/read_file.h"

namespace lanewise::precision {
namespace {

using Kind = PrecisionEntry::Kind;

constexpr std::size_t most_open_figures = 8, most_source_bytes = 16 << 20;
constexpr u32 context_lines = 3;

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Lanewise precision report</title>
<style>
:root { color-scheme: light dark; --ink: #1c2128; --dim: #5b6470; --paper: #fff; --panel: #f5f7f9;
  --rule: #d8dde3; --normal: #2f6fbd; --subnormal: #b97c00; --lost: #8250df; --over: #cf222e; }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ee; --dim: #9aa4b0; --paper: #11151a;
  --panel: #1a2028; --rule: #333c47; --normal: #62a0ea; --subnormal: #e3b341; --lost: #bc8cff;
  --over: #ff7b72; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1160px; margin: 0 auto; padding: 24px; }
h1 { font-size: 24px; margin: 0; } h2 { font-size: 18px; margin: 32px 0 4px; }
h3 { font-size: 14px; margin: 16px 0 4px; overflow-wrap: anywhere; }
p { margin: 4px 0 10px; } .dim, th, summary { color: var(--dim); } summary { margin: 10px 0; cursor: pointer; }
code, td { font: 13px/1.45 ui-monospace, monospace; } code { overflow-wrap: anywhere; }
.sighting { border-left: 4px solid var(--over); background: var(--panel); padding: 8px 12px; margin: 10px 0; }
.sighting b::first-letter { text-transform: uppercase; } .sighting b { display: block; }
.wide { overflow-x: auto; } table { border-collapse: collapse; width: 100%; }
th { font-size: 13px; font-weight: 600; border-bottom: 1px solid var(--rule); }
th, td { padding: 2px 8px; text-align: right; white-space: nowrap; vertical-align: top; }
td.text:has(+ .text), td.text + .text { width: 50%; }
tbody tr:hover { background: var(--panel); } .left { text-align: left; }
td.text { text-align: left; white-space: pre-wrap; overflow-wrap: anywhere; width: 100%; min-width: 18em; tab-size: 4; }
td.bad { color: var(--over); font-weight: 700; } td.small { color: var(--lost); font-weight: 700; }
tr.eventful { background: color-mix(in srgb, var(--over) 8%, transparent); }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 440px), 1fr)); gap: 16px; }
figure { margin: 0; padding: 10px 12px; border: 1px solid var(--rule); border-radius: 6px; font-size: 13px; }
svg { display: block; width: 100%; margin: 6px 0; } svg text { font-size: 12px; fill: var(--dim); }
svg path { stroke: var(--dim); } svg .limit { stroke: var(--over); stroke-dasharray: 3 2; }
.normal { --zone: var(--normal); } .subnormal { --zone: var(--subnormal); }
.lost { --zone: var(--lost); } .over { --zone: var(--over); }
rect { fill: var(--zone); } .band { opacity: .12; }
.key { white-space: nowrap; margin-left: 12px; }
.key::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 5px; background: var(--zone); }
</style></head><body>
<h1>Precision report</h1>
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      result += fmt::format("&#{};", static_cast<int>(c));
    } else if (c == '\t' || static_cast<u8>(c) >= ' ') {
      result += c;
    }
  }
  return result;
}

std::string cell(std::string_view style, std::string_view text) {
  return fmt::format(R"(<td class="{}">{}</td>)", style, escaped(text));
}

/// `titles` are those of the text columns, which the counts follow.
std::string table(std::initializer_list<std::string_view> titles, std::string_view rows) {
  std::string html = R"(<div class="wide"><table><thead><tr>)";
  for (const std::string_view title : titles)
    html += fmt::format(R"(<th class="left">{}</th>)", title);
  html += "<th>values</th>";
  for (const Column& column : event_columns) html += fmt::format("<th>{}</th>", column.title);
  return fmt::format("{}<th>error</th></tr></thead><tbody>\n{}</tbody></table></div>\n", html,
                     rows);
}

std::string table_row(std::string_view cells, const PrecisionEntry& entry) {
  const PrecisionCounts& counts = entry.counts;
  std::string html = fmt::format(R"(<tr class="{}">{})", counts.any() ? "eventful" : "", cells);
  html += cell("", counts.values == 0 ? "" : std::to_string(counts.values));
  for (const Column& column : event_columns) {
    html += cell(column.count == &PrecisionCounts::underflows ? "small" : "bad",
                 counts.*column.count == 0 ? "" : std::to_string(counts.*column.count));
  }
  return html + cell("", relative_error(entry)) + "</tr>\n";
}

std::string folded(std::string_view summary, std::string_view content) {
  return fmt::format("<details><summary>{}</summary>\n{}</details>\n", summary, content);
}

std::string write_matrices(std::span<const Row> rows) {
  std::string html;
  for (const Row& row : rows) {
    if (row.total.kind != Kind::matrix) continue;
    const RoundingError& error = row.total.error;
    html += table_row(cell("left", row.place()) + cell("text", row.name()) +
                          cell("text", error.largest == 0 ? "" : largest_error(error)),
                      row.total);
  }
  if (html.empty()) return {};
  return R"(<h2>Matrix instructions</h2><p class="dim">Each result against the exact sum of its )"
         "own instruction's products and accumulator.</p>\n" +
         table({"place", "instruction", "largest error"}, html);
}

std::string write_figure(const Row& row) {
  const auto& [place, kind, format, counts, error, magnitudes] = row.total;
  std::string facts =
      fmt::format("{} values, the largest {:.6g}", counts.values, magnitudes.largest);
  if (magnitudes.zeros != 0) facts += fmt::format(", {} zero", magnitudes.zeros);
  if (magnitudes.not_finite != 0) facts += fmt::format(", {} not finite", magnitudes.not_finite);
  facts += fmt::format(" &middot; error {}", relative_error(row.total));
  for (const Column& column : event_columns) {
    if (counts.*column.count != 0)
      facts += fmt::format(" &middot; <b>{} {}</b>", counts.*column.count, column.title);
  }
  return fmt::format(R"(<figure><figcaption><b>To {}</b> at <code>{}</code> in <code>{}</code><br>)"
                     R"(<code class="dim">{}</code></figcaption>{}{}</figure>)"
                     "\n",
                     format, escaped(row.place()), escaped(place.kernel), escaped(row.name()),
                     draw_histogram(row.total), facts);
}

std::string write_narrowings(std::span<const Row> rows) {
  std::string open, rest;
  std::size_t count = 0;
  for (const Row& row : rows) {
    if (row.total.kind == Kind::narrowing)
      (++count <= most_open_figures ? open : rest) += write_figure(row);
  }
  if (count == 0) return {};
  const auto grid = [](const std::string& figures) {
    return R"(<div class="figures">)" + figures + "</div>\n";
  };
  return R"(<h2>Narrowings</h2><p class="dim">How many values had each magnitude. Both scales are )"
         R"(logarithmic. <span class="key lost">below the range</span> <span class="key subnormal">)"
         R"(subnormal</span> <span class="key normal">normal</span> <span class="key over">above )"
         "the range</span></p>\n" +
         grid(open) +
         (rest.empty() ? ""
                       : folded(fmt::format("{} more", count - most_open_figures), grid(rest)));
}

/// None if the file cannot be read. A module names the file, so it may be anything.
std::vector<std::string> read_lines(const std::string& path) {
  std::vector<std::string> lines;
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return lines;
  try {
    const std::string text = read_file(path, most_source_bytes);
    std::string_view rest = text;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    while (!rest.empty()) lines.emplace_back(take_word(rest, '\n'));
  } catch (const Error&) {
    lines.clear();
  }
  return lines;
}

/// The lines that have instructions, with a few around each.
std::string write_file(const std::string& path, const std::map<u32, PrecisionEntry>& totals) {
  const std::vector<std::string> lines = read_lines(path);
  std::set<u64> shown;
  for (const auto& [line, total] : totals) {
    shown.insert(line);
    for (u64 near = line - std::min(line - 1, context_lines);
         near <= std::min<u64>(u64{line} + context_lines, lines.size()); ++near)
      shown.insert(near);
  }
  std::string rows;
  for (const u64 line : shown) {
    if (!lines.empty() && !rows.empty() && !shown.contains(line - 1))
      rows += table_row(cell("dim", "\u22ee") + cell("text", ""), {});
    const auto total = totals.find(line);
    rows += table_row(cell("dim", std::to_string(line)) +
                          cell("text", line <= lines.size() ? lines[line - 1] : ""),
                      total == totals.end() ? PrecisionEntry{} : total->second);
  }
  return fmt::format("<h3>{}{}</h3>\n{}", escaped(path),
                     lines.empty() ? R"( <span class="dim">(cannot be read)</span>)" : "",
                     table({"line", "source"}, rows));
}

std::string write_sources(const PrecisionData& data) {
  std::map<std::string, std::map<u32, PrecisionEntry>> files;
  for (const PrecisionEntry& entry : data.entries) {
    const InstructionPlace& place = entry.place;
    if (place.source_line == 0) continue;
    PrecisionEntry& total = files[place.source_file][place.source_line];
    total.kind = std::max(total.kind, entry.kind);
    total.add(entry);
  }
  std::string html;
  for (const auto& [path, totals] : files) html += write_file(path, totals);
  return html.empty() ? html : "<h2>Source</h2>\n" + html;
}

std::string write_kernel(std::span<const PrecisionEntry> entries, bool folds) {
  std::string rows;
  for (const PrecisionEntry& entry : entries) {
    rows += table_row(cell("left dim", short_place(entry.place)) + cell("text", entry.place.text) +
                          cell("left dim", short_source(entry.place)),
                      entry);
  }
  const std::string html = table({"place", "instruction", ""}, rows);
  return fmt::format("<h3>{}</h3>\n{}", escaped(entries[0].place.kernel),
                     folds ? folded(fmt::format("{} instructions", entries.size()), html) : html);
}

std::string write_instructions(const PrecisionData& data) {
  constexpr std::size_t most_open = 40;
  std::string html;
  for (auto first = data.entries.begin(); first != data.entries.end();) {
    const auto end = std::find_if(first, data.entries.end(), [&](const PrecisionEntry& entry) {
      return entry.place.kernel != first->place.kernel;
    });
    html += write_kernel({first, end}, end - first > std::ptrdiff_t{most_open});
    first = end;
  }
  return html.empty() ? html : "<h2>Instructions</h2>\n" + html;
}

std::string write_events(std::span<const Row> rows) {
  std::string html;
  for (const Row& row : rows) {
    if (!row.total.counts.any()) continue;
    html += table_row(cell("left", row.place()) + cell("text", row.name()) +
                          cell("left dim", row.total.place.kernel.substr(0, 40)),
                      row.total);
  }
  return html.empty() ? html
                      : "<h2>Events</h2>\n" + table({"place", "instruction", "kernel"}, html);
}

}  // namespace

std::string write_page(const PrecisionData& data) {
  std::string html = fmt::format(R"({}<p class="dim">{}. An error is the root mean square of the )"
                                 "errors, over that of the exact results.</p>\n",
                                 head, extent(data));
  for (const auto& [title, where, cause] : headlines(data)) {
    html += fmt::format(R"(<div class="sighting"><b>{}</b><code>{}</code><br>{}</div>)"
                        "\n",
                        title, escaped(where), escaped(cause));
  }
  const std::vector<Row> rows = notable_rows(data);
  return html + write_events(rows) + write_matrices(rows) + write_narrowings(rows) +
         write_sources(data) + write_instructions(data) + "</body></html>\n";
}

}  // namespace lanewise::precision
