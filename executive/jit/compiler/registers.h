// The registers that a trace holds in LLVM values, on top of the wave's register file.
#pragma once

#include <map>
#include <span>

#include "executive/jit/compiler/lanes.h"

namespace lanewise::executive::jit {

struct Place {
  /// Under lockstep control a mask is two words, since scalar ops read it too.
  enum class Form : u8 { lanes, flags, word };
  static constexpr u32 pinned = ~u32{0};

  u32 offset;
  u32 number;  ///< Tells apart the registers that share an offset.
  Form form;

  auto operator<=>(const Place&) const = default;
};

class Registers {
 public:
  Registers(LaneBuilder& builder, Value* file, const Profile& profile,
            const std::vector<bool>& uniform)
      : builder_(builder), file_(file), profile_(profile), uniform_(uniform) {}

  /// The result holds for the lanes of the mask.
  Lanes read(Place place, const Mask& mask);
  void write(Place place, Lanes value, const Mask& mask);
  /// Gives a register another form of the value that it has.
  void restate(Place place, Lanes value, const Mask& mask);
  void forget(Place place) { cells_.erase(place); }
  /// Makes every pinned register zero.
  void clear() { cleared_ = true; }

  /// Forgets the registers that nothing reads from this instruction on.
  void move_to(u32 instruction);
  [[nodiscard]] std::size_t unsaved_vectors() const;
  /// Emits the stores that bring the register file up to date, for a path that leaves the trace.
  void save();
  /// The same, on the trace's own path.
  void save_and_release();

 private:
  /// A write to some lanes, over the earlier ones.
  struct Layer {
    Lanes value;
    const Mask* mask;
  };
  struct Cell {
    std::vector<Layer> layers;
    bool unsaved = false;
  };

  Lanes load(Place place, bool before_store);
  Lanes compose(Place place, std::span<const Layer> layers, const Mask& mask, bool before_store);
  Value* compose_bits(Place place, const Cell& cell);

  LaneBuilder& builder_;
  Value* file_;
  const Profile& profile_;
  const std::vector<bool>& uniform_;
  std::map<Place, Cell> cells_;
  bool cleared_ = false;  ///< The file's pinned registers have yet to be zeroed.
};

}  // namespace lanewise::executive::jit
