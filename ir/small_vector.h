// A vector of plain values that keeps its first few inside itself. Nearly every source file
// includes it through instruction.h, which is why it is not Boost's: that one is slow to compile.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ir/base.h"

namespace lanewise::ir {

template <class T, u32 inside>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() = default;
  template <std::forward_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    assign(first, last);
  }
  SmallVector(std::initializer_list<T> values) : SmallVector(values.begin(), values.end()) {}
  SmallVector(const std::vector<T>& values) : SmallVector(values.begin(), values.end()) {}
  SmallVector(const SmallVector& other) {
    if (other.is_outside()) {
      assign(other.begin(), other.end());
    } else {
      size_ = other.size_;
      storage_ = other.storage_;
    }
  }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~SmallVector() { release(); }

  operator std::vector<T>() const { return {begin(), end()}; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  T* data() { return is_outside() ? storage_.outside : storage_.values.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  T& at(std::size_t index) { return data()[checked(index)]; }
  T& back() { return end()[-1]; }

  [[nodiscard]] const T* data() const {
    return is_outside() ? storage_.outside : storage_.values.data();
  }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  [[nodiscard]] const T& at(std::size_t index) const { return data()[checked(index)]; }
  [[nodiscard]] const T& front() const { return *begin(); }
  [[nodiscard]] const T& back() const { return end()[-1]; }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void push_back(T value) {
    if (size_ == capacity_) grow();
    data()[size_++] = value;
  }
  void resize(std::size_t size) {
    while (size_ < size) push_back({});
    size_ = size;
  }

  /// The values must not be this vector's own.
  template <class Iterator>
  void assign(Iterator first, Iterator last) {
    for (clear(); first != last; ++first) push_back(*first);
  }
  template <class Iterator>
  void insert(const T* before, Iterator first, Iterator last) {
    const std::size_t position = before - begin(), old_size = size_;
    for (; first != last; ++first) push_back(*first);
    if (position != old_size) std::rotate(begin() + position, begin() + old_size, end());
  }
  void insert(const T* before, std::initializer_list<T> values) {
    insert(before, values.begin(), values.end());
  }
  void insert(const T* before, T value) { insert(before, &value, &value + 1); }

  bool operator==(const SmallVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  [[nodiscard]] bool is_outside() const { return capacity_ > inside; }
  [[nodiscard]] std::size_t checked(std::size_t index) const {
    if (index >= size_) throw std::out_of_range("an index is past the end of a vector");
    return index;
  }

  [[gnu::noinline]] void grow() {
    T* larger = new T[2 * capacity_];
    std::copy(begin(), end(), larger);
    release();
    storage_.outside = larger;
    capacity_ *= 2;
  }
  void release() {
    if (is_outside()) delete[] storage_.outside;
  }
  void take(SmallVector& other) {
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, inside);
    storage_ = other.storage_;
  }

  u32 size_ = 0, capacity_ = inside;
  union {
    std::array<T, inside> values;
    T* outside;
  } storage_{};
};

}  // namespace lanewise::ir
