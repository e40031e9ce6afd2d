// Fills in an aether_hdf5 with the program's own HDF5. It is private to <aether/hdf5.h>.
//
// A call of HDF5's that is given the result of a failed one fails too, and does nothing. So each function here makes
// all its calls, while a watch notes the cause of the first failure.
#ifndef AETHER_CHECKPOINT_CALLS_H
#define AETHER_CHECKPOINT_CALLS_H

#include "aether/checkpoint/types.h"

// NOLINTBEGIN(modernize-*): this is also C.
#include <stdio.h>
#include <stdlib.h>

#define AETHER_HDF5_CAUSE_BYTES_ 5000

// The program's own handler of errors, which by default prints a dump.
typedef struct aether_hdf5_watch_ {
    H5E_auto2_t handler;
    void* data;
} aether_hdf5_watch_;

static inline char* aether_hdf5_cause_(void)
{
    static __thread char text[AETHER_HDF5_CAUSE_BYTES_];
    return text;
}

static inline void aether_hdf5_fail_(const char* cause)
{
    if (*aether_hdf5_cause_() == '\0') snprintf(aether_hdf5_cause_(), AETHER_HDF5_CAUSE_BYTES_, "%s", cause);
}

// The innermost entry has the cause, except that a search for a plug-in says less than the filter that needed it.
static inline herr_t aether_hdf5_note_(unsigned depth, const H5E_error2_t* entry, void* unused)
{
    (void)depth;
    (void)unused;
    if (entry->maj_num != H5E_PLUGIN && entry->desc != NULL) aether_hdf5_fail_(entry->desc);
    return 0;
}

static inline herr_t aether_hdf5_on_error_(hid_t stack, void* unused)
{
    H5Ewalk2(stack, H5E_WALK_UPWARD, aether_hdf5_note_, unused);
    aether_hdf5_fail_("a failure with no cause");
    return 0;
}

static inline aether_hdf5_watch_ aether_hdf5_begin_(void)
{
    aether_hdf5_watch_ watch = {NULL, NULL};
    *aether_hdf5_cause_() = '\0';
    H5Eget_auto2(H5E_DEFAULT, &watch.handler, &watch.data);
    H5Eset_auto2(H5E_DEFAULT, aether_hdf5_on_error_, NULL);
    return watch;
}

static inline const char* aether_hdf5_end_(aether_hdf5_watch_ watch)
{
    H5Eset_auto2(H5E_DEFAULT, watch.handler, watch.data);
    return *aether_hdf5_cause_() != '\0' ? aether_hdf5_cause_() : NULL;
}

// The layout of HDF5 1.8 has a checksum in each of its own structures. Without a sieve, a write fails when it is made.
static inline hid_t aether_hdf5_writing_(void)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_sieve_buf_size(access, 0);
    return access;
}

// No times are stored, so that the same data gives the same file. A group keeps the order of its members.
static inline hid_t aether_hdf5_creation_(hid_t family)
{
    const hid_t creation = H5Pcreate(family);
    H5Pset_obj_track_times(creation, false);
    if (family == H5P_DATASET_CREATE) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    } else {
        H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    }
    return creation;
}

static inline hid_t aether_hdf5_naming_(hid_t family)
{
    const hid_t naming = H5Pcreate(family);
    H5Pset_char_encoding(naming, H5T_CSET_UTF8);
    return naming;
}

static inline const char* aether_hdf5_create_(const char* name, int64_t* file)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    const hid_t creation = aether_hdf5_creation_(H5P_FILE_CREATE);
    const hid_t access = aether_hdf5_writing_();
    *file = H5Fcreate(name, H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    return aether_hdf5_end_(watch);
}

static inline const char* aether_hdf5_open_(const char* name, bool writes, void* const* communicator, int64_t* file)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    const hid_t access = writes ? aether_hdf5_writing_() : H5Pcreate(H5P_FILE_ACCESS);
#ifdef H5_HAVE_PARALLEL
    if (communicator != NULL) H5Pset_fapl_mpio(access, aether_mpi_comm_(*communicator), MPI_INFO_NULL);
#else
    (void)communicator;
#endif
    *file = H5Fopen(name, writes ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access);
    H5Pclose(access);
    return aether_hdf5_end_(watch);
}

static inline const char* aether_hdf5_close_(int64_t file)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    H5Fclose(file);
    return aether_hdf5_end_(watch);
}

