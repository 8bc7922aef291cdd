// What a device says about itself.
#pragma once

#include "src/driver/context.h"

namespace lanewise::driver {

/// `attribute` is numbered as the call's API does.
int device_attribute(int attribute, Gpu& gpu);
void device_name(char* name, int room, Gpu& gpu);
std::array<char, 16> device_uuid(Gpu& gpu);
std::size_t total_memory(Gpu& gpu);
void compute_capability(int& major, int& minor, Gpu& gpu);
void bus_id(char* text, int room, Gpu& gpu);
int device_with_bus_id(const char* text);

/// The layouts of cudaDeviceProp and hipDeviceProp_t.
enum class Layout : u8 { cuda_12, cuda_13, hip_6 };
void device_properties(std::byte& result, Gpu& gpu, Layout layout);

template <Layout layout>
void properties_as(std::byte& result, Gpu& gpu) {
  device_properties(result, gpu, layout);
}

}  // namespace lanewise::driver
