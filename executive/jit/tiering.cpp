#include "executive/jit/tiering.h"

#include <dlfcn.h>
#include <pthread.h>

#include <filesystem>
#include <mutex>

#include "executive/interpreter/frame.h"
#include "executive/interpreter/launch.h"
#include "executive/jit/library.h"

/// `find_package(lanewise)` defines it in the client.
extern "C" [[gnu::weak]] const char* const lanewise_library_folder;

namespace lanewise::executive::jit {
namespace {

/// No less work than this repays compiling even a few steps.
constexpr u64 least_work =
    (cost::batch + cost::trace + 20 * cost::operation) / cost::saved_each_step;
constexpr u64 least_samples = 1 << 13, samples_each_step = 8;
/// The share of the process's time that may go on compiling before any of it has paid back.
constexpr double overhead = 0.1;
constexpr u64 future = 4;

/// Takes a flag if it is free. Nobody waits for one.
class Claim {
 public:
  explicit Claim(std::atomic_flag& flag)
      : flag_(flag), held_(!flag.test_and_set(std::memory_order_acquire)) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (held_) flag_.clear(std::memory_order_release);
  }
  explicit operator bool() const { return held_; }

 private:
  std::atomic_flag& flag_;
  bool held_;
};

/// It lies beside the shared library that holds this code, where a program in bin/ has it, or
/// where the client found Lanewise installed.
Compile* library() {
  static Compile* const compile = []() -> Compile* {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&library), &self);
    const std::filesystem::path folder = std::filesystem::path(self.dli_fname).parent_path();
    const std::filesystem::path installed =
        &lanewise_library_folder != nullptr ? lanewise_library_folder : folder;
    for (const auto& place :
         {folder, std::filesystem::path("$ORIGIN/../lib/lanewise"), installed}) {
      if (void* handle = dlopen((place / "liblanewise_jit.so").c_str(), RTLD_LAZY | RTLD_LOCAL))
        return *static_cast<Compile**>(dlsym(handle, "lanewise_jit"));
    }
    return nullptr;
  }();
  return compile;
}

/// Guards the library. A fork waits for it, so that the child never finds it taken.
std::mutex& library_lock() {
  static std::mutex lock;
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { lock.lock(); }, [] { lock.unlock(); }, [] { lock.unlock(); });
  return lock;
}

double spent = 0;  ///< Seconds in the library, under its lock.

}  // namespace

Mode find_mode(std::string_view name) {
  if (name == "auto") return Mode::automatic;
  if (name == "off") return Mode::off;
  if (name != "always")
    fail(ErrorKind::invalid_value, "LANEWISE_JIT is '{}', but must be auto, off or always", name);
  if (library() == nullptr) {
    fail(ErrorKind::invalid_value,
         "LANEWISE_JIT is 'always', but there is no liblanewise_jit.so, which needs LLVM 22 to "
         "build");
  }
  return Mode::always;
}

void attach(Program& program, numerics::VectorLevel level, Mode mode) {
  if (mode != Mode::off && program.observers.empty() && level != numerics::VectorLevel::portable)
    program.tiering = std::make_shared<Tiering>(program, level, mode == Mode::always);
}

Tiering::Tiering(const Program& program, numerics::VectorLevel level, bool always)
    : program_(program), level_(level), always_(always), next_(always ? 1 : least_work) {
  if (!always) return;
  profile_.emplace(program);
  compile(0, 0);
  install(nullptr);
}

void Tiering::install(Handler handler) {
  for (const Site& site : profile_->sites) {
    const Handler best = site.compiled != nullptr ? site.compiled : site.handler;
    site.step->swap_handler(handler != nullptr ? handler : best);
  }
}

void Tiering::sample(const Step* step, std::byte* registers, u64 active, Wave& wave) {
  const Handler handler = wave.launch.program.tiering->record({step, registers, active, wave});
  [[clang::musttail]] return handler(step, registers, active, wave);
}

Handler Tiering::record(const Frame& frame) {
  Site& site = profile_->sites[profile_->index_of(frame.step)];
  if (sampler_.load(std::memory_order_relaxed) != std::this_thread::get_id()) return site.handler;
  if (const Claim claim(busy_); claim && samples_left_ > 0) {
    profile_->record(site, frame);
    if (--samples_left_ == 0) install(nullptr);
  }
  return site.handler;
}

void Tiering::advance(u64 total, u64 ahead) {
  const Claim claim(busy_);
  if (!claim) return;
  if (sampling_) {
    if (samples_left_ > 0 && total < give_up_at_) return;
    sampling_ = false;
    samples_left_ = 0;
    compile(total, ahead);
    install(nullptr);
    // A program may move on to other code or other data, so sampling returns, ever more rarely.
    rest_until_ = next_ = total + std::max(total / 2, always_ ? 4 * least_samples : least_work / 2);
  } else if (total >= rest_until_) {
    if (!profile_) profile_.emplace(program_);
    sampling_ = true;
    samples_left_ = std::max(least_samples, samples_each_step * profile_->sites.size());
    give_up_at_ = total + (always_ ? 1 : 256 * samples_left_);
    sampler_ = std::this_thread::get_id();
    next_ = 0;
    install(sample);
  }
}

void Tiering::compile(u64 total, u64 ahead) {
  std::unique_lock lock(library_lock(), std::try_to_lock);
  if (!lock && !always_) return;
  if (!lock) lock.lock();
  const double certain = static_cast<double>(ahead) * cost::saved_each_step / 2;
  const double budget =
      overhead * seconds(CLOCK_PROCESS_CPUTIME_ID) + certain - (spent > 0 ? spent : cost::load);
  if (!always_ && budget < cost::batch + cost::trace) return;
  const double start = seconds(CLOCK_THREAD_CPUTIME_ID);
  if (library() == nullptr) return;
  // A program is expected to run some times as long again as it has, or to the end of its launch.
  const double runs = static_cast<double>(std::max(future * total, ahead)) /
                      static_cast<double>(profile_->work + 1);
  if (auto code = library()({*profile_, level_, always_, runs, budget}))
    code_.push_back(std::move(code));
  spent += seconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

Tiering::~Tiering() {
  if (code_.empty()) return;
  const std::scoped_lock lock(library_lock());
  code_.clear();
}

}  // namespace lanewise::executive::jit
