// Saves batches to HDF5 files, and opens such files, for C. C++ has <aether/checkpoint.h>.
//
// HDF5's ABI differs between installs, so its calls are inline and compile with the program's own HDF5, 1.10.2 or
// newer. All else is in the library, and declared in c_api.h. Names that end in an underscore are private.
#ifndef AETHER_HDF5_H
#define AETHER_HDF5_H

#include "aether/checkpoint/calls.h"

// NOLINTBEGIN(modernize-*): this is also C.

// Writes a file with these sections, and no others. The old file at `path` is replaced only when the new one is whole
// and on the disk. It is collective, unless `group` is null for this process by itself, and always blocks.
//
// All processes pass the same path, and sections with the same locations and columns. Their samples are stored by rank.
static inline aether_status aether_hdf5_save(const aether_group* group, const char* path,
                                             const aether_section* sections, size_t count, aether_stream stream,
                                             aether_flags flags)
{
    return aether_checkpoint_save(aether_hdf5_calls_(), group, path, sections, count, stream, flags);
}

// Opens a checkpoint, or another program's HDF5 file, for reading. It is collective, unless `group` is null for this
// process by itself. Every process must be able to read the file.
static inline aether_status aether_hdf5_open(const aether_group* group, const char* path, aether_checkpoint** out)
{
    return aether_checkpoint_open(aether_hdf5_calls_(), group, path, out);
}

// NOLINTEND(modernize-*)

#endif
