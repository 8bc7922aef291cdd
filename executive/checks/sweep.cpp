// Takes an access through the cells of the shadow. It deals with the common cases by itself, and
// gives any other cell to the rules in conflicts.cpp.
#include <cstring>

#include "executive/checks/conflicts.h"
#include "executive/checks/quick_order.h"

namespace lanewise::executive::checks {

template <Conflicts::Kind kind>
class Conflicts::Sweep {
 public:
  Sweep(Conflicts& owner, const Access& access)
      : owner_(owner),
        access_(access),
        site_(owner.layout_.site_of(access.record)),
        order_(owner.layout_, access.record, access.wave, owner.lockstep_),
        lane_unit_(site_.has_lanes() ? owner.layout_.lane_bits(1) : 0),
        locks_(owner.threaded_ && access.patch.memory == Memory::global) {}
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;
  ~Sweep() { leave_page(); }

  [[gnu::always_inline]] void run() {
    const Patch& patch = access_.patch;
    const u64 base = patch.address;
    // Of lanes that read or update one place, the first and the last stand for all.
    const u64 same = kind == Kind::write ? 0 : patch.apart_by(0);
    const u64 lanes = patch.lanes & ~(same & same >> 1);
    if (patch.memory == Memory::global && patch.highest - patch.lowest >= far_apart)
      prefetch(lanes);
    patch.for_each_run(lanes, [&](unsigned lane, u32 bytes) __attribute__((always_inline)) {
      const u64 start = base + patch.offsets[lane];
      if (bytes == cell_bytes_ && (start ^ page_start_) < Page::bytes && (start & (bytes - 1)) == 0)
          [[likely]] {
        visit(start, lane, 0);
        return store(start, lane, 0, bytes);
      }
      for (u32 done = 0; done < bytes;) {
        const u64 address = start + done;
        const u32 part = std::min<u32>(bytes - done, Page::bytes - address % Page::bytes);
        const unsigned shift = std::countr_zero(address | part | done);
        if ((address ^ page_start_) >= Page::bytes || shift < shift_) enter_page(address, shift);
        for (u32 byte = done; byte < done + part; byte += cell_bytes_)
          visit(start + byte, lane, byte);
        store(address, lane, done, part);
        done += part;
      }
    });
  }

 private:
  static constexpr u32 far_apart = 1 << 18;

  /// Lets the misses of a scatter overlap, as those of its data do.
  void prefetch(u64 lanes) const {
    for (const unsigned lane : SetBits{lanes}) {
      const u64 address = access_.patch.address + access_.patch.offsets[lane];
      Page& page = owner_.global_.page(address);
      const auto lock = locks_ ? std::unique_lock(page) : std::unique_lock<Page>();
      for (const Record* plane : std::span(page.planes).first(2)) {
        if (plane != nullptr) __builtin_prefetch(plane + (address % Page::bytes >> page.shift()));
      }
    }
  }

  void leave_page() {
    if (locks_ && page_ != nullptr) page_->unlock();
    page_ = nullptr;
  }

  [[gnu::always_inline]] void enter_page(u64 address, unsigned shift) {
    const Memory memory = access_.patch.memory;
    if (memory == Memory::shared && !owner_.states_.empty()) {
      SharedPage& state = owner_.states_[address / Page::bytes];
      if (kind == Kind::write || kind == Kind::update) {
        if (state.has_deferred_reads) owner_.enter_deferred();
        state.writes = SharedPage::Writes::open;
      }
      state.is_used = true;
      state.outlasts_barriers |= site_.channel > Channel::lds;
    }
    leave_page();
    page_ = &owner_.page_at(memory, address);
    if (locks_) page_->lock();
    page_start_ = address / Page::bytes * Page::bytes;
    page_->divide(shift, owner_.layout_, owner_.arena_);
    shift_ = page_->shift();
    cell_bytes_ = 1 << shift_;
    if (kind == Kind::read && site_.channel == Channel::products) {
      // Each warp of a product reads the same tile, so they go straight to the crowd.
      own_ = page_->crowd_plane(owner_.layout_.actor(access_.record), owner_.arena_);
    } else {
      constexpr unsigned plane = kind == Kind::update ? Page::updates : Page::reads;
      own_ = page_->plane(kind == Kind::write ? Page::write : plane, owner_.arena_);
    }
  }

  [[nodiscard]] u32 place_of(unsigned lane, u32 byte) const {
    return (lane - access_.data_lane) * access_.patch.bytes + byte;
  }

  /// With the data in place, memory agrees with the shadow whichever thread or patch is next.
  [[gnu::always_inline]] void store(u64 address, unsigned lane, u32 byte, u32 bytes) const {
    if (kind == Kind::write && (locks_ || access_.is_part) && access_.data != nullptr)
      std::memcpy(access_.patch.host + (address - access_.patch.address),
                  access_.data + place_of(lane, byte), bytes);
  }

  [[nodiscard, gnu::always_inline]] bool follows(unsigned plane, u32 index, Record record) const {
    const Record* records = page_->planes[plane];
    return records == nullptr || order_.precedes(records[index], record, shift_);
  }

