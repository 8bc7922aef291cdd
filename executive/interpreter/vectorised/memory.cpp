// Handlers of `load` and `store`. They serve waves whose accesses all fall in one window, and leave
// the rest to access.h.
#include "ir/ops/memory.inc"
#include "executive/interpreter/launch.h"
#include "executive/interpreter/registry.h"
#include "executive/interpreter/vectorised/window.h"

namespace lanewise::executive {
namespace {

using ir::Space;

/// A chunk's elements as they lie in memory when each lane has `count` in a row.
template <class Element, unsigned count>
struct Rows {
  using Row = Vector<Element, count>;
  using All = Vector<Element, count * chunk_lanes>;
  static constexpr u32 row_bytes = sizeof(Element) * count;

  template <unsigned column, unsigned... lane>
  [[gnu::always_inline]] static Words column_of(All all, std::integer_sequence<unsigned, lane...>) {
    return convert_vector<u32>(
        Vector<Element>(__builtin_shufflevector(all, all, (lane * count + column)...)));
  }

  template <unsigned chunks>
  [[gnu::always_inline]] static void split(All all, Words (&columns)[count][chunks],
                                           unsigned chunk) {
    [&]<unsigned... column> [[gnu::always_inline]] (std::integer_sequence<unsigned, column...>) {
      ((columns[column][chunk] =
            column_of<column>(all, std::make_integer_sequence<unsigned, chunk_lanes>{})),
       ...);
    }(std::make_integer_sequence<unsigned, count>{});
  }

  [[gnu::always_inline]] static All join(const Frame& frame, unsigned chunk) {
    Words columns[count];
    unrolled<count>(
        [&](unsigned i) { columns[i] = read_chunk(frame.words(after_address + i), chunk); });
    const auto flat = load_vector<Vector<u32, count * chunk_lanes>>(columns);
    return [&]<unsigned... i> [[gnu::always_inline]] (std::integer_sequence<unsigned, i...>) {
      return __builtin_convertvector(
          __builtin_shufflevector(flat, flat, (i % count * chunk_lanes + i / count)...), All);
    }(std::make_integer_sequence<unsigned, count * chunk_lanes>{});
  }

  template <unsigned lanes = chunk_lanes>
  [[gnu::always_inline]] static Vector<Element, count * lanes> gather(const std::byte* host,
                                                                      const u32* distances) {
    if constexpr (lanes == 1) {
      return load_vector<Row>(host + *distances);
    } else {
      const auto low = gather<lanes / 2>(host, distances),
                 high = gather<lanes / 2>(host, distances + lanes / 2);
      return [&]<unsigned... i> [[gnu::always_inline]] (std::integer_sequence<unsigned, i...>) {
        return __builtin_shufflevector(low, high, i...);
      }(std::make_integer_sequence<unsigned, count * lanes>{});
    }
  }
};

/// Loads and stores of `count` elements a lane, in global or shared memory.
template <Space space, unsigned chunks, class Element, unsigned count>
struct Transfer {
  using Layout = Rows<Element, count>;
  using All = Layout::All;
  static constexpr u32 bytes = Layout::row_bytes;
  static constexpr u32 table_bytes = 2 * sizeof(Words);

  /// Later waves usually carry on where a contiguous access ends. The host sees too few accesses
  /// at a time to hide their misses by itself.
  template <bool writes>
  [[gnu::always_inline]] static void prefetch_beyond(const std::byte* start) {
    constexpr u32 distance = 2048, line = 64;
    if constexpr (space == Space::global) {
      for (u32 at = 0; at < chunks * sizeof(All); at += line) {
        __builtin_prefetch(host_pointer(address_of(start) + distance + at), writes ? 1 : 0);
      }
    }
  }

