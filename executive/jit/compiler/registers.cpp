#include "executive/jit/compiler/registers.h"

#include <cstring>

namespace lanewise::executive::jit {
namespace {

using Form = Place::Form;
constexpr llvm::Align line = llvm::Align::Constant<64>();

}  // namespace

Lanes Registers::load(Place place, bool before_store) {
  LaneBuilder& b = builder_;
  const bool pinned = place.number == Place::pinned;
  if (pinned && cleared_) return {b.getInt32(0)};
  Value* home = b.at(file_, place.offset);
  if (place.form == Form::flags) return {b.flags_of(b.CreateLoad(b.getInt32Ty(), home))};
  if (place.form == Form::word || (!pinned && uniform_[place.number]))
    return {b.CreateLoad(b.getInt32Ty(), home)};
  // Volatile keeps a blend from becoming a masked store, which the next load would stall on.
  return {b.CreateAlignedLoad(b.words(), home, line, before_store)};
}

Lanes Registers::compose(Place place, std::span<const Layer> layers, const Mask& mask,
                         bool before_store) {
  if (layers.empty()) return load(place, before_store);
  const Layer& top = layers.back();
  if (top.mask->covers(mask)) return top.value;
  const Lanes under = compose(place, layers.first(layers.size() - 1), mask, before_store);
  return {builder_.blend(*top.mask, builder_.spread(top.value), builder_.spread(under))};
}

Lanes Registers::read(Place place, const Mask& mask) {
  const auto found = cells_.find(place);
  if (found == cells_.end()) {
    const Lanes loaded = load(place, false);
    if (!loaded.wide()) restate(place, loaded, builder_.everyone);
    return loaded;
  }
  const std::vector<Layer>& layers = found->second.layers;
  if (layers.back().mask->covers(mask)) return layers.back().value;
  // Merging for as many lanes as may be wanted later leaves one layer.
  const Mask* widest = &mask;
  while (widest->within != nullptr) widest = widest->within;
  const Lanes merged = compose(place, layers, *widest, false);
  restate(place, merged, *widest);
  return merged;
}

void Registers::restate(Place place, Lanes value, const Mask& mask) {
  std::vector<Layer>& layers = cells_[place].layers;
  while (!layers.empty() && mask.covers(*layers.back().mask)) layers.pop_back();
  layers.push_back({std::move(value), &mask});
}

void Registers::write(Place place, Lanes value, const Mask& mask) {
  restate(place, std::move(value), place.form == Form::word ? builder_.everyone : mask);
  cells_[place].unsaved = true;
}

void Registers::move_to(u32 instruction) {
  std::erase_if(cells_, [&](const auto& entry) {
    if (entry.first.number == Place::pinned) return false;
    const ir::LiveRange& range = profile_.ranges[entry.first.number];
    return entry.second.unsaved && (instruction < range.first || instruction > range.last);
  });
}

std::size_t Registers::unsaved_vectors() const {
  return std::ranges::count_if(cells_, [](const auto& entry) {
    return entry.second.unsaved && entry.first.form == Form::lanes;
  });
}

Value* Registers::compose_bits(Place place, const Cell& cell) {
  LaneBuilder& b = builder_;
  Value* bits = b.CreateLoad(b.getInt64Ty(), b.at(file_, place.offset));
  for (const auto& [value, mask] : cell.layers) {
    Value* own = b.CreateAnd(b.bits_of(value.value), mask->bits);
    bits = mask->all() ? own : b.CreateOr(own, b.CreateAnd(bits, b.CreateNot(mask->bits)));
  }
  return bits;
}

void Registers::save() {
  LaneBuilder& b = builder_;
  if (cleared_) {
    auto* type = llvm::FunctionType::get(b.getPtrTy(),
                                         {b.getPtrTy(), b.getInt32Ty(), b.getInt64Ty()}, false);
    b.CreateCall(type, b.address(reinterpret_cast<const void*>(&std::memset)),
                 {file_, b.getInt32(0), b.getInt64(profile_.program.layout.pinned_bytes)});
  }
  for (const auto& [place, cell] : cells_) {
    if (!cell.unsaved) continue;
    Value* home = b.at(file_, place.offset);
    if (place.form == Form::lanes) {
      b.CreateAlignedStore(b.spread(compose(place, cell.layers, b.everyone, true)), home, line);
    } else {
      b.CreateStore(
          place.form == Form::word ? cell.layers.back().value.value : compose_bits(place, cell),
          home);
    }
  }
}

void Registers::save_and_release() {
  save();
  cleared_ = false;
  std::erase_if(cells_, [](const auto& entry) { return entry.second.layers.back().value.wide(); });
  for (auto& [place, cell] : cells_) cell = {{cell.layers.back()}};
}

}  // namespace lanewise::executive::jit
