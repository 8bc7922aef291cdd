#include "executive/precision/meter.h"

#include <fmt/format.h>

#include <algorithm>

#include "executive/interpreter/cluster.h"
#include "executive/precision/values.h"
#include "executive/semantics/values.h"

namespace lanewise::executive {
namespace {

using numerics::Format;
using Role = Watch::Role;

/// An atomic's values follow its address, offset and alignment.
constexpr unsigned first_atomic_input = 4;

unsigned words_of(const Format& format) { return format.bits() == 64 ? 2 : 1; }

double read(const Frame& frame, unsigned operand, const Format& format, unsigned lane,
            unsigned shift) {
  return value_of(
      words_of(format) == 2 ? frame.pair(operand, lane) : frame.words(operand)[lane] >> shift,
      format);
}

/// The lanes whose result is zero, the largest value or not finite, and for f64 a few more.
u64 remarkable_lanes(const Frame& frame, const Format& format, unsigned shift) {
  const unsigned low_words = words_of(format) - 1;
  const u32* top = frame.words(frame.result(low_words));
  const u32 mask = format.magnitude_mask() >> 32 * low_words;
  const u32 limit = (format.largest_finite() >> 32 * low_words) - 1;
  shift += format.padding_bits;
  const auto remarkable = [=](unsigned lane) { return (top[lane] >> shift & mask) - 1 >= limit; };
  unsigned count = 0;  // This loop vectorises, and mostly finds none.
  for (unsigned lane = 0, lanes = frame.wave.lanes; lane < lanes; ++lane)
    count += remarkable(lane) ? 1 : 0;
  if (count == 0) return 0;
  u64 lanes = 0;
  for (const unsigned lane : frame.lanes()) lanes |= u64{remarkable(lane)} << lane;
  return lanes;
}

std::string describe_cause(const Watch& watch, Values operands, double result) {
  if (watch.name.empty()) {
    return fmt::format("{} {} to {} gave {}", watch.from->name, number_text(operands[0]),
                       watch.to->name, number_text(result));
  }
  if (watch.first != 0) std::swap(operands[0], operands[1]);
  std::vector<std::string> texts;
  for (unsigned i = 0; i < watch.count; ++i) texts.push_back(number_text(operands.at(i)));
  return fmt::format("{}({}) in {} gave {}", watch.name, fmt::to_string(fmt::join(texts, ", ")),
                     watch.to->name, number_text(result));
}

}  // namespace

InstructionPlace place_of(const ir::Kernel& kernel, u32 origin) {
  const ir::Origin& source = kernel.origins[origin];
  const std::string_view file = kernel.source_file_of(origin);
  return {kernel.name,
          kernel.source_name,
          source.position,
          kernel.from_text,
          std::string(source.text),
          std::string(file),
          file.empty() ? 0 : source.source.line};
}

Meter::Meter(std::span<const Watch> watches, u64 launch, Readings& readings)
    : watches_(watches), launch_(launch), readings_(readings) {
  readings.tallies.resize(watches.size());
}

Tally& Meter::tally_of(const Frame& frame) {
  std::unique_ptr<Tally>& tally = readings_.tallies[frame.step->instruction];
  if (!tally) tally = std::make_unique<Tally>();
  return *tally;
}

void Meter::before(const Frame& frame) {
  const bool atomic = watches_[frame.step->instruction].role == Role::atomic_sum;
  const unsigned first = atomic ? first_atomic_input : 0;
  const unsigned count = std::min(frame.step->input_count - first, most_inputs);
  for (unsigned i = 0; i < count; ++i)
    std::memcpy(inputs_[i], frame.words(first + i), frame.wave.lanes * sizeof(u32));
}

double Meter::saved(unsigned operand, const Format& format, unsigned lane, unsigned shift) const {
  const u64 high = words_of(format) == 2 ? inputs_[operand + 1][lane] : 0;
  return value_of(high << 32 | inputs_[operand][lane] >> shift, format);
}

void Meter::after(const Frame& frame) {
  if (frame.active == 0) return;
  const Watch& watch = watches_[frame.step->instruction];
  const ir::Instruction& source = frame.source();
  if (watch.role == Role::to_integer) {
    Tally& tally = tally_of(frame);
    tally.counts.values += std::popcount(frame.active);
    for (const unsigned lane : frame.lanes())
      tally.judge_integer(source.type, source.mode, saved(0, *watch.from, lane, 0));
    return;
  }
  for (unsigned shift = 0; shift <= (is_packed(source.type) ? 16U : 0U); shift += 16) {
    watch.role == Role::atomic_sum ? judge_atomics(frame, watch, shift)
                                   : judge_results(frame, watch, shift);
  }
}

void Meter::judge_results(const Frame& frame, const Watch& watch, unsigned shift) {
  Tally& tally = tally_of(frame);
  tally.counts.values += std::popcount(frame.active);
  const Format &from = *watch.from, &to = *watch.to;
  for (const unsigned lane : SetBits{remarkable_lanes(frame, to, shift)}) {
    Values operands{};
    for (unsigned i = 0; i < watch.count; ++i) {
      const unsigned operand = (watch.first + i) * words_of(from);
      operands[i] = watch.last_is_integer && i + 1 == watch.count
                        ? static_cast<s32>(inputs_[operand][lane])
                        : saved(operand, from, lane, shift);
    }
    judge(frame, watch, lane, operands, read(frame, frame.result(0), to, lane, shift));
  }
  if (watch.role != Role::narrowing) return;
  double operands[most_lanes], results[most_lanes];
  std::size_t count = 0;
  for (const unsigned lane : frame.lanes()) {
    operands[count] = saved(0, from, lane, 0);
    results[count++] = read(frame, frame.result(0), to, lane, 0);
  }
  tally.measure(watch, frame.source().mode, {operands, count}, {results, count});
}

/// An atomic gives the old value, so the new one is worked out again.
void Meter::judge_atomics(const Frame& frame, const Watch& watch, unsigned shift) {
  const Format& format = *watch.to;
  const ir::Instruction& source = frame.source();
  for (unsigned word = 0; word < source.results.size(); word += words_of(format)) {
    tally_of(frame).counts.values += std::popcount(frame.active);
    for (const unsigned lane : frame.lanes()) {
      const Values operands{read(frame, frame.result(word), format, lane, shift),
                            saved(word, format, lane, shift)};
      const u64 sum = convert(std::bit_cast<u64>(operands[0] + operands[1]), numerics::f64, format,
                              semantics::rules(source.mode));
      judge(frame, watch, lane, operands, value_of(sum, format));
    }
  }
}

void Meter::judge(const Frame& frame, const Watch& watch, unsigned lane, const Values& operands,
                  double result) {
  const Arrival arrival = tally_of(frame).judge(watch, frame.source().mode, operands, result);
  if (is_first(arrival)) sight(frame, lane, arrival, describe_cause(watch, operands, result));
}

void Meter::add_sums(const Frame& frame, ir::Type type, std::span<const MatrixSum> sums) {
  const auto firsts = tally_of(frame).add_sums(type, sums);
  for (const Arrival arrival : {Arrival::nan, Arrival::infinity, Arrival::nan_read}) {
    const MatrixSum* sum = firsts[static_cast<u8>(arrival)];
    if (sum == nullptr || !is_first(arrival)) continue;
    std::string what = fmt::format("a sum of exactly {}", number_text(sum->exact));
    if (std::isnan(sum->exact)) what = sum->from_nan ? "a sum with a NaN" : "a sum with infinities";
    sight(frame, 0, arrival,
          fmt::format("{} in {} gave {}", what, name(type), number_text(sum->result)));
  }
}

bool Meter::is_first(Arrival arrival) const {
  return arrival != Arrival::none && !readings_.firsts[static_cast<u8>(arrival)];
}

void Meter::sight(const Frame& frame, unsigned lane, Arrival arrival, std::string cause) {
  const Wave& wave = frame.wave;
  readings_.firsts[static_cast<u8>(arrival)] = {
      {launch_, rank_, ++sightings_},
      {place_of(wave.launch.program.kernel, frame.source().origin), launch_, wave.block.id,
       wave.launch.block.position(wave.index * wave.lanes + lane), std::move(cause)}};
}

}  // namespace lanewise::executive