  /// If each chunk's lanes read close after its first lane, two vectors hold all they need.
  [[gnu::always_inline]] static bool load_nearby(const Reach<chunks>& reach, u64 active,
                                                 Words (&values)[count][chunks]) {
    const u32 fallback = reach.of_lane(*SetBits{active});
    u32 starts[chunks], last = 0;
    Words offsets[chunks], all = 0;
    unrolled<chunks>([&](unsigned chunk) {
      const u64 lanes = active >> chunk * chunk_lanes;
      starts[chunk] = (lanes & 1) != 0 ? reach.of_lane(chunk * chunk_lanes) : fallback;
      last = std::max(last, starts[chunk]);
      offsets[chunk] = blend(lanes, reach.distance[chunk] - starts[chunk], 0);
      all |= offsets[chunk] | (offsets[chunk] + (bytes - 4));
    });
    // Shared memory has slack after it; global memory must hold the whole table.
    const bool readable = space == Space::shared || reach.count - last > table_bytes - bytes;
    if (!readable || any(all & ~(table_bytes - 4))) return false;
    unrolled<count * chunks>([&](unsigned i) {
      values[i % count][i / count] =
          look_up(reach.host + starts[i / count], offsets[i / count] / 4 + i % count);
    });
    return true;
  }

  /// The same for a whole wave in shared memory, if each 8 lanes stay within 8 words.
  [[gnu::always_inline]] static bool load_octets(const Reach<chunks>& reach,
                                                 Words (&values)[count][chunks]) {
    Octet octets[2 * chunks], all = 0;
    unrolled<2 * chunks>([&](unsigned i) {
      const Octet offsets = load_vector<Octet>(reach.low + 8 * i) - reach.low[8 * i];
      all |= offsets;
      octets[i] = look_up_octet(reach.host + reach.of_lane(8 * i), offsets / 4);
    });
    std::memcpy(values[0], octets, sizeof(octets));
    return (__builtin_reduce_or(all) & ~(sizeof(Octet) - 4)) == 0;
  }

  [[gnu::always_inline]] static bool load_uniform(const Reach<chunks>& reach, u64 active,
                                                  Words (&values)[count][chunks]) {
    const u32 first = reach.of_lane(*SetBits{active});
    Words apart = 0;
    unrolled<chunks>([&](unsigned chunk) {
      apart |= blend(active >> chunk * chunk_lanes, reach.distance[chunk] ^ first, 0);
    });
    if (any(apart)) return false;
    unrolled<count * chunks>([&](unsigned i) {
      values[i % count][i / count] =
          static_cast<u32>(load_vector<Element>(reach.host + first + i % count * sizeof(Element)));
    });
    return true;
  }

  [[gnu::always_inline]] static bool load_in_pattern(const Reach<chunks>& reach, u64 active,
                                                     Words (&values)[count][chunks]) {
    constexpr bool tables = has_wide_vectors && sizeof(Element) == 4;
    if constexpr (tables && space == Space::shared) {
      if (splits_chunks && count == 1 && active == low_bits(chunks * chunk_lanes) &&
          load_octets(reach, values))
        return true;
      if (load_nearby(reach, active, values)) return true;
    }
    if (reach.contiguous(active, bytes)) {
      const std::byte* start = reach.host + reach.of_lane(0);
      prefetch_beyond<false>(start);
      unrolled<chunks>([&](unsigned chunk) {
        Layout::split(load_vector<All>(start + chunk * sizeof(All)), values, chunk);
      });
      return true;
    }
    if constexpr (tables && space == Space::global) {
      if (load_nearby(reach, active, values)) return true;
    }
    return load_uniform(reach, active, values);
  }

  /// Every active lane is known to be inside the window.
  [[gnu::noinline]] static void load_scattered(const Step* step, std::byte* registers, u64 active,
                                               Wave& wave) {
    const Frame frame{step, registers, active, wave};
    Reach<chunks> reach;
    reach.template enter<space>(frame, bytes);
    alignas(Words) u32 distances[chunks][chunk_lanes];
    unrolled<chunks>([&](unsigned chunk) {
      store_vector(distances[chunk],
                   blend(active >> chunk * chunk_lanes, reach.distance[chunk], 0));
    });
    asm volatile("" : : "r"(distances) : "memory");  // Loads are cheaper than extracting lanes.
#pragma nounroll
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      if (static_cast<u16>(active >> chunk * chunk_lanes) == 0) continue;
      Words values[count][1];
      Layout::split(Layout::gather(reach.host, distances[chunk]), values, 0);
      unrolled<count>([&](unsigned i) {
        write_chunk(frame.words(after_address + i), chunk, active, values[i][0]);
      });
    }
    LANEWISE_GO(step->after<after_address + count>());
  }