  /// A cell that lies some bytes into the run that starts at a lane.
  [[gnu::always_inline]] void visit(u64 address, unsigned lane, u32 byte) {
    const u32 index = address % Page::bytes >> shift_;
    const Record record = access_.record + lane_unit_ * (lane + (byte >> site_.lane_shift));
    const auto cell = [&] { return Cell{access_, *page_, address, record, place_of(lane, byte)}; };
    if constexpr (kind == Kind::write) {
      if (!write(index, record)) owner_.write(cell());
      // An array that is updated in place is mostly done with a page when it reaches the page's
      // end.
      if (index + 1 == Page::bytes >> shift_ && access_.patch.memory == Memory::global)
        page_->trim(owner_.arena_);
    } else if constexpr (kind == Kind::update) {
      if (!update(index, record)) owner_.update(cell());
    } else {
      if (kind == Kind::read && !may_read(index, record)) owner_.read(cell());
      if (site_.channel == Channel::products || order_.precedes(own_[index], record, shift_)) {
        own_[index] = record;
      } else if (!replaces_second(Page::reads, index, record)) {
        owner_.remember(cell(), Page::reads);
      }
    }
  }

  // These return false unless they have dealt with the cell.

  [[nodiscard, gnu::always_inline]] bool may_read(u32 index, Record record) const {
    const Record* writes = page_->planes[Page::write];
    return page_->planes[Page::updates] == nullptr && follows(Page::write, index, record) &&
           (writes == nullptr || order_.is_proxied(writes[index]));
  }

  /// For a record that has no plain order with the first of its pair.
  [[gnu::always_inline]] bool replaces_second(unsigned plane, u32 index, Record record) {
    Record* seconds = page_->planes[plane + 1];
    const Layout& layout = owner_.layout_;
    const HappensBefore::State& wave = access_.wave;
    if (seconds == nullptr || !wave.known.releases.empty() || !wave.met.empty()) return false;
    if (!order_.precedes(seconds[index], record, shift_)) {
      if (plane == Page::reads && access_.patch.memory != Memory::global) return false;
      if (layout.distance(own_[index], record) < layout.distance(own_[index], seconds[index]))
        return true;
    }
    seconds[index] = record;
    return true;
  }

  [[gnu::always_inline]] bool write(u32 index, Record record) {
    const Record last = own_[index];
    const bool same_instruction = ((last ^ record) & ~(63 * lane_unit_)) == 0;
    if (same_instruction || !order_.precedes(last, record, shift_) ||
        page_->planes[Page::updates] != nullptr)
      return false;
    if (Record* reads = page_->planes[Page::reads]; reads != nullptr) {
      if (!follows(Page::reads, index, record) || !follows(Page::reads + 1, index, record))
        return false;
      reads[index] = 0;
      if (Record* seconds = page_->planes[Page::reads + 1]; seconds != nullptr) seconds[index] = 0;
    }
    for (const Page::Reader& reader : page_->crowd) {
      if (!order_.precedes(reader.plane[index], record, shift_)) return false;
      reader.plane[index] = 0;
    }
    own_[index] = record;
    return true;
  }

  [[gnu::always_inline]] bool update(u32 index, Record record) {
    const Layout& layout = owner_.layout_;
    const bool shared = access_.patch.memory == Memory::shared && !owner_.states_.empty();
    const auto is_atomic = [&](const Site& site) {
      return shared || site.ordering.scope == ir::Ordering::Scope::device;
    };
    const Record* seconds = page_->planes[Page::updates + 1];
    if (!is_atomic(site_) || !is_atomic(layout.site_of(own_[index])) ||
        (seconds != nullptr && !is_atomic(layout.site_of(seconds[index]))) ||
        page_->planes[Page::reads] != nullptr || !page_->crowd.empty() ||
        !follows(Page::write, index, record)) {
      return false;
    }
    if (!order_.precedes(own_[index], record, shift_))
      return replaces_second(Page::updates, index, record);
    own_[index] = record;
    return true;
  }

  Conflicts& owner_;
  const Access& access_;
  const Site site_;
  const QuickOrder order_;
  const Record lane_unit_;
  const bool locks_;

  Page* page_ = nullptr;
  u64 page_start_ = ~u64{0};
  unsigned shift_ = 0;
  u32 cell_bytes_ = 0;
  Record* own_ = nullptr;  ///< The plane that this kind of access goes to first.
};

void Conflicts::enter(const Access& access) {
  if (!access.patch.writes) {
    Sweep<Kind::read>(*this, access).run();
  } else if (layout_.site_of(access.record).ordering.is_strong()) {
    Sweep<Kind::update>(*this, access).run();
  } else {
    Sweep<Kind::write>(*this, access).run();
  }
}

void Conflicts::enter_deferred() {
  for (const DeferredRead& read : std::span(deferred_).first(std::exchange(deferred_count_, 0)))
    Sweep<Kind::deferred_read>(*this, {read.patch, read.record, *read.wave}).run();
  for (SharedPage& state : states_) state.has_deferred_reads = false;
}

}  // namespace lanewise::executive::checks