static inline const char* aether_hdf5_add_(int64_t file, const char* path, const aether_hdf5_object* object)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    const bool is_group = object->kind == AETHER_HDF5_GROUP;
    const hid_t naming = aether_hdf5_naming_(H5P_LINK_CREATE);
    const hid_t creation = aether_hdf5_creation_(is_group ? H5P_GROUP_CREATE : H5P_DATASET_CREATE);
    if (is_group) {
        H5Gclose(H5Gcreate2(file, path, naming, creation, H5P_DEFAULT));
    } else {
        const hid_t type = aether_hdf5_type_(object, -1);
        const hid_t space = aether_hdf5_space_(object);
        H5Dclose(H5Dcreate2(file, path, type, space, naming, creation, H5P_DEFAULT));
        H5Sclose(space);
        H5Tclose(type);
    }
    H5Pclose(creation);
    H5Pclose(naming);
    return aether_hdf5_end_(watch);
}

static inline const char* aether_hdf5_set_attribute_(int64_t file, const char* path, const char* name,
                                                     const aether_hdf5_object* object, const void* data)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    const hid_t owner = H5Oopen(file, path, H5P_DEFAULT);
    const hid_t naming = aether_hdf5_naming_(H5P_ATTRIBUTE_CREATE);
    const hid_t type = aether_hdf5_type_(object, -1);
    const hid_t space = aether_hdf5_space_(object);
    const hid_t attribute = H5Aexists(owner, name) > 0 ? H5Aopen(owner, name, H5P_DEFAULT)
                                                       : H5Acreate2(owner, name, type, space, naming, H5P_DEFAULT);
    H5Awrite(attribute, type, data);
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
    H5Pclose(naming);
    H5Oclose(owner);
    return aether_hdf5_end_(watch);
}

static inline const char* aether_hdf5_move_rows_(int64_t file, const char* path, const aether_hdf5_object* object,
                                                 uint64_t first, uint64_t count, bool writes, void* data)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    const hsize_t start[AETHER_MAX_RANK] = {first};
    hsize_t shape[AETHER_MAX_RANK] = {count};
    for (int mode = 1; mode < object->rank; ++mode) shape[mode] = object->shape[mode];

    const hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    const hid_t stored = H5Dget_type(dataset);
    const hid_t type = aether_hdf5_type_(object, stored);
    const hid_t in_memory = H5Screate_simple(object->rank, shape, NULL);
    const hid_t in_file = H5Dget_space(dataset);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, shape, NULL);
    if (writes)
        H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, data);
    else
        H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, data);
    H5Sclose(in_file);
    H5Sclose(in_memory);
    H5Tclose(type);
    H5Tclose(stored);
    H5Dclose(dataset);
    return aether_hdf5_end_(watch);
}

typedef struct aether_hdf5_visitor_ {
    aether_hdf5_visit visit;
    void* context;
} aether_hdf5_visitor_;

static inline aether_hdf5_object aether_hdf5_describe_dataset_(hid_t dataset)
{
    const hid_t type = H5Dget_type(dataset);
    const hid_t space = H5Dget_space(dataset);
    const hid_t creation = H5Dget_create_plist(dataset);
    aether_hdf5_object object = aether_hdf5_describe_(type, space);
    hsize_t chunk_rows = 0;
    if (H5Pget_layout(creation) == H5D_CHUNKED) H5Pget_chunk(creation, 1, &chunk_rows);
    object.chunk_rows = chunk_rows;
    H5Pclose(creation);
    H5Sclose(space);
    H5Tclose(type);
    return object;
}

static inline herr_t aether_hdf5_on_member_(hid_t group, const char* name, const H5L_info_t* link, void* context)
{
    const aether_hdf5_visitor_* const visitor = (const aether_hdf5_visitor_*)context;
    // A soft or an external link may lead nowhere in a sound file.
    if (link->type != H5L_TYPE_HARD) H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t member = H5Oopen(group, name, H5P_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, aether_hdf5_on_error_, NULL);

    const H5I_type_t family = member < 0 ? H5I_BADID : H5Iget_type(member);
    aether_hdf5_object object = aether_hdf5_plain_(family == H5I_GROUP ? AETHER_HDF5_GROUP : AETHER_HDF5_OTHER);
    if (family == H5I_DATASET) object = aether_hdf5_describe_dataset_(member);
    if (member >= 0) H5Oclose(member);
    visitor->visit(visitor->context, name, &object, NULL);
    return 0;
}