  /// Moves the step's window to the first active lane, and tries again if that helps.
  template <bool writes>
  [[gnu::noinline]] static void miss(const Step* step, std::byte* registers, u64 active,
                                     Wave& wave) {
    const Frame frame{step, registers, active, wave};
    if (space == Space::global && active != 0) {
      wave.windows[step->immediate] = find_window(frame, bytes, writes);
      if (Reach<chunks>{}.template enter<space>(frame, bytes)) {
        [[clang::musttail]] return (writes ? store : load)(step, registers, active, wave);
      }
    }
    (writes ? store_lanes : load_lanes)(frame);
    LANEWISE_GO(step->next());
  }

  static void load(const Step* step, std::byte* registers, u64 active, Wave& wave) {
    const Frame frame{step, registers, active, wave};
    Reach<chunks> reach;
    if (active == 0 || !reach.template enter<space>(frame, bytes)) {
      [[clang::musttail]] return miss<false>(step, registers, active, wave);
    }
    Words values[count][chunks];
    if (!load_in_pattern(reach, active, values)) [[clang::musttail]]
      return load_scattered(step, registers, active, wave);
    unrolled<count>(
        [&](unsigned i) { write_register(frame.words(after_address + i), active, values[i]); });
    LANEWISE_GO(step->after<after_address + count>());
  }

  [[gnu::noinline]] static void store_scattered(const Frame& frame, std::byte* host, u32 bias) {
    alignas(Words) std::byte rows[chunks][sizeof(All)];
    unrolled<chunks>(
        [&](unsigned chunk) { store_vector(rows[chunk], Layout::join(frame, chunk)); });
    const u32* low = frame.words(0);
    for (const unsigned lane : frame.lanes()) {
      std::memcpy(host + (low[lane] + bias),
                  reinterpret_cast<const std::byte*>(rows) + lane * bytes, bytes);
    }
  }

