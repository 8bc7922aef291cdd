#include "src/fuzz/explain.h"

#include <algorithm>

#include "src/fuzz/judge.h"

namespace lanewise::fuzz {
namespace {

using numerics::Format;
using numerics::Specials;

constexpr unsigned most_faults = 3, most_rules = 3;

constexpr Format e8m0_with_zero{"e8m0", 8, 0, 127, Specials::top_nan, false};

/// Tells quickly whether a conversion gives what a runner gave.
class Evidence {
 public:
  Evidence(const Plan& plan, const Cases& cases, const Runner& runner) : any_nan_(plan.any_nan) {
    for (const u64 scale : cases.probe_scales()) {
      Probe& probe = probes_.emplace_back();
      probe.batch = cases.probe(scale, probe.inputs);
      probe.got.resize(probe.inputs.size() / code_bytes(plan.exact.from) *
                       code_bytes(plan.exact.to));
      runner(probe.inputs, scale, probe.got);
      expected_.resize(probe.got.size());
    }
  }

  /// A case that refuted one conversion is likely to refute the next, so those come first.
  bool fits(const Conversion& conversion) {
    const auto first_mismatch = [&](const Batch& batch, const Probe& probe) {
      conversion.apply(batch, expected_.data());
      return Judge::against(conversion, any_nan_)
          .compare(batch, expected_.data(), probe.got.data());
    };
    for (const auto& [probe, index] : witnesses_) {
      if (first_mismatch({probe->inputs, index, 1, probe->batch.scale}, *probe)) return false;
    }
    return std::ranges::none_of(probes_, [&](const Probe& probe) {
      const std::optional<std::size_t> index = first_mismatch(probe.batch, probe);
      if (index) witnesses_.emplace_back(&probe, *index);
      return index.has_value();
    });
  }

 private:
  struct Probe {
    std::vector<std::byte> inputs, got;
    Batch batch;
  };

