#include "parser/amdgpu/compressed_bundle.h"

#include <md5.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <cstring>

#include "parser/load.h"

namespace lanewise::parser::amdgpu {
namespace {

constexpr u64 zlib_method = 0, zstd_method = 1;

struct Header {
  u64 version = 0, method = 0;
  u64 file_bytes = 0;  ///< Version 1 does not give it.
  u64 plain_bytes = 0;
  u64 hash = 0;  ///< The start of the MD5 digest of the plain bundle.
  u32 size = 0;

  Header(const char* file, std::size_t available) {
    size = 4;
    const auto take = [&](u64& field, u32 bytes) {
      if (size + bytes <= available) std::memcpy(&field, file + size, bytes);
      size += bytes;
    };
    take(version, 2);
    take(method, 2);
    if (!is_known()) return;
    if (version > 1) take(file_bytes, version == 2 ? 4 : 8);
    take(plain_bytes, version < 3 ? 4 : 8);
    take(hash, 8);
  }

  [[nodiscard]] bool is_known() const {
    return version >= 1 && version <= 3 && method <= zstd_method;
  }
};

/// The length of a zlib stream, which only decoding it tells.
std::size_t zlib_stream_size(const char* start) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(start)};
  std::array<Bytef, 4096> discarded{};
  for (int status = inflateInit(&stream);
       status == Z_OK && std::max(stream.total_in, stream.total_out) <= most_module_bytes;) {
    stream.avail_in = 1;  // Given more, it may read past the end.
    stream.next_out = discarded.data();
    stream.avail_out = discarded.size();
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return stream.total_in;
}

/// Returns what went wrong, or null.
const char* expand(u64 method, std::string_view stream, Decompressed& plain) {
  if (method == zlib_method) {
    const int status = uncompress(reinterpret_cast<Bytef*>(plain.bytes.get()), &plain.size,
                                  reinterpret_cast<const Bytef*>(stream.data()), stream.size());
    return status == Z_OK ? nullptr : zError(status);
  }
  std::size_t size = ZSTD_findFrameCompressedSize(stream.data(), stream.size());
  if (ZSTD_isError(size) == 0)
    size = ZSTD_decompress(plain.bytes.get(), plain.size, stream.data(), size);
  if (ZSTD_isError(size) != 0) return ZSTD_getErrorName(size);
  plain.size = size;
  return nullptr;
}

u64 hash_of(const Decompressed& plain) {
  MD5_CTX context;
  std::array<u8, MD5_DIGEST_LENGTH> digest{};
  MD5Init(&context);
  MD5Update(&context, reinterpret_cast<const u8*>(plain.bytes.get()), plain.size);
  MD5Final(digest.data(), &context);
  u64 hash = 0;
  std::memcpy(&hash, digest.data(), sizeof(hash));
  return hash;
}

}  // namespace

Decompressed decompress_bundle(std::string_view file, const std::string& name) {
  const Header header(file.data(), file.size());
  if (file.size() < std::max<u64>(header.size, header.file_bytes)) {
    fail(ErrorKind::invalid_image, "{}: the compressed bundle is truncated: it has {} bytes of {}",
         name, file.size(), std::max<u64>(header.size, header.file_bytes));
  }
  if (!header.is_known()) {
    fail(ErrorKind::invalid_image,
         "{}: at file offset 0x4: a bundle of version {} with compression method {} is unknown",
         name, header.version, header.method);
  }
  if (header.plain_bytes > most_module_bytes) {
    fail(ErrorKind::out_of_resources, "{}: the bundle expands to {} bytes, and the limit is {} MiB",
         name, header.plain_bytes, most_module_bytes >> 20);
  }
  Decompressed plain{std::make_unique_for_overwrite<char[]>(header.plain_bytes),
                     header.plain_bytes};
  const char* problem = expand(header.method, file.substr(header.size), plain);
  // A zstd frame from Clang has no checksum of its own.
  if (problem == nullptr && (plain.size != header.plain_bytes || hash_of(plain) != header.hash)) {
    problem = "it does not match the size and hash in its header";
  }
  if (problem != nullptr) {
    fail(ErrorKind::invalid_image, "{}: at file offset {:#x}: the compressed bundle is damaged: {}",
         name, header.size, problem);
  }
  return plain;
}

std::size_t compressed_bundle_size(const char* file) {
  const Header header(file, SIZE_MAX);
  if (!header.is_known() || header.file_bytes > most_module_bytes) return header.size;
  if (header.version > 1) return std::max<u64>(header.size, header.file_bytes);
  if (header.method == zlib_method) return header.size + zlib_stream_size(file + header.size);
  const std::size_t frame = ZSTD_findFrameCompressedSize(file + header.size, most_module_bytes);
  return header.size + (ZSTD_isError(frame) != 0 ? 0 : frame);
}

}  // namespace lanewise::parser::amdgpu
