/* HDF5's Fletcher-32 checksum. The library's own adds one word at a time, which is slower than writing the file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the checksum that HDF5's filter appends to a chunk of these bytes. */
uint32_t fletcher32(const void *bytes, size_t size);
