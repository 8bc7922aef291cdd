#include "parser/ptx/form.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "parser/ptx/declaration.h"
#include "parser/ptx/name_map.h"

namespace lanewise::parser::ptx {

#define LANEWISE_FAMILY(name) std::span<const Form> name##_forms();
#include "parser/ptx/instructions/families.inc"
#undef LANEWISE_FAMILY

namespace {

std::string_view named_list(std::string_view name) {
  static const std::map<std::string_view, std::string_view> lists{
      {"$int", "u16|s16|u32|s32|u64|s64"},
      {"$anyint", "u8|s8|$int"},
      {"$bits", "b16|b32|b64"},
      {"$round", "rn|rz|rm|rp"},
      {"$whole", "rni|rzi|rmi|rpi"},
      {"$shared", "shared|shared::cta@30:78"},
      {"$anyshared", "$shared|shared::cluster@90:78"},
      {"$signals", "mbarrier::complete_tx::bytes"},
      {"$rank", "1d|2d|3d|4d|5d"},
      {"$loadmode", "tile|im2col|tile::gather4@100:86|im2col::w@100:86|im2col::w::128@100f:86"},
      {"$pair", "cta_group::1@100f:86|cta_group::2@100f:86"},
      {"$narrow", "e4m3|e5m2|e3m2@120:87|e2m3@120:87|e2m1@120:87"},
      {"$order", "relaxed@70:60|acquire@70:60|release@70:60|acq_rel@70:60"},
      {"$scope", "cta@60:50|cluster@90:78|gpu@60:50|sys@60:50"},
      {"$release", "relaxed@70:60|release@70:60"},
      {"$priority", "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"},
      {"$evict2", "L2::evict_last@100:88|L2::evict_normal@100:88|L2::evict_first@100:88"},
      {"$vector", "v2|v4|v8"},
      {"$ordered", "eq|ne|lt|le|gt|ge"},
      {"$relation", "$ordered|equ|neu|ltu|leu|gtu|geu|num|nan"},
      {"$prefetch", "L2::64B@75:74|L2::128B@75:74|L2::256B@80:74"},
      {"$evict",
       "L1::evict_normal@70:74|L1::evict_unchanged@70:74|L1::evict_first@70:74|L1::evict_last@70:"
       "74|L1::no_allocate@70:74"},
      {"$hint", "L2::cache_hint@80:74"},
      {"$word", "u32|s32"},
      {"$data", "b8|$bits|b128@70:83|$anyint|f32|f64"},
  };
  return lists.at(name);
}

unsigned number(std::string_view digits) {
  unsigned value = 0;
  std::from_chars(digits.begin(), digits.end(), value);
  return value;
}

void add_choices(Group& group, std::string_view list) {
  while (!list.empty()) {
    std::string_view choice = take_word(list, '|');
    if (choice.starts_with('$')) {
      add_choices(group, named_list(choice));
      continue;
    }
    const std::string_view word = take_word(choice, '@'), sm = take_word(choice, ':');
    const char suffix = sm.ends_with('a') || sm.ends_with('f') ? sm.back() : '\0';
    group.choices.push_back({word, {number(sm), number(choice), suffix}});
  }
}

std::vector<ParsedForm> parse_tables() {
  std::vector<ParsedForm> forms;
#define LANEWISE_FAMILY(name) \
  for (const Form& form : name##_forms()) forms.emplace_back(parse_form(form)).family = #name;
#include "parser/ptx/instructions/families.inc"  // NOLINT(readability-duplicate-include)
#undef LANEWISE_FAMILY
  std::ranges::stable_sort(forms, {}, &ParsedForm::opcode);
  return forms;
}

/// Modifiers of one class above zero must come in the order of their groups.
unsigned order_class(std::string_view word) {
  if (find_data_type(word) != nullptr) return 1;
  if (find_state_space(word)) return 2;
  return word == "row" || word == "col" ? 3 : 0;
}

}  // namespace

ParsedForm parse_form(const Form& form) {
  std::string_view pattern = form.pattern, operands = form.operands;
  ParsedForm parsed{&form, take_word(pattern)};
  while (!pattern.empty()) {
    std::string_view list = take_word(pattern);
    Group& group = parsed.groups.emplace_back();
    group.hint = list.starts_with('~');
    list.remove_prefix(group.hint ? 1 : 0);
    group.optional = list.starts_with('{');
    add_choices(group, group.optional ? list.substr(1, list.size() - 2) : list);
  }
  while (!operands.empty()) {
    std::string_view word = take_word(operands);
    parsed.required_operands += word.ends_with('?') ? 0 : 1;
    parsed.operands.push_back(take_word(word, '?'));
  }
  return parsed;
}

std::vector<Spelling> spellings(const ParsedForm& form) {
  std::vector<Spelling> all{{std::string(form.opcode), form.form->since}};
  for (const Group& group : form.groups) {
    for (const auto& [name, since] : std::exchange(all, {})) {
      if (group.optional) all.push_back({name, since});
      for (const auto& [word, needs] : group.choices) {
        all.push_back({fmt::format("{}.{}", name, word),
                       {std::max(since.sm, needs.sm), std::max(since.version, needs.version),
                        std::max(since.suffix, needs.suffix)}});
      }
    }
  }
  return all;
}

bool is_arithmetic(const ParsedForm& form) {
  static constexpr std::array<std::string_view, 7> families{
      "bit", "compare", "convert", "floating", "floating_sm100", "integer", "video"};
  return std::ranges::find(families, form.family) != families.end();
}

bool is_approximate(const ParsedForm& form) {
  return !form.groups.empty() && form.groups[0].choices[0].word == "approx";
}

std::span<const ParsedForm> all_forms() {
  static const std::vector<ParsedForm> forms = parse_tables();
  return forms;
}

std::span<const ParsedForm> forms_of(std::string_view opcode) {
  static const auto by_opcode = [] {
    NameMap<std::span<const ParsedForm>> map;
    for (const ParsedForm& form : all_forms()) {
      if (map.find(form.opcode) != nullptr) continue;
      map.add(form.opcode,
              std::ranges::equal_range(all_forms(), form.opcode, {}, &ParsedForm::opcode));
    }
    return map;
  }();
  const auto* found = by_opcode.find(opcode);
  return found != nullptr ? *found : std::span<const ParsedForm>();
}

std::size_t match(const ParsedForm& form, std::span<Modifier> modifiers) {
  u64 filled = 0;
  std::array<std::size_t, 4> first_free{};
  for (std::size_t i = 0; i < modifiers.size(); ++i) {
    Modifier& modifier = modifiers[i];
    const unsigned order = order_class(modifier.word);
    modifier.choice = nullptr;
    for (std::size_t at = first_free.at(order);
         at < form.groups.size() && modifier.choice == nullptr; ++at) {
      const Group& group = form.groups[at];
      const auto choice = std::ranges::find_if(
          group.choices, [&](const Choice& each) { return same_name(each.word, modifier.word); });
      if ((filled >> at & 1) != 0 || choice == group.choices.end()) continue;
      filled |= u64{1} << at;
      if (order != 0) first_free.at(order) = at + 1;
      modifier.choice = &*choice;
      // Choosing the row has already taken account of a word that it must have.
      modifier.consumed = group.hint || (!group.optional && group.choices.size() == 1);
    }
    if (modifier.choice == nullptr) return i;
  }
  for (std::size_t at = 0; at < form.groups.size(); ++at) {
    if (!form.groups[at].optional && (filled >> at & 1) == 0) return modifiers.size();
  }
  return modifiers.size() + 1;
}

}  // namespace lanewise::parser::ptx