  bool any_nan_;
  std::deque<Probe> probes_;
  std::vector<std::pair<const Probe*, std::size_t>> witnesses_;
  std::vector<std::byte> expected_;
};

}  // namespace

Explainer::Explainer(const Plan& plan, u32 group) : plan_(plan) {
  add_format_faults(Aspect::target, &Conversion::to, "writes");
  add_format_faults(Aspect::source, &Conversion::from, "reads");
  add_rule_faults();
  add_scale_faults();
  if (group % 2 == 0) {
    faults_.push_back({Aspect::order, "this swaps the two elements of each pair",
                       [](Conversion& c) { c.swaps_pairs = true; }});
  }
  faults_.push_back({Aspect::nan, "this gives something else for a NaN",
                     [](Conversion& c) { c.loses_nan = true; }});
}

void Explainer::add_format_faults(Aspect aspect, ElementType Conversion::* side,
                                  std::string_view verb) {
  const ElementType& type = plan_.exact.*side;
  if (type.format == nullptr) {
    faults_.push_back(
        {aspect, fmt::format("this {} {} integers", verb, type.is_signed ? "unsigned" : "signed"),
         [=](Conversion& c) { (c.*side).is_signed = !(c.*side).is_signed; }});
    return;
  }
  const auto add = [&](const Format* format, std::string text) {
    faults_.push_back({aspect, std::move(text), [=](Conversion& c) { (c.*side).format = format; }});
  };
  const bool fnuz = type.format->specials == Specials::minus_zero;
  for (const Format& other : numerics::formats) {
    if (other.bits() != type.format->bits() || other.name == type.format->name) continue;
    const std::string text = fmt::format("{} {}, not {}", verb, other.name, type.name);
    if (fnuz == (other.specials == Specials::minus_zero)) {
      add(&other, "this " + text);
    } else {
      add(&other, fmt::format("this is {}: it {}", fnuz ? "OCP" : "FNUZ", text));
    }
  }
  if (aspect != Aspect::source) return;
  if (type.name == "e8m0") add(&e8m0_with_zero, "this reads e8m0's 0x00 as zero, not as 2^-127");
  misread_formats_.emplace_back(*type.format).specials = Specials::none;
  add(&misread_formats_.back(), fnuz ? "this reads the FNUZ NaN as -0"
                                     : "this reads NaN and infinity as if they were finite");
  for (const bool is_signed : {false, true}) {
    faults_.push_back(
        {aspect,
         fmt::format("this converts the bits as {} integer",
                     is_signed ? "a signed" : "an unsigned"),
         [=](Conversion& c) { c.from = {c.from.name, c.from.bits, nullptr, is_signed}; }});
  }
}

void Explainer::add_rule_faults() {
  const numerics::Rules& rules = plan_.exact.rules;
  const auto add_others = [&]<class Choice>(Aspect aspect, Choice numerics::Rules::* rule,
                                            std::initializer_list<const char*> texts) {
    for (unsigned i = 0; i < texts.size(); ++i) {
      if (static_cast<Choice>(i) == rules.*rule) continue;
      faults_.push_back({aspect, texts.begin()[i],
                         [=](Conversion& c) { c.rules.*rule = static_cast<Choice>(i); }});
    }
  };
  add_others(Aspect::rounding, &numerics::Rules::rounding,
             {"this rounds to nearest even", "this rounds toward zero", "this rounds down",
              "this rounds up", "this rounds ties away from zero", "this rounds to odd"});
  add_others(Aspect::overflow, &numerics::Rules::overflow,
             {"this does not saturate", "this saturates", "this saturates only finite values"});
  for (const Format* format : {&numerics::f32, &numerics::f16, &numerics::bf16, &numerics::tf32}) {
    faults_.push_back({Aspect::route, fmt::format("this rounds twice, through {}", format->name),
                       [=](Conversion& c) { c.through = format; }});
  }
  add_others(Aspect::flushing, &numerics::Rules::flush_outputs,
             {"this keeps subnormal results", "this flushes subnormal results"});
  add_others(Aspect::source, &numerics::Rules::flush_inputs,
             {"this keeps subnormal inputs", "this flushes subnormal inputs"});
  if (plan_.any_nan) return;
  add_others(Aspect::nan, &numerics::Rules::nan,
             {"this gives the canonical NaN", "this keeps a NaN's sign and payload"});
}

void Explainer::add_scale_faults() {
  if (!plan_.exact.scale) return;
  faults_.push_back(
      {Aspect::scale,
       plan_.exact.divides ? "this multiplies by the scale" : "this divides by the scale",
       [](Conversion& c) { c.divides = !c.divides; }});
  faults_.push_back(
      {Aspect::scale, "this ignores the scale", [](Conversion& c) { c.scale.reset(); }});
  if (plan_.exact.scale->name != "e8m0") return;
  const auto add = [&](const Format* format, const char* text) {
    faults_.push_back({Aspect::scale, text, [=](Conversion& c) { c.scale->format = format; }});
  };
  add(&e8m0_with_zero, "this reads the scale 0x00 as zero, not as 2^-127");
  // What comes of shifting the byte into an f32's exponent.
  misread_formats_.emplace_back(e8m0_with_zero).specials = Specials::ieee;
  add(&misread_formats_.back(), "this reads the scale 0x00 as zero and 0xff as infinity");
}

void Explainer::combine(const Rule& rule, std::size_t next, unsigned used, unsigned more,
                        const std::function<void(const Rule&)>& visit) const {
  if (more == 0) return visit(rule);
  for (std::size_t i = next; i < faults_.size(); ++i) {
    const unsigned aspect = 1U << static_cast<unsigned>(faults_[i].aspect);
    if ((used & aspect) != 0) continue;
    Rule faultier{used == 0 ? faults_[i].text : rule.text + "; " + faults_[i].text,
                  rule.conversion};
    faults_[i].plant(faultier.conversion);
    combine(faultier, i + 1, used | aspect, more - 1, visit);
  }
}

std::vector<Rule> Explainer::guess(const Cases& cases, const Runner& runner) const {
  Evidence evidence(plan_, cases, runner);
  std::vector<Rule> rules;
  for (unsigned faults = 0; faults <= most_faults && rules.empty(); ++faults) {
    combine({Rule::exact, plan_.exact}, 0, 0, faults, [&](const Rule& rule) {
      if (rules.size() < most_rules && evidence.fits(rule.conversion)) rules.push_back(rule);
    });
  }
  return rules;
}

}  // namespace lanewise::fuzz