  static void store(const Step* step, std::byte* registers, u64 active, Wave& wave) {
    const Frame frame{step, registers, active, wave};
    Reach<chunks> reach;
    if (!reach.template enter<space>(frame, bytes)) [[clang::musttail]]
      return miss<true>(step, registers, active, wave);
    if (reach.contiguous(active, bytes)) {
      std::byte* start = reach.host + reach.of_lane(0);
      prefetch_beyond<true>(start);
      unrolled<chunks>([&](unsigned chunk) {
        store_vector(start + chunk * sizeof(All), Layout::join(frame, chunk));
      });
    } else {
      store_scattered({step, registers, active, wave}, reach.host, reach.bias);
    }
    LANEWISE_GO(step->after<after_address + count>());
  }
};

/// Local memory keeps the lanes of a word together, so when all lanes use one address, as they do
/// for spills and arguments, a word is one vector.
template <bool writes>
void local_words(const Frame& frame) {
  const Wave& wave = frame.wave;
  const unsigned chunks = wave.lanes / chunk_lanes;
  const unsigned count =
      writes ? frame.step->input_count - after_address : frame.source().results.size();
  const u32 base = frame.active == 0 ? 0 : frame.words(0)[frame.first_lane()],
            address = base + frame.constant(2);
  u64 others = 0;
  for (unsigned chunk = 0; chunk < chunks; ++chunk) {
    others |= mask_of(read_chunk(frame.words(0), chunk) ^ base) << chunk * chunk_lanes;
  }
  if ((others & frame.active) != 0 || (address & ((frame.constant(3) - 1) | 3)) != 0 ||
      u64{address} + count * sizeof(u32) > wave.launch.program.kernel.local_bytes) {
    return (writes ? store_lanes : load_lanes)(frame);
  }
  for (unsigned i = 0; i < count; ++i) {
    u32* memory =
        reinterpret_cast<u32*>(wave.local.data()) + std::size_t{address / 4 + i} * wave.lanes;
    u32* words = frame.words(after_address + i);
    for (unsigned chunk = 0; chunk < chunks; ++chunk) {
      write_chunk(writes ? memory : words, chunk, frame.active,
                  read_chunk(writes ? words : memory, chunk));
    }
  }
}

/// Runs the handler of the one space that all active lanes point into.
template <Handler global, Handler shared, Handler local>
void generic(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Frame frame{step, registers, active, wave};
  const u32 high = frame.words(1)[active == 0 ? 0 : frame.first_lane()];
  u64 others = 0;
  for (unsigned chunk = 0; chunk < wave.lanes / chunk_lanes; ++chunk) {
    others |= mask_of(read_chunk(frame.words(1), chunk) ^ high) << chunk * chunk_lanes;
  }
  Handler handler = global;  // It falls back on the general code, whatever the addresses are.
  if ((others & active) == 0 && high == ir::shared_window >> 32) handler = shared;
  if ((others & active) == 0 && high == ir::local_window >> 32) handler = local;
  [[clang::musttail]] return handler(step, registers, active, wave);
}

void load_scalars(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Frame frame{step, registers, active, wave};
  const unsigned count = frame.source().results.size();
  Window& window = wave.windows[step->immediate];
  const u32 distance = *frame.words(0) + window.bias;
  if (*frame.words(1) == window.high && distance < window.count &&
      (distance & (frame.constant(3) - 1)) == 0) {
    const std::byte* start = window.host + distance;
    for (unsigned i = 0; i < count; ++i)
      *frame.words(after_address + i) = load_vector<u32>(start + i * sizeof(u32));
  } else {
    window = find_window(frame, count * sizeof(u32), false);
    load_lanes(frame);
  }
  LANEWISE_GO(step->next());
}

template <bool writes>
constexpr Handler slow = simple<(writes ? store_lanes : load_lanes)>;

// NOLINTBEGIN(modernize-avoid-c-style-cast): it sees one in the substituted enum
template <bool writes, Space space, unsigned chunks, class Element, unsigned count>
constexpr Handler transfer =
    writes ? Transfer<space, chunks, std::make_unsigned_t<Element>, count>::store
           : Transfer<space, chunks, Element, count>::load;
// NOLINTEND(modernize-avoid-c-style-cast)

template <bool writes, unsigned chunks, class Element, unsigned count = 1>
Handler select_space(Space space) {
  constexpr Handler global = transfer<writes, Space::global, chunks, Element, count>;
  constexpr Handler shared = transfer<writes, Space::shared, chunks, Element, count>;
  constexpr Handler local = sizeof(Element) == 4 ? simple<local_words<writes>> : slow<writes>;
  switch (space) {
    case Space::global:
      return global;
    case Space::shared:
      return shared;
    case Space::local:
      return local;
    default:
      return generic<global, shared, local>;
  }
}

template <bool writes, unsigned chunks>
Handler select_shape(const ir::Instruction& instruction) {
  const Space space = instruction.space;
  switch (instruction.type) {
    case ir::Type::u8:
      return select_space<writes, chunks, u8>(space);
    case ir::Type::s8:
      return select_space<writes, chunks, s8>(space);
    case ir::Type::u16:
      return select_space<writes, chunks, u16>(space);
    case ir::Type::s16:
      return select_space<writes, chunks, s16>(space);
    default:
      break;
  }
  switch (writes ? instruction.inputs.size() - after_address : instruction.results.size()) {
    case 1:
      return select_space<writes, chunks, u32>(space);
    case 2:
      return select_space<writes, chunks, u32, 2>(space);
    case 4:
      return select_space<writes, chunks, u32, 4>(space);
    default:
      return space == Space::local ? simple<local_words<writes>> : slow<writes>;
  }
}

template <bool writes>
Handler select(const ir::Instruction& instruction, ir::Control control) {
  if (instruction.is_scalar()) {
    return instruction.space == Space::global && instruction.type == ir::Type::u32 ? load_scalars
                                                                                   : slow<false>;
  }
  return control == ir::Control::lockstep ? select_shape<writes, 4>(instruction)
                                          : select_shape<writes, 2>(instruction);
}

}  // namespace

void add_memory_handlers(Registry& registry) {
  registry.add(ir::op::load, select<false>);
  registry.add(ir::op::store, select<true>);
}

}  // namespace lanewise::executive
