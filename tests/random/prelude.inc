// Goes before each random kernel, and makes one source serve NVIDIA, AMD and the host. The kernel
// defines WIDTH, HEIGHT and BLOCKS, the shape of its launch, and OUT_BYTES.
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long;
using s8 = signed char; using s16 = short; using s32 = int; using s64 = long;
using f16 = _Float16; using f32 = float; using f64 = double;
using u16x2 [[clang::ext_vector_type(2)]] = u16; using s16x2 [[clang::ext_vector_type(2)]] = s16;
using f16x2 [[clang::ext_vector_type(2)]] = f16; using f32x2 [[clang::ext_vector_type(2)]] = f32;
using u32x4 [[clang::ext_vector_type(4)]] = u32;
constexpr u32 BLOCK = WIDTH * HEIGHT, THREADS = BLOCK * BLOCKS, SHARED_BYTES = 8192;

#if defined(__NVPTX__) || defined(__AMDGCN__)
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define KERNEL extern "C" __attribute__((global)) void
#else
#define DEVICE
#define SHARED static
#define KERNEL void
#endif
#define FUNCTION static inline __attribute__((always_inline)) DEVICE
#define CALLED static __attribute__((noinline)) DEVICE
#define E(name) __builtin_elementwise_##name

// `shuffle` and `ballot` work among 32 threads, which must all call them.
#if defined(__NVPTX__)
FUNCTION u32 thread_index() { return __nvvm_read_ptx_sreg_tid_x() + WIDTH * __nvvm_read_ptx_sreg_tid_y(); }
FUNCTION u32 block_index() { return __nvvm_read_ptx_sreg_ctaid_x(); }
FUNCTION void barrier() { __syncthreads(); }
FUNCTION u32 shuffle(u32 value, u32 lane) { return __nvvm_shfl_sync_idx_i32(~0U, value, lane % 32, 31); }
FUNCTION u32 ballot(bool vote) { return __nvvm_vote_ballot_sync(~0U, vote); }
#elif defined(__AMDGCN__)
FUNCTION u32 thread_index() { return __builtin_amdgcn_workitem_id_x() + WIDTH * __builtin_amdgcn_workitem_id_y(); }
FUNCTION u32 block_index() { return __builtin_amdgcn_workgroup_id_x(); }
FUNCTION void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
FUNCTION u32 shuffle(u32 value, u32 lane) { return __builtin_amdgcn_ds_bpermute(4 * (thread_index() & 32 | lane % 32), value); }
FUNCTION u32 ballot(bool vote) { return __builtin_amdgcn_ballot_w64(vote) >> (thread_index() & 32); }
#else
// Each thread is a coroutine, which runs until its next barrier.
#include <stdio.h>
#include <ucontext.h>
static ucontext_t scheduler, contexts[BLOCK];
static u32 current_thread, current_block, offers[BLOCK];
static bool finished[BLOCK];
FUNCTION u32 thread_index() { return current_thread; }
FUNCTION u32 block_index() { return current_block; }
static void barrier() { swapcontext(&contexts[current_thread], &scheduler); }
static void offer(u32 value) { barrier(), offers[current_thread] = value, barrier(); }
static u32 shuffle(u32 value, u32 lane) { return offer(value), offers[current_thread & ~31 | lane % 32]; }
static u32 ballot(bool vote) {
  offer(vote);
  u32 votes = 0;
  for (u32 lane = 0; lane < 32; ++lane) votes |= offers[current_thread & ~31 | lane] << lane;
  return votes;
}

alignas(16) static u8 host_in[IN_BYTES], host_out[OUT_BYTES], stacks[BLOCK][1 << 16];
KERNEL k(u8* out, const u8* in, u32 n);
// Reads the input, and prints the output.
int main() {
  if (fread(host_in, IN_BYTES, 1, stdin) != 1) return 1;
  for (current_block = 0; current_block < BLOCKS; ++current_block) {
    for (u32 i = 0; i < BLOCK; ++i) {
      getcontext(&contexts[i]);
      contexts[i].uc_stack = {stacks[i], 0, sizeof(stacks[i])};
      contexts[i].uc_link = &scheduler;
      makecontext(&contexts[i], [] { k(host_out, host_in, N), finished[current_thread] = true; }, 0);
      finished[i] = false;
    }
    for (u32 running = BLOCK; running != 0;) {
      for (running = current_thread = 0; current_thread < BLOCK; ++current_thread) {
        if (!finished[current_thread]) ++running, swapcontext(&scheduler, &contexts[current_thread]);
      }
    }
  }
  return fwrite(host_out, OUT_BYTES, 1, stdout) != 1;
}
#endif

FUNCTION u64 mix(u64 x) { x = (x ^ x >> 31) * 0x9e3779b97f4a7c15; return x ^ x >> 29; }
template <class T> FUNCTION u64 bits(T x) {
  u64 words[2] = {};
  __builtin_memcpy(words, &x, sizeof(T));
  return words[0] ^ words[1] * 3;
}
// Any bits, or half of the time a small number.
template <class T> FUNCTION T make(u64 word) {
  T value;
  __builtin_memcpy(&value, &word, sizeof(T));
  return word >> 40 & 1 ? value : T(s8(word >> 50));
}
// Targets differ in their NaNs, and may give either zero from a minimum or a mixed product.
template <class T> FUNCTION T tidy(T x) { return x == x && x != T(0) ? x : T(0); }
template <class T> FUNCTION s32 whole(T x) { return f64(x) > -2e9 && f64(x) < 2e9 ? s32(x) : 7; }
template <class T> FUNCTION T& at(u8* memory, u32 index) { return ((T*)memory)[index]; }
template <class T> FUNCTION T input(const u8* in, u32 index) { return ((const T*)in)[index]; }
CALLED u32 collatz(u32 x) {
  u32 steps = 0;
  for (; x > 1 && steps < 9; ++steps) x = x % 2 ? 3 * x + 1 : x / 2;
  return x + steps;
}
