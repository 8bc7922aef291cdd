// The calls for virtual memory, which the CUDA driver API and HIP have alike.

SHARED(MemGetAllocationGranularity, granularity);
SHARED(MemAddressReserve, reserve_addresses);
SHARED(MemAddressFree, free_addresses);
SHARED(MemCreate, create_physical);
SHARED(MemRetainAllocationHandle, retain_physical);
SHARED(MemRelease, release_physical);
SHARED(MemGetAllocationPropertiesFromHandle, [](Physical& physical) { return physical.properties; });
SHARED(MemMap, map);
SHARED(MemUnmap, unmap);
SHARED(MemSetAccess, set_access);
SHARED(MemGetAccess, mapped_access);
