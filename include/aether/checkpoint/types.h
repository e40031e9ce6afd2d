// HDF5's datatypes and dataspaces, to and from an aether_hdf5_object. It is private to <aether/hdf5.h>.
#ifndef AETHER_CHECKPOINT_TYPES_H
#define AETHER_CHECKPOINT_TYPES_H

#include "aether/c_api.h"

// A parallel HDF5 includes MPI's header, which ours includes without the old C++ bindings.
#include <H5pubconf.h>
#ifdef H5_HAVE_PARALLEL
#include "aether/mpi.h"
#endif

// NOLINTBEGIN(modernize-*): this is also C.
#include <hdf5.h>
#include <string.h>

#if !H5_VERSION_GE(1, 10, 2)
#error "aether needs HDF5 1.10.2 or newer"
#endif

#define AETHER_HDF5_BFLOAT_BIAS_ 127

static inline hid_t aether_hdf5_integer_(size_t size, bool is_signed)
{
    const hid_t type = H5Tcopy(is_signed ? H5T_STD_I8LE : H5T_STD_U8LE);
    H5Tset_precision(type, 8 * size);
    return type;
}

static inline hid_t aether_hdf5_half_(size_t exponent_bits)
{
    const size_t fraction_bits = 15 - exponent_bits;
    const hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, fraction_bits, exponent_bits, 0, fraction_bits);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1);
    return type;
}

static inline hid_t aether_hdf5_complex_(size_t size)
{
    const hid_t part = size == 8 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
    const hid_t type = H5Tcreate(H5T_COMPOUND, size);
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", size / 2, part);
    return type;
}

static inline hid_t aether_hdf5_bool_(void)
{
    const int8_t values[] = {0, 1};
    const hid_t type = H5Tenum_create(H5T_STD_I8LE);
    H5Tenum_insert(type, "FALSE", &values[0]);
    H5Tenum_insert(type, "TRUE", &values[1]);
    return type;
}

static inline hid_t aether_hdf5_text_(size_t size, H5T_cset_t characters)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, characters);
    return type;
}

// The type of an object's elements in memory. `stored` is its type in the file, or negative if it is not there yet.
static inline hid_t aether_hdf5_type_(const aether_hdf5_object* object, hid_t stored)
{
    const size_t size = object->element_size;
    switch (object->kind) {
    case AETHER_HDF5_INT: return aether_hdf5_integer_(size, true);
    case AETHER_HDF5_UINT: return aether_hdf5_integer_(size, false);
    case AETHER_HDF5_FLOAT:
        return size == 2 ? aether_hdf5_half_(5) : H5Tcopy(size == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE);
    case AETHER_HDF5_BFLOAT: return aether_hdf5_half_(8);
    case AETHER_HDF5_COMPLEX: return aether_hdf5_complex_(size);
    case AETHER_HDF5_BOOL: return aether_hdf5_bool_();
    // HDF5 converts neither between character sets, nor between opaque types with different tags.
    case AETHER_HDF5_TEXT: return aether_hdf5_text_(size, stored < 0 ? H5T_CSET_UTF8 : H5Tget_cset(stored));
    default: return stored < 0 ? H5Tcreate(H5T_OPAQUE, size) : H5Tcopy(stored);
    }
}

static inline bool aether_hdf5_has_just_(hid_t type, const char* first, const char* second)
{
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) >= 0 &&
           H5Tget_member_index(type, second) >= 0;
}

static inline aether_hdf5_kind aether_hdf5_kind_(hid_t type)
{
    const H5T_class_t family = H5Tget_class(type);
    const size_t size = H5Tget_size(type);
    if (family == H5T_ENUM && size == 1 && aether_hdf5_has_just_(type, "FALSE", "TRUE")) return AETHER_HDF5_BOOL;
    switch (family) {
    case H5T_INTEGER:
    case H5T_ENUM: return H5Tget_sign(type) == H5T_SGN_NONE ? AETHER_HDF5_UINT : AETHER_HDF5_INT;
    case H5T_FLOAT:
        return size == 2 && H5Tget_ebias(type) == AETHER_HDF5_BFLOAT_BIAS_ ? AETHER_HDF5_BFLOAT : AETHER_HDF5_FLOAT;
    case H5T_COMPOUND: {
        const bool is_complex = aether_hdf5_has_just_(type, "r", "i") && H5Tget_member_class(type, 0) == H5T_FLOAT &&
                                H5Tget_member_class(type, 1) == H5T_FLOAT;
        return is_complex ? AETHER_HDF5_COMPLEX : AETHER_HDF5_OTHER;
    }
    case H5T_OPAQUE: return AETHER_HDF5_BYTES;
    case H5T_STRING: return AETHER_HDF5_TEXT;
    default: return AETHER_HDF5_OTHER;
    }
}

static inline hid_t aether_hdf5_space_(const aether_hdf5_object* object)
{
    hsize_t shape[AETHER_MAX_RANK];
    for (int mode = 0; mode < object->rank; ++mode) shape[mode] = object->shape[mode];
    return object->rank == 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(object->rank, shape, NULL);
}

static inline aether_hdf5_object aether_hdf5_plain_(aether_hdf5_kind kind)
{
    aether_hdf5_object object;
    memset(&object, 0, sizeof object);
    object.kind = kind;
    return object;
}

static inline aether_hdf5_object aether_hdf5_describe_(hid_t type, hid_t space)
{
    hsize_t shape[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    if (rank < 0 || rank > AETHER_MAX_RANK || H5Sget_simple_extent_type(space) == H5S_NULL)
        return aether_hdf5_plain_(AETHER_HDF5_OTHER);
    aether_hdf5_object object = aether_hdf5_plain_(aether_hdf5_kind_(type));
    object.rank = rank;
    object.element_size = H5Tget_size(type);
    for (int mode = 0; mode < rank; ++mode) object.shape[mode] = shape[mode];
    return object;
}
// NOLINTEND(modernize-*)

#endif