static inline const char* aether_hdf5_visit_members_(int64_t file, const char* path, aether_hdf5_visit visit,
                                                     void* context)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    aether_hdf5_visitor_ visitor = {visit, context};
    const hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
    const hid_t creation = H5Gget_create_plist(group);
    unsigned order = 0;
    H5Pget_link_creation_order(creation, &order);
    H5Literate(group, order != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL, aether_hdf5_on_member_,
               &visitor);
    H5Pclose(creation);
    H5Gclose(group);
    return aether_hdf5_end_(watch);
}

// A string of variable length, as h5py writes it.
static inline void aether_hdf5_visit_string_(const aether_hdf5_visitor_* visitor, const char* name, hid_t attribute,
                                             hid_t stored)
{
    char* text = NULL;
    if (H5Aread(attribute, stored, (void*)&text) < 0) return;
    aether_hdf5_object object = aether_hdf5_plain_(AETHER_HDF5_TEXT);
    object.element_size = text != NULL ? strlen(text) + 1 : 1;
    visitor->visit(visitor->context, name, &object, text != NULL ? text : "");
    H5free_memory(text);
}

static inline void aether_hdf5_visit_values_(const aether_hdf5_visitor_* visitor, const char* name, hid_t attribute,
                                             hid_t stored, const aether_hdf5_object* object, size_t count)
{
    const hid_t type = aether_hdf5_type_(object, stored);
    void* const values = calloc(count + 1, H5Tget_size(type));
    if (values == NULL) aether_hdf5_fail_("an attribute does not fit in memory");
    // What is wider than any type of ours would lose bits, and is left out.
    const bool is_whole = H5Tget_size(type) == object->element_size;
    if (values != NULL && is_whole && H5Aread(attribute, type, values) >= 0)
        visitor->visit(visitor->context, name, object, values);
    free(values);
    H5Tclose(type);
}

static inline herr_t aether_hdf5_on_attribute_(hid_t owner, const char* name, const H5A_info_t* info, void* context)
{
    (void)info;
    const aether_hdf5_visitor_* const visitor = (const aether_hdf5_visitor_*)context;
    const hid_t attribute = H5Aopen(owner, name, H5P_DEFAULT);
    const hid_t stored = H5Aget_type(attribute);
    const hid_t space = H5Aget_space(attribute);
    const size_t count = (size_t)H5Sget_simple_extent_npoints(space);
    aether_hdf5_object object = aether_hdf5_describe_(stored, space);
    const bool is_text = object.kind == AETHER_HDF5_TEXT;
    const bool is_known = is_text ? count == 1 : object.kind != AETHER_HDF5_OTHER && object.element_size <= 16;
    if (is_known && is_text && H5Tis_variable_str(stored) > 0) {
        aether_hdf5_visit_string_(visitor, name, attribute, stored);
    } else if (is_known) {
        // A string of fixed length may lack its NUL.
        if (is_text) ++object.element_size;
        aether_hdf5_visit_values_(visitor, name, attribute, stored, &object, count);
    }
    H5Sclose(space);
    H5Tclose(stored);
    H5Aclose(attribute);
    return 0;
}

static inline const char* aether_hdf5_visit_attributes_(int64_t file, const char* path, aether_hdf5_visit visit,
                                                        void* context)
{
    const aether_hdf5_watch_ watch = aether_hdf5_begin_();
    aether_hdf5_visitor_ visitor = {visit, context};
    const hid_t owner = H5Oopen(file, path, H5P_DEFAULT);
    H5Aiterate2(owner, H5_INDEX_NAME, H5_ITER_INC, NULL, aether_hdf5_on_attribute_, &visitor);
    H5Oclose(owner);
    return aether_hdf5_end_(watch);
}

#ifdef H5_HAVE_PARALLEL
#define AETHER_HDF5_IS_PARALLEL_ true
#else
#define AETHER_HDF5_IS_PARALLEL_ false
#endif

static inline const aether_hdf5* aether_hdf5_calls_(void)
{
    static const aether_hdf5 calls = {
        AETHER_HDF5_IS_PARALLEL_, aether_hdf5_create_,        aether_hdf5_open_,
        aether_hdf5_close_,       aether_hdf5_add_,           aether_hdf5_set_attribute_,
        aether_hdf5_move_rows_,   aether_hdf5_visit_members_, aether_hdf5_visit_attributes_,
    };
    return &calls;
}
// NOLINTEND(modernize-*)

#endif
