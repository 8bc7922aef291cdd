#include "src/ocelot/kernel_cache.h"

#include "ir/base.h"

namespace lanewise::ocelot {
namespace {

constexpr std::size_t most_modules = 4096, most_text_bytes = 16 << 20;

}  // namespace

Kernel KernelCache::load(std::string_view text) {
  const Image image(text, "<ptx_run>");
  if (image.kernels().size() != 1) {
    fail(ErrorKind::invalid_value,
         "ptx_run is given no kernel's name, so its module must have one kernel, not {}",
         image.kernels().size());
  }
  Settings settings = Settings::from_environment(image.default_device());
  settings.host_memory = true;
  const Device& device = devices_.try_emplace(settings.device, settings).first->second;
  return device.load(image).kernel(image.kernels()[0].name);
}

Kernel KernelCache::find(std::string_view text) {
  const std::scoped_lock lock(lock_);
  if (const auto found = index_.find(text); found != index_.end()) {
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->kernel;
  }
  entries_.push_front({std::string(text), load(text)});
  index_.emplace(entries_.front().text, entries_.begin());
  text_bytes_ += text.size();
  while (entries_.size() > (text_bytes_ > most_text_bytes ? 1 : most_modules)) {
    text_bytes_ -= entries_.back().text.size();
    index_.erase(entries_.back().text);
    entries_.pop_back();
  }
  return entries_.front().kernel;
}

}  // namespace lanewise::ocelot
