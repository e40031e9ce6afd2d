// The C API of aether. cbindgen writes this file from src/capi; change that, then run `make header`.
//
// Conventions
// - Names are aether_<type>_<verb>. Arguments go: the object or destination, inputs, stream and flags, the output.
// - A call that can fail returns an aether_status, and writes its output only on success. aether_last_error() then
//   has this thread's message. A failed call changes nothing, except that a destination may be partly written.
// - A null pointer is an error, unless the function says otherwise or the list is empty. A _free ignores null.
// - A handle that a call gives is the caller's to free. Nothing keeps a pointer to an argument, except what is
//   borrowed or adopted. A deleter that is passed in runs exactly once, on failure too.
// - Any thread may make any call. Several may share what is passed as const; anything else belongs to one at a time.
// - A call that takes a stream is ordered after the work on it, blocking or not. Pass NULL and AETHER_BLOCKING if you
//   use no streams. The caller's current CUDA context is left as it was.

#ifndef AETHER_C_API_H
#define AETHER_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

// The version of this header.
#define AETHER_C_API_VERSION "0.8.0"

// Kinds of device, numbered as in DLPack. Its other kinds are carried as records.
#define AETHER_KIND_CPU 1
#define AETHER_KIND_CUDA 2
#define AETHER_KIND_PINNED 3
#define AETHER_KIND_MANAGED 13

// A flag of a communicator: it takes pointers to GPU memory. Without it they are staged through pinned memory.
#define AETHER_MPI_CUDA_AWARE 1U
// Another, which aether/mpi.h sets: the context is an MPI_Comm, so that a parallel HDF5 can use it.
#define AETHER_MPI_IS_COMM_ 0x40000000U
// In place of a root: every process.
#define AETHER_MPI_ALL (-1)

#ifdef __cplusplus
#define AETHER_VALUE_(type, ...) (type{__VA_ARGS__})
#else
#define AETHER_VALUE_(type, ...) ((type){__VA_ARGS__})
#endif

// Values of aether_device.
#define AETHER_CPU AETHER_VALUE_(aether_device, AETHER_KIND_CPU, 0)
#define AETHER_PINNED AETHER_VALUE_(aether_device, AETHER_KIND_PINNED, 0)
#define AETHER_CUDA(id) AETHER_VALUE_(aether_device, AETHER_KIND_CUDA, id)

// Values of aether_dtype.
#define AETHER_BOOL AETHER_VALUE_(aether_dtype, 6, 8, 1)
#define AETHER_I8 AETHER_VALUE_(aether_dtype, 0, 8, 1)
#define AETHER_I16 AETHER_VALUE_(aether_dtype, 0, 16, 1)
#define AETHER_I32 AETHER_VALUE_(aether_dtype, 0, 32, 1)
#define AETHER_I64 AETHER_VALUE_(aether_dtype, 0, 64, 1)
#define AETHER_U8 AETHER_VALUE_(aether_dtype, 1, 8, 1)
#define AETHER_U16 AETHER_VALUE_(aether_dtype, 1, 16, 1)
#define AETHER_U32 AETHER_VALUE_(aether_dtype, 1, 32, 1)
#define AETHER_U64 AETHER_VALUE_(aether_dtype, 1, 64, 1)
#define AETHER_F16 AETHER_VALUE_(aether_dtype, 2, 16, 1)
#define AETHER_BF16 AETHER_VALUE_(aether_dtype, 4, 16, 1)
#define AETHER_F32 AETHER_VALUE_(aether_dtype, 2, 32, 1)
#define AETHER_F64 AETHER_VALUE_(aether_dtype, 2, 64, 1)
#define AETHER_COMPLEX64 AETHER_VALUE_(aether_dtype, 5, 64, 1)
#define AETHER_COMPLEX128 AETHER_VALUE_(aether_dtype, 5, 128, 1)
#define AETHER_F8_E3M4 AETHER_VALUE_(aether_dtype, 7, 8, 1)
#define AETHER_F8_E4M3 AETHER_VALUE_(aether_dtype, 8, 8, 1)
#define AETHER_F8_E4M3B11FNUZ AETHER_VALUE_(aether_dtype, 9, 8, 1)
#define AETHER_F8_E4M3FN AETHER_VALUE_(aether_dtype, 10, 8, 1)
#define AETHER_F8_E4M3FNUZ AETHER_VALUE_(aether_dtype, 11, 8, 1)
#define AETHER_F8_E5M2 AETHER_VALUE_(aether_dtype, 12, 8, 1)
#define AETHER_F8_E5M2FNUZ AETHER_VALUE_(aether_dtype, 13, 8, 1)
#define AETHER_F8_E8M0FNU AETHER_VALUE_(aether_dtype, 14, 8, 1)

// Check `aether_requirements.dtype`.
#define AETHER_REQUIRE_DTYPE 1

// Check `aether_requirements.count`.
#define AETHER_REQUIRE_COUNT 2

// Check `aether_requirements.rank` and `shape`.
#define AETHER_REQUIRE_SHAPE 4

// Require row-major elements with no gaps.
#define AETHER_REQUIRE_CONTIGUOUS 8

// Check `aether_requirements.alignment`.
#define AETHER_REQUIRE_ALIGNMENT 16

// Check `aether_requirements.device.kind`.
#define AETHER_REQUIRE_DEVICE_KIND 32

// Check `aether_requirements.device.id`.
#define AETHER_REQUIRE_DEVICE_ID 64

// Require a writable buffer.
#define AETHER_REQUIRE_WRITABLE 128

// The usual alignment of a chunk, and that of every array and partition.
#define AETHER_DEFAULT_ALIGNMENT 256

// For the C++ headers: the tensor is the legacy struct.
#define AETHER_COMPAT_LEGACY 1

// For the C++ headers: a `byte_offset` is added, not refused.
#define AETHER_COMPAT_OFFSET 2

// For the C++ headers: the typed view is row-major with no gaps.
#define AETHER_COMPAT_DENSE 4

// For the C++ headers: the typed view can write.
#define AETHER_COMPAT_WRITABLE 8

// For the C++ headers: the program is built in CUDA mode.
#define AETHER_COMPAT_CUDA 16

// In place of a part's index: the host copy.
#define AETHER_HOST_COPY 18446744073709551615ull

// The most modes that a view can have.
#define AETHER_MAX_RANK 8

// The bit of `aether_view.flags` that forbids writes.
#define AETHER_VIEW_READ_ONLY 1

// A growable batch of items, stored one component after another: component `c` of sample `i` is element
// `c * capacity + i`.
typedef struct aether_array aether_array;

// Named columns that share a length and a capacity, on one device. A call that fails leaves them all as they were.
//
// A column's view stays valid until the capacity changes. But while a column is exported, a call that would move
// samples takes the batch to new memory instead. A call that must grow or move the batch blocks.
typedef struct aether_batch aether_batch;

// A view that shares ownership of its memory, with its access rights and its origin. It never changes.
typedef struct aether_buffer aether_buffer;

// A batch's samples, owned ones and ghosts, listed by cell on its device. It holds for the positions that they had.
typedef struct aether_cells aether_cells;

// An HDF5 file that is open for reading. `aether/hdf5.h` opens one. Every error names the file and the cause.
typedef struct aether_checkpoint aether_checkpoint;

// Untyped bytes on one device.
typedef struct aether_chunk aether_chunk;

// A box of one to three dimensions, cut into a brick for each process of a group.
//
// Positions are a column of f32 or f64 with one value for each axis, in a batch on any device. All calls block. Those that
// are collective have the errors of a group's.
typedef struct aether_domain aether_domain;

// Processes that move data together. `aether/mpi.h` makes one from an MPI communicator.
//
// Its calls are collective, and always block. If an argument is bad, an allocation fails or the processes disagree,
// all get the error and nothing has changed. The exception is a null group, which cannot tell the others. The batches
// of a call have the same columns in the same order, on any devices. Only their owned samples take part, and a
// batch that is written has no ghosts afterwards.
typedef struct aether_group aether_group;

// A plan for a batch's ghosts: copies of samples of other processes, or of its own.
//
// It holds until the batch's columns, or the number or the order of its samples, change other than by a further halo.
// Running it allocates nothing, and involves only the neighbours. They start the same direction with the same columns,
// and then finish it; the batch may be used in between.
typedef struct aether_halo aether_halo;

// Samples split over the processes of a group by the formula of `aether_partition_locate`. Each holds only its own
// block.
//
// All calls but the accessors are collective, and fail together as those of `aether_group` do.
typedef struct aether_mpi_partition aether_mpi_partition;

// A batch of items split over devices. Each part is a block of its own, with the pitch between its components and
// zeroed padding. There may also be a compact host copy of the whole.
typedef struct aether_partition aether_partition;

// A C struct or a file's row: its size and its fields. Bytes that belong to no field are padding, which is never
// written.
typedef struct aether_record_layout aether_record_layout;

// One chunk of the same size on each of a list of devices.
typedef struct aether_replicas aether_replicas;

// A linear texture object over GPU memory.
typedef struct aether_texture aether_texture;

// A way of moving whole chunks: the built-in one, or the caller's.
typedef struct aether_transport aether_transport;

// `AETHER_OK`, or one of the `AETHER_ERROR_` values. A later release may add values.
typedef int32_t aether_status;

// An element type, with the layout and the codes of DLPack's `DLDataType`.
//
// Computed with: bool, 8- to 64-bit integers, f16, bf16, f32 and f64. Also cast: complex64, complex128 and the fp8
// kinds. Carried and copied: any other of DLPack's types, and several lanes of any, if an element is a whole number of
// bytes.
typedef struct aether_dtype {
  // 0 int, 1 uint, 2 float, 3 opaque, 4 bfloat, 5 complex, 6 bool, 7 to 14 fp8, 15 and 16 fp6, 17 fp4,
  // 18 complex bfloat.
  uint8_t code;
  // The width of one lane.
  uint8_t bits;
  // The values in one element; usually 1.
  uint16_t lanes;
} aether_dtype;

// The type and shape of one sample. One that is filled in by hand must start zeroed.
typedef struct aether_item {
  // The type of each component, unless `opaque_size` is set.
  struct aether_dtype dtype;
  // The number of modes, 0 to 7.
  int32_t rank;
  // The extent of each mode; 0 beyond the rank.
  size_t shape[7];
  // If not 0, each component is this many bytes of no known type. Views show it as lanes of `uint8`, which
  // takes at most 65535 bytes.
  size_t opaque_size;
} aether_item;

// A kind of memory, numbered as in DLPack. The known kinds are 1 to 4 and 7 to 21.
typedef int32_t aether_device_kind;

// A place for memory, with the layout of DLPack's `DLDevice`.
typedef struct aether_device {
  // The kind of memory.
  aether_device_kind kind;
  // The GPU's ordinal. For host kinds it is only a label.
  int32_t id;
} aether_device;

// What `aether_array_get_info` reports. The pointers and the capacity change only when the array grows or is shrunk.
typedef struct aether_array_info {
  // The start of each copy, by `aether_side`.
  void *data[2];
  // Where each copy lives, by `aether_side`.
  struct aether_device device[2];
  // The number of samples.
  size_t samples;
  // The samples that fit without growing, a multiple of 32. It is also the pitch between components.
  size_t capacity;
} aether_array_info;

// A `cudaStream_t` or `CUstream`; null is the legacy default stream.
typedef void *aether_stream;

// Describes strided elements, and owns nothing. Element `(i, j, ...)` is `i * strides[0] + j * strides[1] + ...`
// elements from `data`. One that is filled in by hand must start zeroed.
typedef struct aether_view {
  // Element `(0, 0, ...)`. It may be null if the view is empty.
  void *data;
  // The element type.
  struct aether_dtype dtype;
  // Where the elements live.
  struct aether_device device;
  // Bit 0: the elements must not be written.
  uint32_t flags;
  // The number of modes, 0 to 8.
  int32_t rank;
  // Must be zero.
  uint32_t reserved[5];
  // The extent of each mode.
  int64_t shape[AETHER_MAX_RANK];
  // The step of each mode, in elements. It may be zero or negative.
  int64_t strides[AETHER_MAX_RANK];
} aether_view;

// `AETHER_BLOCKING`, or the other flags or-ed together.
typedef uint32_t aether_flags;

// One of an array's two copies. An array without a GPU has one copy, which both name.
typedef int32_t aether_side;

// A member of a record, or a column of a batch. One that is filled in by hand must start zeroed.
typedef struct aether_field {
  // UTF-8, and not empty.
  const char *name;
  // Its type and shape. In a record the components are row-major with no gaps, and need no alignment.
  struct aether_item item;
  // In bytes, from the start of a record. A batch ignores it.
  size_t offset;
  // Whether each number in a record has its most significant byte first. A batch ignores it.
  bool big_endian;
} aether_field;

// What `aether_batch_get_info` reports.
typedef struct aether_batch_info {
  // The number of samples, ghosts included.
  size_t samples;
  // The samples that fit without growing, a multiple of 32. It is also the pitch between components.
  size_t capacity;
  // The number of columns.
  size_t columns;
  // Where they live.
  struct aether_device device;
} aether_batch_info;

// How a list chooses samples.
typedef int32_t aether_choice;

// Records that follow each other in memory.
typedef struct aether_records {
  // What each is.
  const struct aether_record_layout *layout;
  // The first one. It may be null if there is none.
  void *data;
  // How many there are.
  size_t count;
  // Where they are.
  struct aether_device device;
} aether_records;

// A column to sort by, and the direction.
typedef struct aether_sort_key {
  // It has one integer or float for each sample.
  const char *name;
  // Whether the greatest value comes first. Equal ones still keep their order, and NaN still comes last.
  bool descending;
} aether_sort_key;

// What a buffer's producer allows.
typedef int32_t aether_access;

// Releases the caller's memory. It is called once, on any thread, with no lock of the library held. It may be null.
typedef void (*aether_deleter)(void *context);

// Two streams at an exchange: the consumer's is made to wait for what is queued on the producer's. Neither the host
// nor the producer waits.
typedef struct aether_handoff {
  // The stream that writes the tensor.
  aether_stream producer;
  // The stream that will use it.
  aether_stream consumer;
} aether_handoff;

// What a binding reads from `__array_interface__` or `__cuda_array_interface__`.
typedef struct aether_array_interface {
  // The first element.
  void *data;
  // The element type, such as "<f8".
  const char *typestr;
  // The extent of each mode.
  const int64_t *shape;
  // The entries of `shape`.
  size_t shape_count;
  // The step of each mode, in bytes.
  const int64_t *strides;
  // The entries of `strides`; 0 means row-major with no gaps.
  size_t strides_count;
  // Where the elements live.
  struct aether_device device;
  // Not 0 if the elements must not be written.
  int32_t read_only;
} aether_array_interface;

// What `aether_buffer_get_info` reports. The texts live as long as the handle.
typedef struct aether_buffer_info {
  // The elements; flagged read-only unless the buffer is writable.
  struct aether_view view;
  // "aether", "external" for an import, or the name that was given.
  const char *owner;
  // The name that was given at import; empty otherwise.
  const char *producer;
  // What the producer allows.
  aether_access access;
  // Whether it is read-write, or of unknown access and assumed to be writable.
  bool writable;
} aether_buffer_info;

// What a consumer needs of a buffer.
typedef struct aether_requirements {
  // The `AETHER_REQUIRE_` values, or-ed together. Members that they do not name are not used.
  uint32_t checks;
  // The element type.
  struct aether_dtype dtype;
  // Where the elements live.
  struct aether_device device;
  // The number of elements.
  int64_t count;
  // A number of bytes that the address is a multiple of.
  size_t alignment;
  // The entries of `shape`.
  size_t rank;
  // The extents.
  const int64_t *shape;
} aether_requirements;

// What an object in a file is, or what each element of it is.
typedef int32_t aether_hdf5_kind;

// A member of an HDF5 group, or an attribute. In memory its elements are little-endian and row-major.
typedef struct aether_hdf5_object {
  // One of the `AETHER_HDF5_` values.
  aether_hdf5_kind kind;
  // The number of modes.
  int32_t rank;
  // The bytes of an element; for a string, with its NUL.
  size_t element_size;
  // The extent of each mode, as far as they fit.
  uint64_t shape[8];
  // A chunk's extent along the first mode, or 0.
  uint64_t chunk_rows;
} aether_hdf5_object;

// Is told of a member, or of an attribute and its values. The pointers last for the call.
typedef void (*aether_hdf5_visit)(void *visitor,
                                  const char *name,
                                  const struct aether_hdf5_object *object,
                                  const void *data);

// What the library needs of HDF5. `aether/hdf5.h` fills it in.
//
// Each function returns null, or the cause of its failure, and prints nothing. A `file` is an `hid_t`, and a `path`
// leads from its root to an object. The functions run on the thread that calls the library.
typedef struct aether_hdf5 {
  // Whether `open` takes a communicator.
  bool is_parallel;
  // Makes an empty file, in place of the one that is there.
  const char *(*create)(const char *name, int64_t *file);
  // Opens a file: collectively, unless the pointer to the context of an `aether_communicator` is null.
  const char *(*open)(const char *name, bool writes, void *const *communicator, int64_t *file);
  // Closes it, as collectively as it was opened.
  const char *(*close)(int64_t file);
  // Adds a group, or a contiguous dataset whose room is set aside and not filled.
  const char *(*add)(int64_t file, const char *path, const struct aether_hdf5_object *object);
  // Adds an attribute, or overwrites one of the same type and shape.
  const char *(*set_attribute)(int64_t file,
                               const char *path,
                               const char *name,
                               const struct aether_hdf5_object *object,
                               const void *data);
  // Reads or writes `count` rows of a dataset, without the other processes.
  const char *(*move_rows)(int64_t file,
                           const char *path,
                           const struct aether_hdf5_object *object,
                           uint64_t first,
                           uint64_t count,
                           bool writes,
                           void *data);
  // Visits the members of a group, in the order of their making where that is known, and else of their names.
  const char *(*visit_members)(int64_t file, const char *path, aether_hdf5_visit visit, void *visitor);
  // Visits the attributes of an object that are numbers or one string.
  const char *(*visit_attributes)(int64_t file, const char *path, aether_hdf5_visit visit, void *visitor);
} aether_hdf5;

// Text or numbers that describe a section, such as its step, time or box. One that is filled in by hand must start
// zeroed.
typedef struct aether_attribute {
  // UTF-8, and not empty. Names that start with `aether_` are reserved.
  const char *name;
  // UTF-8, or null for numbers.
  const char *text;
  // The type and shape of the numbers: bools, integers, complex numbers, or floats of 16 bits or more.
  struct aether_item item;
  // The numbers, row-major in host memory.
  const void *data;
} aether_attribute;

// What one HDF5 group of a checkpoint is to hold.
typedef struct aether_section {
  // The group's path in the file, such as `atoms` or `/run/PartType1`.
  const char *location;
  // Each column becomes a dataset of the owned samples. No name holds a slash or is one dot. It may be null.
  const struct aether_batch *batch;
  // Those of the first process are saved.
  const struct aether_attribute *attributes;
  // Their number.
  size_t attribute_count;
} aether_section;

// What `aether_checkpoint_list` reports of an HDF5 group. The lists last as long as the checkpoint.
typedef struct aether_section_info {
  // Its datasets of numbers that have 1 to 8 modes, as `aether_batch_create` takes them.
  const struct aether_field *columns;
  // The length of each.
  const size_t *samples;
  // Their number.
  size_t column_count;
  // Its attributes that are numbers or one string.
  const struct aether_attribute *attributes;
  // Their number.
  size_t attribute_count;
  // The names of the groups in it.
  const char *const *groups;
  // Their number.
  size_t group_count;
} aether_section_info;

// What `aether_chunk_get_info` reports. None of it ever changes.
typedef struct aether_chunk_info {
  // The first byte; null for an empty allocation.
  void *data;
  // The size in bytes.
  size_t size;
  // The alignment that was asked for.
  size_t alignment;
  // Where the bytes live.
  struct aether_device device;
  // The stream of a stream-ordered chunk.
  aether_stream stream;
  // False for borrowed memory.
  bool owns;
  // Whether it was allocated with `AETHER_ASYNC`.
  bool stream_ordered;
} aether_chunk_info;

// For the C++ headers: an imported view and its access.
typedef struct aether_compat_import {
  // It fits a `RuntimeView`.
  struct aether_view view;
  // What the producer allows.
  aether_access access;
} aether_compat_import;

// Facts about one GPU.
typedef struct aether_cuda_properties {
  // The product name.
  char name[256];
  // The size of its memory, in bytes.
  size_t total_memory;
  // The compute capability's major number.
  int32_t major;
  // The compute capability's minor number.
  int32_t minor;
  // The number of streaming multiprocessors.
  int32_t multiprocessors;
  // Whether it has stream-ordered allocation.
  bool memory_pools;
} aether_cuda_properties;

// A `cudaEvent_t` or `CUevent`.
typedef void *aether_event;

// One dimension of a domain's box.
typedef struct aether_axis {
  // The lower face.
  double lower;
  // The upper face. Along a periodic axis it is the lower one again, and no position is on it.
  double upper;
  // Whether what leaves through one face comes back through the other.
  bool periodic;
  // The number of bricks along it; 0 lets the domain choose.
  size_t bricks;
} aether_axis;

// What `aether_domain_get_brick` reports. An axis that the box lacks has one brick, and zeroes.
typedef struct aether_brick {
  // The number of bricks along each axis. The ranks count them with the last axis fastest.
  size_t grid[3];
  // This one's lower faces. A position on a cut belongs to the brick above it.
  double lower[3];
  // Its upper faces.
  double upper[3];
} aether_brick;

// The columns and the rule by which a domain places samples.
typedef struct aether_placement {
  // The column of positions.
  const char *positions;
  // Null, or a column of signed integers, one for each axis. It counts the trips round the box, so that a position
  // plus its trips times the box's length stays the same.
  const char *trips;
  // Whether a sample that has left through an open face is dropped. If not, it is an error.
  bool drop_leavers;
} aether_placement;

// What `aether_cells_get_info` reports. The views are read-only, on the batch's device, and last as long as the cells.
typedef struct aether_cells_info {
  // The number of cells along each axis. They tile the brick, but for two at each end: the nearer of those has all
  // that is beyond the face, and the other is empty. An axis that the box lacks has 1, and
  // one that would have too many for a key is folded onto itself.
  size_t counts[3];
  // For each sample, the number of its cell as a uint64, with the first axis fastest.
  struct aether_view keys;
  // The samples as uint32, by key and then in their order.
  struct aether_view members;
  // As uint32: the members with `key >> shift == b` go from `starts[b]` up to `starts[b + 1]`.
  struct aether_view starts;
  // It is 0 unless the cells far outnumber the samples.
  uint32_t shift;
} aether_cells_info;

// The samples in a sample's cell and in those around it, itself included.
typedef struct aether_surroundings {
  // The number of lists: 1, 3 or 9, by the dimensions.
  size_t lists;
  // The samples of each, which last as long as the cells.
  const uint32_t *samples[9];
  // Their numbers.
  size_t counts[9];
} aether_surroundings;

// Messages between the processes of a group, which alone uses them. `aether/mpi.h` fills it in with MPI's functions.
//
// Each function returns null, or the cause of its failure. A request is 8 bytes of the table's own. Tags are below
// 32768. The functions run on the thread that calls the library, and on no other.
typedef struct aether_communicator {
  // Is passed to every function.
  void *context;
  // This process's number, from 0.
  int32_t rank;
  // The number of processes.
  int32_t size;
  // 0 or `AETHER_MPI_CUDA_AWARE`.
  uint32_t flags;
  // The most bytes in one message: at least 512, and the same on all processes. Longer ones go in pieces.
  size_t largest_message;
  // Starts a send, as `MPI_Isend` does, or as `MPI_Issend` if it is `confirmed`.
  const char *(*send)(void *context,
                      int32_t to,
                      int32_t tag,
                      const void *data,
                      size_t bytes,
                      bool confirmed,
                      void *request);
  // Starts to receive at most `bytes`, as `MPI_Irecv` does.
  const char *(*receive)(void *context, int32_t from, int32_t tag, void *data, size_t bytes, void *request);
  // Sets `from` to the sender of a waiting message with this tag, if there is one, as `MPI_Iprobe` does.
  const char *(*probe)(void *context, int32_t tag, int32_t *from);
  // Starts a barrier, as `MPI_Ibarrier` does.
  const char *(*barrier)(void *context, void *request);
  // As `MPI_Wait`, or `MPI_Test`. If the request has completed it sets `bytes`: to what a receive got, or else to 0
  // or more.
  const char *(*complete)(void *context, void *request, bool wait, int64_t *bytes);
  // Replaces each value by its maximum over all processes, as `MPI_Allreduce` does.
  const char *(*maximum)(void *context, int64_t *values, size_t count);
  // Adds the values of all lower ranks, as `MPI_Scan` does.
  const char *(*running_sum)(void *context, int64_t *value);
  // As `MPI_Bcast`: it only reads the root's bytes, and writes all those of the others.
  const char *(*broadcast)(void *context, int32_t root, void *data, size_t bytes);
  // Is called when the group and all that was made from it have been freed.
  aether_deleter deleter;
} aether_communicator;

// What `aether_group_get_info` reports.
typedef struct aether_group_info {
  // This process's number, from 0.
  int32_t rank;
  // The number of processes.
  int32_t size;
} aether_group_info;

// Where a process's samples lie among those of all, by rank.
typedef struct aether_offset {
  // The sum of the counts of the lower ranks.
  uint64_t first;
  // The sum of all counts.
  uint64_t total;
} aether_offset;

// How many values become one.
typedef int32_t aether_reduce;

// What `aether_halo_get_info` reports. The views are read-only, on the batch's device, and last as long as the halo.
typedef struct aether_halo_info {
  // The number of samples that the batch had before. All are owned, unless it had ghosts.
  size_t owned;
  // The number of ghosts, which follow them.
  size_t ghosts;
  // For each ghost, its owner's rank as an int32.
  struct aether_view ranks;
  // For each ghost, its pair's label as an int64.
  struct aether_view labels;
} aether_halo_info;

// Which samples of a batch are owned, and which are ghosts.
typedef struct aether_ownership {
  // Without marks, the samples before this one are owned, and the others are ghosts.
  size_t first_ghost;
  // Null, unless samples may have moved among the ghosts. It is then a byte for each sample, on the batch's device:
  // 1 for an owned one and 0 for a ghost. It is valid as long as a column's view is.
  const uint8_t *marks;
} aether_ownership;

// Launches the caller's kernel on a stream. It must not throw.
typedef void (*aether_launcher)(void *context, aether_stream stream);

// A block that is asked for, or given back.
typedef struct aether_request {
  // Where it is. A GPU's primary context is current during the call.
  struct aether_device device;
  // Its size, which is not 0.
  size_t bytes;
  // A power of two.
  size_t alignment;
  // Only if `stream_ordered`.
  aether_stream stream;
  // If true, the block is used in the order of `stream`, and goes back while work there may still use it. If not, it
  // must be idle when it is handed out, and is idle when it goes back. The host may use pinned memory at once in
  // either case.
  bool stream_ordered;
} aether_request;

// A source of memory for one device. Any thread may call it, with no lock of the library held. It may call the
// library, which serves such a call's needs on that device by itself.
typedef struct aether_allocator {
  // Returns null for a failure, after which the library gives back what it can and asks once more.
  void *(*allocate)(void *context, const struct aether_request *request);
  // Gets the request that the block was made for, except that one default stream may stand for another.
  void (*deallocate)(void *context, void *block, const struct aether_request *request);
  // Runs once the allocator has been replaced and has all its blocks back, or before a failure returns.
  aether_deleter deleter;
  // Passed to all three.
  void *context;
} aether_allocator;

// The memory that the library holds on one device. All ids of a host kind count as one device.
typedef struct aether_memory_stats {
  // Bytes in live allocations, as they were asked for.
  size_t current;
  // The highest `current` since the start or the last reset.
  size_t peak;
  // Bytes of freed blocks kept for reuse.
  size_t cached;
  // The most that `cached` may be. Unless the program has set that, it also stays within twice the highest peak.
  size_t cache_limit;
} aether_memory_stats;

// Where a part lies among the samples.
typedef struct aether_part_range {
  // Its first sample.
  size_t first;
  // Its number of samples, which may be 0.
  size_t samples;
  // The samples that it has room for, and the distance between its components.
  size_t pitch;
} aether_part_range;

// What `aether_partition_get_info` reports. A move or an exchange changes `data`, and a move `device`.
typedef struct aether_part_info {
  // The start of the block.
  void *data;
  // Where it lives.
  struct aether_device device;
  // Its samples.
  struct aether_part_range range;
  // The number of parts in the partition.
  size_t parts;
} aether_part_info;

// One piece of work. That of a queued call ends when it has been queued.
typedef struct aether_span {
  // A static text, such as "copy", "convert", "fill", "eval" or "scatter". A later release may add names.
  const char *operation;
  // Where the output is; the first of them, if there are several.
  struct aether_device dst;
  // The same for the input.
  struct aether_device src;
  // The bytes that are written.
  size_t bytes;
} aether_span;

// It may be null.
typedef void (*aether_span_function)(void *context, const struct aether_span *span);

// It is called on the thread that called the library, with no lock held, and spans nest. What it does with the library
// itself is not traced.
typedef struct aether_tracer {
  // Before the work.
  aether_span_function begin;
  // After it, on a failure too, and even if the tracer has been replaced meanwhile.
  aether_span_function end;
  // Runs once the tracer has been replaced and its spans have ended.
  aether_deleter deleter;
  // Passed to all three.
  void *context;
} aether_tracer;

// The way that data takes between two devices.
typedef int32_t aether_route;

// Copies all of `src` to `dst`, and returns `AETHER_OK` or any other value for a failure. With `AETHER_ASYNC` in
// `flags` it may only queue the copy on `stream`. The handles are lent for the call. It may call the library, but not
// on the object that it serves.
typedef aether_status (*aether_copy_function)(void *context,
                                              struct aether_chunk *dst,
                                              const struct aether_chunk *src,
                                              aether_stream stream,
                                              aether_flags flags);

// What `aether_view_get_info` reports.
typedef struct aether_view_info {
  // The number of elements.
  size_t count;
  // The bytes in one element.
  size_t element_size;
  // Whether the elements are row-major with no gaps.
  bool contiguous;
} aether_view_info;

// An elementwise operation on inputs `a` and `b` and a scale `s`.
typedef int32_t aether_op;

// The scale of an operation. Set one member and leave the other 0, as in `{.real = 0.5}` or `{.integer = -3}`.
typedef struct aether_scalar {
  // For an integer dtype it must be a whole number.
  double real;
  // Exact over all 64 bits; it wraps to the width of an integer dtype.
  int64_t integer;
} aether_scalar;



// Anything that is not listed here.
#define AETHER_HDF5_OTHER 0

// A group.
#define AETHER_HDF5_GROUP 1

// A string.
#define AETHER_HDF5_TEXT 2

// A signed integer.
#define AETHER_HDF5_INT 3

// An unsigned integer.
#define AETHER_HDF5_UINT 4

// An IEEE float.
#define AETHER_HDF5_FLOAT 5

// The upper half of an f32.
#define AETHER_HDF5_BFLOAT 6

// Two floats, named `r` and `i`.
#define AETHER_HDF5_COMPLEX 7

// An enumeration of `FALSE` and `TRUE`.
#define AETHER_HDF5_BOOL 8

// Opaque bytes.
#define AETHER_HDF5_BYTES 9

// The copy in host memory.
#define AETHER_SIDE_HOST 0

// The copy in GPU memory.
#define AETHER_SIDE_DEVICE 1

// It names them by their indices, in its own order.
#define AETHER_BY_INDICES 1

// It has an entry for each sample, which is not zero for the chosen ones.
#define AETHER_BY_MASK 2

// It may be written.
#define AETHER_ACCESS_READ_WRITE 0

// It must not be written.
#define AETHER_ACCESS_READ_ONLY 1

// The producer could not say, as with legacy DLPack.
#define AETHER_ACCESS_UNKNOWN 2

// The sum, which is 0 of no values.
#define AETHER_REDUCE_SUM 1

// The least value, or NaN if there is one. Of no values it is an error.
#define AETHER_REDUCE_MIN 2

// The same for the greatest.
#define AETHER_REDUCE_MAX 3

// The sum of the squares.
#define AETHER_REDUCE_SUM_SQUARES 4

// Both ends are on one GPU.
#define AETHER_ROUTE_SAME 0

// Each GPU can address the other's memory.
#define AETHER_ROUTE_PEER 1

// Through pinned host memory.
#define AETHER_ROUTE_STAGED 2

// At least one end is not a GPU.
#define AETHER_ROUTE_HOST 3

// Success.
#define AETHER_OK 0

// An argument is null, malformed, out of range, or does not agree with another.
#define AETHER_ERROR_INVALID_ARGUMENT 1

// A size or an offset does not fit its type.
#define AETHER_ERROR_OVERFLOW 2

// Host or device memory ran out.
#define AETHER_ERROR_OUT_OF_MEMORY 3

// A dtype, device or combination that the call does not handle.
#define AETHER_ERROR_UNSUPPORTED 4

// A write to memory that is not known to be writable.
#define AETHER_ERROR_READ_ONLY 5

// The call needs a CUDA driver and a GPU, and cannot have them.
#define AETHER_ERROR_NO_CUDA 6

// The CUDA driver reported a failure.
#define AETHER_ERROR_CUDA 7

// The caller's transport reported a failure.
#define AETHER_ERROR_TRANSPORT 8

// A fault in this library.
#define AETHER_ERROR_INTERNAL 9

// A file cannot be read or written, is damaged, or lacks what was asked for.
#define AETHER_ERROR_FILE 10

// The work has finished when the call returns.
#define AETHER_BLOCKING 0

// GPU work is only queued on the stream. Keep its device, pinned and managed memory unchanged until the stream has
// run it. Pageable memory is done with when the call returns.
#define AETHER_ASYNC 1

// The call never opens the driver or waits for the stream. Work that needs a GPU fails with `AETHER_ERROR_NO_CUDA`.
#define AETHER_HOST_ONLY 2

// Only for `aether_view_copy` and `aether_view_convert`: a float becomes the nearest integer, with ties to even, and is
// not truncated.
#define AETHER_ROUND_NEAREST 4

// The same for the integer at or below it.
#define AETHER_ROUND_DOWN 8

// `a + b`
#define AETHER_OP_ADD 1

// `a - b`
#define AETHER_OP_SUB 2

// `s * a`
#define AETHER_OP_SCALE 3

// `a + s * b`
#define AETHER_OP_ADD_SCALED 4

// `a - s * b`
#define AETHER_OP_SUB_SCALED 5

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes an array of uninitialised samples. On a CUDA `device` it has a pinned host copy and a copy on that GPU; on
// a CPU or pinned device it has one copy.
aether_status aether_array_create(const struct aether_item *item,
                                  size_t samples,
                                  struct aether_device device,
                                  struct aether_array **out);

// Frees the array, and its memory unless a buffer has it.
void aether_array_free(struct aether_array *array);

// Describes the array.
aether_status aether_array_get_info(const struct aether_array *array, struct aether_array_info *out);

// Makes room for `samples` samples, with no doubling. Growing moves the samples of both copies, each by itself, loses
// the spare contents and invalidates views. It blocks, after the work on `stream`.
aether_status aether_array_reserve(struct aether_array *array, size_t samples, aether_stream stream);

// Lowers the capacity to what the samples need, and gives the rest back to the system. It moves them as
// `aether_array_reserve` does.
aether_status aether_array_shrink(struct aether_array *array, aether_stream stream);

// Sets the number of samples, reserving if it must. It writes nothing, so within the capacity old values return.
aether_status aether_array_resize(struct aether_array *array, size_t samples, aether_stream stream);

// Drops every sample and keeps the capacity.
aether_status aether_array_clear(struct aether_array *array);

// Appends a sample to the host copy, from the `size` bytes of its components in row-major order, which lie outside
// the array. A full array doubles, as in `aether_array_reserve`.
aether_status aether_array_push(struct aether_array *array, const void *sample, size_t size, aether_stream stream);

// Appends samples to the host copy. `samples` has the item's modes first and the samples last, may be a view of this
// array, and is copied as by `aether_view_copy`. If the array must grow, its capacity at least doubles. It always
// blocks, and on an error the samples and the capacity are unchanged.
aether_status aether_array_append(struct aether_array *array,
                                  const struct aether_view *samples,
                                  aether_stream stream,
                                  aether_flags flags);

// Takes the first `count` spare samples in. It moves no data.
aether_status aether_array_commit(struct aether_array *array, size_t count);

// The samples of one copy, with the item's modes first and the samples last.
aether_status aether_array_view(const struct aether_array *array, aether_side side, struct aether_view *out);

// The capacity beyond the samples, to be written and then committed.
aether_status aether_array_spare(const struct aether_array *array, aether_side side, struct aether_view *out);

// Copies `count` samples from `first` on, from the host to the GPU. They may reach into the spare capacity; 0 and
// the capacity move everything in one piece. An array with one copy does nothing.
aether_status aether_array_upload(struct aether_array *array,
                                  size_t first,
                                  size_t count,
                                  aether_stream stream,
                                  aether_flags flags);

// Like `aether_array_upload`, from the GPU to the host.
aether_status aether_array_download(struct aether_array *array,
                                    size_t first,
                                    size_t count,
                                    aether_stream stream,
                                    aether_flags flags);

// Makes an empty batch in CPU, pinned or CUDA memory. The columns have distinct names.
aether_status aether_batch_create(const struct aether_field *columns,
                                  size_t count,
                                  struct aether_device device,
                                  struct aether_batch **out);

// Makes a batch with the same columns and samples on any device. Ghosts stay ghosts.
aether_status aether_batch_copy(const struct aether_batch *batch,
                                struct aether_device device,
                                aether_stream stream,
                                aether_flags flags,
                                struct aether_batch **out);

// Frees the batch, and its memory unless a buffer has it.
void aether_batch_free(struct aether_batch *batch);

// Describes the batch.
aether_status aether_batch_get_info(const struct aether_batch *batch, struct aether_batch_info *out);

// The number of samples that are not ghosts. Once samples have moved among the ghosts it counts them, and blocks.
aether_status aether_batch_count_owned(const struct aether_batch *batch,
                                       aether_stream stream,
                                       aether_flags flags,
                                       size_t *out);

// Drops the ghosts, wherever they are. The owned samples keep their order. It always blocks.
aether_status aether_batch_drop_ghosts(struct aether_batch *batch, aether_stream stream, aether_flags flags);

// Describes a column by its number. The name stays the batch's, for as long as the column does.
aether_status aether_batch_get_column(const struct aether_batch *batch, size_t index, struct aether_field *out);

// Adds a column after the others, with zeroes for every sample. Their views stay valid, and a halo must be planned
// again. It always blocks.
aether_status aether_batch_add_column(struct aether_batch *batch,
                                      const struct aether_field *column,
                                      aether_stream stream,
                                      aether_flags flags);

// Drops a column, unless it is the only one. The views of the others stay valid, as its own buffers do, and a halo must
// be planned again. Its memory may stay with the batch until that grows or shrinks.
aether_status aether_batch_drop_column(struct aether_batch *batch, const char *name);

// A column, with its item's modes first and the samples last.
aether_status aether_batch_view(const struct aether_batch *batch, const char *name, struct aether_view *out);

// A buffer over a column's current samples, to export through DLPack. It stays valid when the batch moves on or is
// freed.
aether_status aether_buffer_from_batch(const struct aether_batch *batch, const char *name, struct aether_buffer **out);

// Makes room for `samples` samples, with no doubling. It always blocks.
aether_status aether_batch_reserve(struct aether_batch *batch,
                                   size_t samples,
                                   aether_stream stream,
                                   aether_flags flags);

// Lowers the capacity to what the samples need, and gives the rest back to the system, with the room of dropped
// columns. It always blocks.
aether_status aether_batch_shrink(struct aether_batch *batch, aether_stream stream, aether_flags flags);

// Drops the samples beyond `samples`, or appends zeroed ones. It refuses to drop an owned sample and keep a ghost.
aether_status aether_batch_resize(struct aether_batch *batch, size_t samples, aether_stream stream, aether_flags flags);

// Appends the samples of a batch on any device, which may be this one. It has columns of the same names and shapes,
// which are cast, and its ghosts stay ghosts. If the batch must grow, its capacity at least doubles.
aether_status aether_batch_append(struct aether_batch *batch,
                                  const struct aether_batch *other,
                                  aether_stream stream,
                                  aether_flags flags);

// Appends copies of chosen samples of `other`, as `aether_batch_append` does of all. An index may come more than once,
// and the list may be a column of either batch. It always blocks.
aether_status aether_batch_append_chosen(struct aether_batch *batch,
                                         const struct aether_batch *other,
                                         aether_choice how,
                                         const struct aether_view *list,
                                         aether_stream stream,
                                         aether_flags flags);

// Like `aether_batch_append_chosen`, and drops those samples from `other` as `aether_batch_keep` would. The batches are
// distinct, and no index may come twice. A failure changes neither batch.
aether_status aether_batch_move_chosen(struct aether_batch *batch,
                                       struct aether_batch *other,
                                       aether_choice how,
                                       const struct aether_view *list,
                                       aether_stream stream,
                                       aether_flags flags);

// Appends a sample for each record, as `aether_records_unpack` converts them. Each field names a column; columns with
// no field get zeroes.
aether_status aether_batch_append_records(struct aether_batch *batch,
                                          const struct aether_records *records,
                                          aether_stream stream,
                                          aether_flags flags);

// Writes a record for each sample, as `aether_records_pack` does. Each field names a column.
aether_status aether_batch_to_records(const struct aether_batch *batch,
                                      const struct aether_records *records,
                                      aether_stream stream,
                                      aether_flags flags);

// Sample `k` becomes what sample `indices[k]` was. There is an index for each sample, and all are checked before
// anything is written, in a queued call too.
aether_status aether_batch_reorder(struct aether_batch *batch,
                                   const struct aether_view *indices,
                                   aether_stream stream,
                                   aether_flags flags);

// Keeps the samples whose entry of the mask is not zero, in their order. The mask may be a column. It always blocks,
// and refuses a capture.
aether_status aether_batch_keep(struct aether_batch *batch,
                                const struct aether_view *mask,
                                aether_stream stream,
                                aether_flags flags);

// Sorts the samples by a column, as `aether_view_argsort` orders it.
aether_status aether_batch_sort_by(struct aether_batch *batch,
                                   const char *name,
                                   aether_stream stream,
                                   aether_flags flags);

// Sorts the samples stably by the first key, those that are equal in it by the second, and so on.
aether_status aether_batch_sort_by_keys(struct aether_batch *batch,
                                        const struct aether_sort_key *keys,
                                        size_t count,
                                        aether_stream stream,
                                        aether_flags flags);

// Sorts the samples stably by a column of integers, so that those with key `b` go from `offsets[b]` up to
// `offsets[b + 1]`. That list has one entry more than there are bins. A key that is out of range changes no column.
aether_status aether_batch_bin_by(struct aether_batch *batch,
                                  const char *name,
                                  const struct aether_view *offsets,
                                  aether_stream stream,
                                  aether_flags flags);

// Allocates uninitialised row-major elements on a CPU, pinned or CUDA device. `flags` may be `AETHER_HOST_ONLY`.
aether_status aether_buffer_allocate(struct aether_dtype dtype,
                                     struct aether_device device,
                                     int32_t rank,
                                     const int64_t *shape,
                                     aether_flags flags,
                                     struct aether_buffer **out);

// Wraps the caller's memory under the name `owner`, of at most 63 bytes; null means "external". `deleter(context)`
// runs when the buffer and its exports are gone, or before a failure returns.
aether_status aether_buffer_from_view(const struct aether_view *view,
                                      aether_access access,
                                      const char *owner,
                                      aether_deleter deleter,
                                      void *context,
                                      struct aether_buffer **out);

// A buffer over `view`, which lies within the chunk. It keeps the chunk's memory alive, unless that is borrowed.
aether_status aether_buffer_from_chunk(const struct aether_chunk *chunk,
                                       const struct aether_view *view,
                                       struct aether_buffer **out);

// A buffer over the current samples of one copy. It stays valid when the array is freed or grows away from it.
aether_status aether_buffer_from_array(const struct aether_array *array, aether_side side, struct aether_buffer **out);

// A buffer over a part, or over the host copy for `AETHER_HOST_COPY`. It keeps its block when the part is moved or
// exchanged, or the partition freed.
aether_status aether_buffer_from_partition(const struct aether_partition *partition,
                                           size_t part,
                                           struct aether_buffer **out);

// Takes a DLPack tensor over, with no copy. Its deleter runs exactly once: when the buffer and its exports are gone,
// or before a failure returns. `producer` is a name of at most 63 bytes; it and `handoff` may be null.
aether_status aether_buffer_from_dlpack(struct DLManagedTensorVersioned *tensor,
                                        const char *producer,
                                        const struct aether_handoff *handoff,
                                        struct aether_buffer **out);

// Like `aether_buffer_from_dlpack`, for the legacy struct. The buffer's access is unknown.
aether_status aether_buffer_from_dlpack_legacy(struct DLManagedTensor *tensor,
                                               const char *producer,
                                               const struct aether_handoff *handoff,
                                               struct aether_buffer **out);

// Imports from the array interface, with no copy. `deleter(context)` runs when the buffer and its exports are gone,
// or before a failure returns. `producer` may be null.
aether_status aether_buffer_from_array_interface(const struct aether_array_interface *fields,
                                                 const char *producer,
                                                 aether_deleter deleter,
                                                 void *context,
                                                 struct aether_buffer **out);

// Exports with no copy, flagged read-only unless the buffer is writable. The tensor keeps the memory alive until its
// deleter is called, once, on any thread. `handoff` may be null.
aether_status aether_buffer_to_dlpack(const struct aether_buffer *buffer,
                                      const struct aether_handoff *handoff,
                                      struct DLManagedTensorVersioned **out);

// Like `aether_buffer_to_dlpack`, for the legacy struct. That has no flags, so a read-only buffer is refused.
aether_status aether_buffer_to_dlpack_legacy(const struct aether_buffer *buffer,
                                             const struct aether_handoff *handoff,
                                             struct DLManagedTensor **out);

// Gives another handle to the same buffer, to be freed by itself.
aether_status aether_buffer_retain(const struct aether_buffer *buffer, struct aether_buffer **out);

// A buffer over `view`, which lies within this one: a slice of it, say. A read-only view gives a read-only buffer.
aether_status aether_buffer_with_view(const struct aether_buffer *buffer,
                                      const struct aether_view *view,
                                      struct aether_buffer **out);

// A buffer over the same memory that may be written if its access is unknown. A read-only one stays so.
aether_status aether_buffer_assume_writable(const struct aether_buffer *buffer, struct aether_buffer **out);

// A buffer over the same pinned memory, described as CPU memory, for consumers that refuse `kDLCUDAHost`.
aether_status aether_buffer_as_cpu(const struct aether_buffer *buffer, struct aether_buffer **out);

// A writable row-major copy in new memory on the same device, which every consumer accepts. That of managed memory is
// on its GPU.
aether_status aether_buffer_to_contiguous(const struct aether_buffer *buffer,
                                          aether_stream stream,
                                          aether_flags flags,
                                          struct aether_buffer **out);

// Makes the consumer's stream wait for the producer's, as an import or an export can. It serves the `stream` of the
// CUDA array interface, whose values are stream handles.
aether_status aether_buffer_hand_off(const struct aether_buffer *buffer, const struct aether_handoff *handoff);

// Frees the handle, and the memory unless an export or another buffer has it.
void aether_buffer_free(struct aether_buffer *buffer);

// Describes the buffer.
aether_status aether_buffer_get_info(const struct aether_buffer *buffer, struct aether_buffer_info *out);

// Fails unless the buffer meets every requirement. `aether_last_error_cause` then lists the refusals, joined by "; ".
aether_status aether_buffer_require(const struct aether_buffer *buffer, const struct aether_requirements *requirements);

// `aether_hdf5_save`, over a table of your own.
aether_status aether_checkpoint_save(const struct aether_hdf5 *hdf5,
                                     const struct aether_group *group,
                                     const char *path,
                                     const struct aether_section *sections,
                                     size_t count,
                                     aether_stream stream,
                                     aether_flags flags);

// `aether_hdf5_open`, over a table of your own, which it copies.
aether_status aether_checkpoint_open(const struct aether_hdf5 *hdf5,
                                     const struct aether_group *group,
                                     const char *path,
                                     struct aether_checkpoint **out);

// Closes the file.
void aether_checkpoint_free(struct aether_checkpoint *checkpoint);

// Lists the HDF5 group at `location`, which is `/` for the file's root. It is not collective.
aether_status aether_checkpoint_list(struct aether_checkpoint *checkpoint,
                                     const char *location,
                                     struct aether_section_info *out);

// Casts the `count` numbers of an attribute to `dtype`, in host memory. An integer that does not fit is an error. It is
// not collective.
aether_status aether_checkpoint_read_numbers(struct aether_checkpoint *checkpoint,
                                             const char *location,
                                             const char *name,
                                             struct aether_dtype dtype,
                                             size_t count,
                                             void *out);

// The text of an attribute, which lasts as long as the checkpoint. It is not collective.
aether_status aether_checkpoint_read_text(struct aether_checkpoint *checkpoint,
                                          const char *location,
                                          const char *name,
                                          const char **out);

// Replaces the samples of each process's batch by an even share of those at `location`, in their order. It is
// collective, and always blocks. After an error all processes have it, and their batches are as they were.
//
// It reads the datasets of these `columns`, or of all of the batch's if that is null, and zeroes the other columns. The
// datasets have one length, and the shapes of the columns. They are cast, and an integer that does not fit is an error.
aether_status aether_checkpoint_load(struct aether_checkpoint *checkpoint,
                                     const char *location,
                                     struct aether_batch *batch,
                                     const char *const *columns,
                                     size_t count,
                                     aether_stream stream,
                                     aether_flags flags);

// Like `aether_checkpoint_load`, into a new batch on `device`. It has these `columns`, or all if that is null, with the
// file's dtypes.
aether_status aether_checkpoint_load_new(struct aether_checkpoint *checkpoint,
                                         const char *location,
                                         const char *const *columns,
                                         size_t count,
                                         struct aether_device device,
                                         aether_stream stream,
                                         aether_flags flags,
                                         struct aether_batch **out);

// Allocates uninitialised bytes on a CPU, pinned or CUDA device, with any power-of-two alignment. Zero bytes are valid
// on any device. With `AETHER_ASYNC` the chunk is stream-ordered: `stream` must outlive it and a deferred free of it,
// and every use of it by a GPU must be ordered on that stream. Otherwise `stream` is not used.
aether_status aether_chunk_allocate(struct aether_device device,
                                    size_t bytes,
                                    size_t alignment,
                                    aether_stream stream,
                                    aether_flags flags,
                                    struct aether_chunk **out);

// Describes memory that stays the caller's, and must outlive the chunk and its exports. The alignment is recorded,
// not checked.
aether_status aether_chunk_borrow(void *data,
                                  size_t bytes,
                                  struct aether_device device,
                                  size_t alignment,
                                  struct aether_chunk **out);

// Takes memory over. `deleter(context)` runs when the chunk and its exports are gone, or before a failure returns.
aether_status aether_chunk_adopt(void *data,
                                 size_t bytes,
                                 struct aether_device device,
                                 size_t alignment,
                                 aether_deleter deleter,
                                 void *context,
                                 struct aether_chunk **out);

// Gives another handle to the same bytes, to be freed by itself.
aether_status aether_chunk_retain(const struct aether_chunk *chunk, struct aether_chunk **out);

// Frees the handle, and the memory unless a buffer or another handle has it. It harms no graph capture, and GPU work
// that is queued may still use the memory.
void aether_chunk_free(struct aether_chunk *chunk);

// Describes the chunk.
aether_status aether_chunk_get_info(const struct aether_chunk *chunk, struct aether_chunk_info *out);

// Views the start of the chunk as a row-major array, which must fit in it.
aether_status aether_chunk_view(const struct aether_chunk *chunk,
                                struct aether_dtype dtype,
                                int32_t rank,
                                const int64_t *shape,
                                struct aether_view *out);

// Copies all of `src` to `dst`, which has the same size. CPU memory pairs with CPU and pinned memory, blocking only;
// pinned and CUDA memory pair with each other either way. `aether_view_copy` takes every pair.
aether_status aether_chunk_copy(struct aether_chunk *dst,
                                const struct aether_chunk *src,
                                aether_stream stream,
                                aether_flags flags);

// Repeats the `width` bytes at `pattern` over the chunk, whose size `width` must divide. The pattern need not
// outlive the call.
aether_status aether_chunk_fill(struct aether_chunk *dst,
                                const void *pattern,
                                size_t width,
                                aether_stream stream,
                                aether_flags flags);

// Copies `src` to each of `count` chunks, on all their devices at once. If one has the wrong size or an illegal
// device, those before it are written and the call fails.
aether_status aether_chunk_broadcast(struct aether_chunk *const *replicas,
                                     size_t count,
                                     const struct aether_chunk *src,
                                     aether_stream stream,
                                     aether_flags flags);

// Describes the chunk for debugging, as `snprintf` would, and returns the whole length.
size_t aether_chunk_format(const struct aether_chunk *chunk, char *text, size_t capacity);

// For the C++ headers: makes these the parts of `aether_last_error`.
void aether_compat_fail(const char *operation, const char *place, size_t bytes, const char *cause);

// For the C++ headers: `aether_last_error` without the name of the C function that they called.
const char *aether_compat_last_error(void);

// For the C++ headers: prints a device as "CUDA[1]", or with `kind_only` as "cuda".
size_t aether_compat_device_name(struct aether_device device, bool kind_only, char *text, size_t capacity);

// For the C++ headers: prints a dtype as "float64".
size_t aether_compat_dtype_name(struct aether_dtype dtype, char *text, size_t capacity);

// For the C++ headers: fails unless the host can use memory on `device` with no driver involved.
aether_status aether_compat_require_host(struct aether_device device);

// For the C++ headers: `runtimeEval` on `a`, `b` and `out`, which are the three entries of `views`.
aether_status aether_compat_eval(int32_t op,
                                 const struct aether_view *views,
                                 double scale,
                                 uint64_t offset_max,
                                 aether_stream stream,
                                 aether_flags flags);

// For the C++ headers: `copyAsync` between typed views.
aether_status aether_compat_copy_views(const struct aether_view *dst,
                                       const struct aether_view *src,
                                       aether_stream stream,
                                       aether_flags flags);

// For the C++ headers: `StreamTransport::copyOrdered`.
aether_status aether_compat_copy_ordered(struct aether_chunk *dst,
                                         const struct aether_chunk *src,
                                         aether_stream stream,
                                         aether_flags flags);

// For the C++ headers: checks that `view` can become a typed view with these extents, negative where dynamic.
aether_status aether_compat_promote(const struct aether_view *view,
                                    struct aether_dtype dtype,
                                    size_t rank,
                                    const int64_t *extents,
                                    uint64_t offset_max,
                                    uint32_t options,
                                    struct aether_view *out);

// For the C++ headers: checks a DLPack tensor for a `RuntimeView`, without taking it over. `out` is also written
// on a failure.
aether_status aether_compat_read_dlpack(void *tensor,
                                        uint64_t offset_max,
                                        uint32_t options,
                                        struct aether_compat_import *out);

// For the C++ headers: checks array-interface fields for a `RuntimeView`.
aether_status aether_compat_read_array_interface(const struct aether_array_interface *fields,
                                                 uint64_t offset_max,
                                                 struct aether_compat_import *out);

// For the C++ headers: exports `view` as it is. `deleter(context)` runs with the tensor's deleter, or before a
// failure returns.
aether_status aether_compat_export(const struct aether_view *view,
                                   aether_access access,
                                   uint32_t options,
                                   aether_deleter deleter,
                                   void *context,
                                   void **out);

// For the C++ headers: `aether_buffer_require` for a view that need not be valid.
aether_status aether_compat_require(const struct aether_view *view,
                                    aether_access access,
                                    const struct aether_requirements *requirements);

// The number of GPUs. With no driver or no GPU it fails with `AETHER_ERROR_NO_CUDA`.
aether_status aether_cuda_device_count(int32_t *out);

// Describes a GPU, without making a context on it.
aether_status aether_cuda_get_properties(int32_t id, struct aether_cuda_properties *out);

// Loads the kernels on a GPU now instead of at first use. That may synchronise the GPU, so do it before a graph
// capture or a timing.
aether_status aether_cuda_warm_up(int32_t id);

// Makes a stream on a GPU. It does not synchronise with the default stream.
aether_status aether_stream_create(int32_t id, aether_stream *out);

// Frees a stream from `aether_stream_create`. Its queued work goes on.
void aether_stream_free(aether_stream stream);

// Waits for the stream's work. On a thread with no current context, a default stream means that of every GPU in use.
// It is refused during a capture.
//
// Fails, once, if a call that was queued on it met an index or a key that is out of range, and names such a value. So
// do a blocking call on the stream, which then does nothing else, and a wait for an event of it.
aether_status aether_stream_synchronize(aether_stream stream);

// The same as `aether_stream_synchronize`.
aether_status aether_stream_check(aether_stream stream);

// Whether the stream is being captured into a graph, or cannot be used because another is. False with no driver.
bool aether_stream_is_capturing(aether_stream stream);

// A new event that completes with the stream's work so far.
aether_status aether_stream_record(aether_stream stream, aether_event *out);

// Makes the stream's later work wait for an event, of any GPU. The host does not wait.
aether_status aether_stream_wait(aether_stream stream, aether_event event);

// Blocks until the event completes.
aether_status aether_event_synchronize(aether_event event);

// Whether the event has completed.
aether_status aether_event_is_complete(aether_event event, bool *out);

// Frees an event from `aether_stream_record`. Waits already queued on it still hold.
void aether_event_free(aether_event event);

// Binds the first `count` 32- or 64-bit numbers of a CUDA chunk to a linear texture; 64-bit ones become `int2` texels.
// The texture does not keep the chunk alive.
aether_status aether_texture_create(const struct aether_chunk *chunk,
                                    struct aether_dtype dtype,
                                    size_t count,
                                    struct aether_texture **out);

// The texture's `cudaTextureObject_t`.
aether_status aether_texture_get_handle(const struct aether_texture *texture, uint64_t *out);

// Frees the texture object.
void aether_texture_free(struct aether_texture *texture);

// Makes a domain with these axes, which are the same on all processes. It is collective.
//
// The numbers of bricks multiply to the group's size. Those that are 0 are chosen so that a brick has the least surface.
aether_status aether_domain_create(const struct aether_group *group,
                                   const struct aether_axis *axes,
                                   size_t dimensions,
                                   struct aether_domain **out);

// Frees the domain. Its halos and cells stay valid.
void aether_domain_free(struct aether_domain *domain);

// Describes the brick of any process.
aether_status aether_domain_get_brick(const struct aether_domain *domain, int32_t rank, struct aether_brick *out);

// Wraps the positions into the box, and migrates each sample to its owner. Ghosts are dropped. It is collective.
//
// Along a periodic axis, a position ends at or above the lower face and below the upper one. An open face counts as
// inside. `dropped`, which may be null, gets the number of leavers that all processes have dropped.
//
// A position that is not finite is an error, as is a leaver unless those are dropped. Nothing has then changed. If memory
// runs out, no sample is lost, but the positions may have been wrapped and the ghosts dropped.
aether_status aether_domain_redistribute(const struct aether_domain *domain,
                                         struct aether_batch *batch,
                                         const struct aether_placement *placement,
                                         aether_stream stream,
                                         aether_flags flags,
                                         size_t *dropped);

// Moves the cuts so that the bricks hold about equal numbers of this batch's samples, and then redistributes those. It is
// collective. Other batches are the caller's to redistribute.
//
// Each slab is cut for itself, so the bricks need not line up afterwards. After a failure the cuts are as they were.
aether_status aether_domain_balance(struct aether_domain *domain,
                                    struct aether_batch *batch,
                                    const struct aether_placement *placement,
                                    aether_stream stream,
                                    aether_flags flags,
                                    size_t *dropped);

// Appends a ghost of every periodic image of every sample, of any process, that lies within `distance` of this process's
// brick along each axis. Their positions are shifted to that image, now and at each update. It is collective.
//
// The ghosts get their positions and these `columns`, or all if that is null; the others are zeroed. The batch has no
// ghosts yet, and its samples are in their brick, as after a redistribution. A ghost's label is its image: for each axis,
// lowest first, 16 bits with a sign that count lengths of the box.
aether_status aether_domain_make_ghosts(const struct aether_domain *domain,
                                        struct aether_batch *batch,
                                        const char *positions,
                                        double distance,
                                        const char *const *columns,
                                        size_t count,
                                        aether_stream stream,
                                        aether_flags flags,
                                        struct aether_halo **out);

// Sorts the owned samples stably by the cells of `aether_domain_list_cells`, so that neighbours lie close in memory. Ghosts
// come after them, and their halo no longer holds: sort before you make them.
aether_status aether_domain_sort_by_cell(const struct aether_domain *domain,
                                         struct aether_batch *batch,
                                         const char *positions,
                                         double distance,
                                         aether_stream stream,
                                         aether_flags flags);

// Lists the owned samples and the ghosts by cell, and moves none. Any two that are within `distance` of each other are in
// the same cell or in adjacent ones, also if they are outside the brick. Its memory follows the samples, not the cells.
aether_status aether_domain_list_cells(const struct aether_domain *domain,
                                       const struct aether_batch *batch,
                                       const char *positions,
                                       double distance,
                                       aether_stream stream,
                                       aether_flags flags,
                                       struct aether_cells **out);

// Frees the lists.
void aether_cells_free(struct aether_cells *cells);

// Describes the lists.
aether_status aether_cells_get_info(const struct aether_cells *cells, struct aether_cells_info *out);

// Finds the samples around one, in the cells of a batch on the host.
aether_status aether_cells_around(const struct aether_cells *cells, size_t sample, struct aether_surroundings *out);

// Makes a group over a table of functions, which it copies. It is collective.
aether_status aether_group_create(const struct aether_communicator *communicator, struct aether_group **out);

// Makes a group of this process by itself, which needs no MPI.
aether_status aether_group_create_alone(struct aether_group **out);

// Tells this process's rank, and the number of processes. It is not collective.
aether_status aether_group_get_info(const struct aether_group *group, struct aether_group_info *out);

// Frees the group. Its communicator lives on while a domain, a halo or a partition has it.
void aether_group_free(struct aether_group *group);

// Copies the root's chunk to every other process's, which has the same size and may be on any device.
aether_status aether_group_broadcast(const struct aether_group *group,
                                     struct aether_chunk *replica,
                                     int32_t root,
                                     aether_stream stream,
                                     aether_flags flags);

// Copies consecutive parts of the root's `src` to each process's `dst`, which says by its shape how many samples it
// takes.
//
// The last mode of a view is its samples. Every `dst` has the same dtype and other modes. `src` is cast, and only the
// root's is used. Layouts and places are free.
aether_status aether_group_scatter(const struct aether_group *group,
                                   const struct aether_view *dst,
                                   const struct aether_view *src,
                                   int32_t root,
                                   aether_stream stream,
                                   aether_flags flags);

// The reverse of the scatter. With `AETHER_MPI_ALL` as the root, it gathers into every process's `dst`.
aether_status aether_group_gather(const struct aether_group *group,
                                  const struct aether_view *dst,
                                  const struct aether_view *src,
                                  int32_t root,
                                  aether_stream stream,
                                  aether_flags flags);

// Replaces the samples of each process's `dst` by the next `counts[rank]` of the root's `src`, which may be its `dst`.
//
// Only the root's `src` and `counts` are used. There is a count for each of the `processes`.
aether_status aether_group_scatter_batch(const struct aether_group *group,
                                         struct aether_batch *dst,
                                         const struct aether_batch *src,
                                         const size_t *counts,
                                         size_t processes,
                                         int32_t root,
                                         aether_stream stream,
                                         aether_flags flags);

// Replaces the samples of the root's `dst`, which may be its `src`, by those of every `src`, by rank. With
// `AETHER_MPI_ALL` as the root, that of every process.
aether_status aether_group_gather_batch(const struct aether_group *group,
                                        struct aether_batch *dst,
                                        const struct aether_batch *src,
                                        int32_t root,
                                        aether_stream stream,
                                        aether_flags flags);

// Moves samples so that the counts differ by at most one, with the larger ones on the first ranks. Read by rank, the
// samples are in the same order as before.
aether_status aether_group_rebalance(const struct aether_group *group,
                                     struct aether_batch *batch,
                                     aether_stream stream,
                                     aether_flags flags);

// Sends each sample to the process that its entry of `destinations` names, or drops it if that is -1.
//
// The list is of integers on any device, and may be a column. It may leave out the entries of ghosts, which are
// dropped. Afterwards the batch has the samples that stayed, and then those that arrived, by their sender's rank. Each
// of these groups keeps its order.
aether_status aether_group_migrate(const struct aether_group *group,
                                   struct aether_batch *batch,
                                   const struct aether_view *destinations,
                                   aether_stream stream,
                                   aether_flags flags);

// Finds where this process's `count` samples lie among those of all. Numbering them from there gives distinct ids.
aether_status aether_group_offset(const struct aether_group *group, size_t count, struct aether_offset *out);

// Like `aether_view_reduce`, over the `src` of all processes. Each gets the same bits in its `dst`, which has the same
// shape and dtype on all. Some may have no values.
aether_status aether_group_reduce(const struct aether_group *group,
                                  const struct aether_view *dst,
                                  aether_reduce op,
                                  const struct aether_view *src,
                                  aether_stream stream,
                                  aether_flags flags);

// The same for the owned samples of a column, whose view would have the ghosts too.
aether_status aether_group_reduce_column(const struct aether_group *group,
                                         const struct aether_view *dst,
                                         aether_reduce op,
                                         const struct aether_batch *batch,
                                         const char *name,
                                         aether_stream stream,
                                         aether_flags flags);

// Gives process `destinations[k]` a ghost of sample `samples[k]`, for each `k`. It is collective.
//
// The ghosts are appended to that process's batch with all their columns: by their owner's rank, and then in the order
// of its pairs. Each gets the label of its pair, which is `k` if `labels` is null. The lists are of integers on any
// device.
aether_status aether_halo_create(const struct aether_group *group,
                                 struct aether_batch *batch,
                                 const struct aether_view *samples,
                                 const struct aether_view *destinations,
                                 const struct aether_view *labels,
                                 aether_stream stream,
                                 aether_flags flags,
                                 struct aether_halo **out);

// Frees the plan, after waiting for what has been started. The ghosts stay in the batch until they are dropped.
void aether_halo_free(struct aether_halo *halo);

// Describes the ghosts.
aether_status aether_halo_get_info(const struct aether_halo *halo, struct aether_halo_info *out);

// Starts to copy these columns from the owners to their ghosts. It has read them when it returns.
//
// If it fails, so does the finish of every process that it should have sent to.
aether_status aether_halo_start_update(struct aether_halo *halo,
                                       const struct aether_batch *batch,
                                       const char *const *columns,
                                       size_t count,
                                       aether_stream stream,
                                       aether_flags flags);

// Like the update, to add these columns of the ghosts to their owners. The ghosts keep their values.
aether_status aether_halo_start_reverse(struct aether_halo *halo,
                                        const struct aether_batch *batch,
                                        const char *const *columns,
                                        size_t count,
                                        aether_stream stream,
                                        aether_flags flags);

// Lets the messages of a start move on, and tells whether all have arrived and left, unless `done` is null. It does not wait.
//
// MPI moves a large message only while both ends are in one of its calls. So call this now and then during long work
// before the finish, or the neighbours wait for that work. A failure of the round is the finish's to report.
aether_status aether_halo_progress(struct aether_halo *halo,
                                   bool *done);

// Waits for the neighbours, and writes or adds what they sent. It always blocks. If one of them failed, or chose
// another direction or other columns, it fails and changes nothing.
aether_status aether_halo_finish(struct aether_halo *halo,
                                 struct aether_batch *batch,
                                 aether_stream stream,
                                 aether_flags flags);

// `dst[.., k, ..] = src[.., indices[k], ..]` along one mode, between any layouts and devices, with a cast if the
// dtypes differ. `dst` may overlap `src`, or be it; a bad index then changes nothing.
//
// `indices` is a list of integers. One that is negative or too large is an error that names it. A call
// that is queued on a GPU skips it, and the next wait for its stream reports it.
aether_status aether_view_take(const struct aether_view *dst,
                               const struct aether_view *src,
                               int32_t mode,
                               const struct aether_view *indices,
                               aether_stream stream,
                               aether_flags flags);

// `dst[.., indices[k], ..] = src[.., k, ..]`, the reverse of `aether_view_take`. Of duplicates the last wins on the
// host, and on a GPU any one, for each element. A bad index changes nothing.
aether_status aether_view_put(const struct aether_view *dst,
                              const struct aether_view *src,
                              int32_t mode,
                              const struct aether_view *indices,
                              aether_stream stream,
                              aether_flags flags);

// `dst[.., indices[k], ..] += src[.., k, ..]`, in the order of `k` on the host and in any on a GPU. Floats are added
// in f64, and each total is rounded once. Integers are added in the dtype of `dst`, and wrap. A bad index changes nothing.
aether_status aether_view_put_add(const struct aether_view *dst,
                                  const struct aether_view *src,
                                  int32_t mode,
                                  const struct aether_view *indices,
                                  aether_stream stream,
                                  aether_flags flags);

// A stable counting sort: the samples with key `b` are `order[offsets[b]]` up to `order[offsets[b + 1] - 1]`. So
// `offsets` has one entry more than there are bins. All three are lists of integers. A key that is out
// of range is reported as an index is by `aether_view_take`.
aether_status aether_view_bin(const struct aether_view *order,
                              const struct aether_view *offsets,
                              const struct aether_view *keys,
                              aether_stream stream,
                              aether_flags flags);

// Stores the stable ascending order of a list of integers or floats. NaN comes last, and the two zeros are equal.
aether_status aether_view_argsort(const struct aether_view *order,
                                  const struct aether_view *keys,
                                  aether_stream stream,
                                  aether_flags flags);

// Stores the ascending indices of the mask's entries that are not zero at the start of `indices`, which must have
// room, and gives their number. It always blocks, and refuses a capture.
aether_status aether_view_nonzero(const struct aether_view *indices,
                                  const struct aether_view *mask,
                                  aether_stream stream,
                                  aether_flags flags,
                                  size_t *out);

// Reduces `src` over the modes where `dst` has extent 1, and casts the results to the dtype of `dst`, which may be on
// any device.
//
// A sum is pairwise, in f64 if either dtype is a float and else in 64-bit integers; from f32 to f32, the host adds in
// eights first. Its bits do not depend on the threads or the vector tier; a GPU's repeat from run to run, but need not
// be the host's.
aether_status aether_view_reduce(const struct aether_view *dst,
                                 aether_reduce op,
                                 const struct aether_view *src,
                                 aether_stream stream,
                                 aether_flags flags);

// Along one mode, entry `k` of `dst` becomes the reduction of `src[.., offsets[k] up to offsets[k + 1], ..]`, as for the
// bins of `aether_batch_bin_by`. The working types and the promise on bits are those of `aether_view_reduce`.
//
// An empty segment's sum is 0. Its minimum is infinity and its maximum minus infinity, cast to the dtype of `dst`.
// The offsets are integers that never fall, up to the extent of `src`. A bad one changes nothing, and is reported as an
// index is by `aether_view_take`.
aether_status aether_view_reduce_segments(const struct aether_view *dst,
                                          aether_reduce op,
                                          const struct aether_view *src,
                                          int32_t mode,
                                          const struct aether_view *offsets,
                                          aether_stream stream,
                                          aether_flags flags);

// Along one mode, entry `k` of `dst` becomes the sum of the terms of `src` up to and including `k`. `dst` may be `src`.
// If it has one entry more, it starts with 0, which turns counts into offsets. The working types and the promise on bits
// are those of `aether_view_reduce`.
aether_status aether_view_running_sum(const struct aether_view *dst,
                                      const struct aether_view *src,
                                      int32_t mode,
                                      aether_stream stream,
                                      aether_flags flags);

// The version of the loaded library, such as "0.8.0".
const char *aether_version(void);

// The message of this thread's last failed call: the function, the device, the numbers and the cause. It is valid
// until the thread's next failure.
const char *aether_last_error(void);

// Like `aether_last_error`, but the cause alone.
const char *aether_last_error_cause(void);

// The vector instructions in use: "baseline", "avx2" or "avx512".
const char *aether_vector_tier(void);

// The threads that a large job uses, the caller's included. Unless it was set, that is `AETHER_NUM_THREADS`, else
// `OMP_NUM_THREADS`, else the process's CPUs within its cgroup's quota. It drops if the system refuses threads.
size_t aether_thread_count(void);

// Sets the thread count, up to 1024, for the jobs that start from now on. 0 brings the default back.
aether_status aether_set_thread_count(size_t count);

// Says which samples are ghosts, without looking at any.
aether_status aether_batch_get_ownership(const struct aether_batch *batch, struct aether_ownership *out);

// Says where a loop of yours over memory on these devices runs. CPU and pinned memory gives the CPU, after a wait for
// the stream's work on it. Any other gives its GPU, which for managed memory is the stream's; it fails if you have no
// kernel, or if that GPU cannot reach all of the memory.
aether_status aether_loop_place(const struct aether_device *devices,
                                size_t count,
                                bool has_kernel,
                                aether_stream stream,
                                aether_flags flags,
                                struct aether_device *out);

// Calls `launch` with the context of GPU `id` current, and orders what it queues as the work of any other call:
// `stream` may be another GPU's, and without `AETHER_ASYNC` the work has finished on return.
aether_status aether_loop_launch(int32_t id,
                                 aether_launcher launch,
                                 void *context,
                                 aether_stream stream,
                                 aether_flags flags);

// Takes all later memory on a CPU, pinned or CUDA device from `allocator`, scratch and staging included, or with null
// from the library again. While one is set, the cache keeps nothing there. A block goes back to whoever gave it.
aether_status aether_memory_set_allocator(struct aether_device device, const struct aether_allocator *allocator);

// Sets whether the data in new host blocks of 2 MiB and more gets huge pages; `AETHER_HUGE_PAGES=0` starts without. They
// are faster. Small pages let a first touch place memory on NUMA nodes more finely.
void aether_memory_set_huge_pages(bool enabled);

// The memory that the library holds on a CPU, pinned or CUDA device.
aether_status aether_memory_get_stats(struct aether_device device, struct aether_memory_stats *out);

// Describes statistics for debugging, as `snprintf` would, and returns the whole length.
size_t aether_memory_stats_format(const struct aether_memory_stats *stats, char *text, size_t capacity);

// Lowers a device's peak to its current use.
aether_status aether_memory_reset_peak(struct aether_device device);

// Gives every cached block, on every device, back to the system.
void aether_memory_trim(void);

// Sets the most that the cache keeps for a device, whatever the program's peak, and frees what is above it.
aether_status aether_memory_set_cache_limit(struct aether_device device, size_t bytes);

// Turns the cache on or off; `AETHER_CACHE=0` starts with it off. While it is off, small blocks are allocated at their
// exact size and every block is freed at once, which is what a memory checker needs.
void aether_memory_set_cache_enabled(bool enabled);

// Freeing a plain block of pinned or device memory makes no driver call. With true, nor does freeing a stream-ordered
// one, whose stream must then last until the next allocation of such memory, trim or drain.
void aether_memory_set_frees_deferred(bool deferred);

// Carries out the frees that were put off, as far as no capture forbids them. It waits for the GPUs.
void aether_memory_drain_deferred(void);

// The number of frees that have been put off.
size_t aether_memory_deferred_count(void);

// Allocates this process's block on `device`, uninitialised but for its zeroed padding. The item, the samples and
// `pad_to` are the same everywhere.
aether_status aether_group_partition(const struct aether_group *group,
                                     const struct aether_item *item,
                                     size_t samples,
                                     size_t pad_to,
                                     struct aether_device device,
                                     struct aether_mpi_partition **out);

// Frees the partition. A block lives on while a buffer has it.
void aether_mpi_partition_free(struct aether_mpi_partition *partition);

// Where this process's block lies among the samples.
aether_status aether_mpi_partition_locate(const struct aether_mpi_partition *partition, struct aether_part_range *out);

// This process's samples, with the item's modes first. An exchange invalidates the view.
aether_status aether_mpi_partition_view(const struct aether_mpi_partition *partition, struct aether_view *out);

// A buffer over this process's samples, to export through DLPack. It keeps its block after an exchange or a free.
aether_status aether_mpi_partition_buffer(const struct aether_mpi_partition *partition, struct aether_buffer **out);

// Copies `src` on the root to the blocks. It has the item's modes and then all the samples, in any layout, dtype and
// place; the other processes' `src` is not used. The root makes no second copy of it.
aether_status aether_mpi_partition_scatter(struct aether_mpi_partition *partition,
                                           const struct aether_view *src,
                                           int32_t root,
                                           aether_stream stream);

// The reverse of the scatter. With `AETHER_MPI_ALL` as the root, it gathers into every process's `dst`.
aether_status aether_mpi_partition_gather(struct aether_mpi_partition *partition,
                                          const struct aether_view *dst,
                                          int32_t root,
                                          aether_stream stream);

// Exchanges the whole padded blocks of two ranks; devices and sample counts stay with their ranks. Every process calls
// it.
aether_status aether_mpi_partition_exchange(struct aether_mpi_partition *partition,
                                            int32_t a,
                                            int32_t b,
                                            aether_stream stream);

// The partition formula. The pitch is `ceil(samples / parts)` rounded up to a multiple of `pad_to`, and part `r`
// starts at sample `r * pitch`, so the last parts may be short or empty. The usual `pad_to` is 32.
aether_status aether_partition_locate(size_t samples,
                                      size_t parts,
                                      size_t pad_to,
                                      size_t part,
                                      struct aether_part_range *out);

// Allocates an uninitialised block on each of `parts` devices, which may repeat. `host` is the CPU or pinned device
// of the host copy; with null there is none, and scatter and gather need a view. `flags` may be `AETHER_HOST_ONLY`.
aether_status aether_partition_create(const struct aether_item *item,
                                      size_t samples,
                                      const struct aether_device *devices,
                                      size_t parts,
                                      size_t pad_to,
                                      const struct aether_device *host,
                                      aether_flags flags,
                                      struct aether_partition **out);

// Frees the partition, and each block that no buffer has.
void aether_partition_free(struct aether_partition *partition);

// Describes a part, or the host copy for `AETHER_HOST_COPY`.
aether_status aether_partition_get_info(const struct aether_partition *partition,
                                        size_t part,
                                        struct aether_part_info *out);

// The samples of a part, or the host copy for `AETHER_HOST_COPY`, with the item's modes first and the samples last.
aether_status aether_partition_view(const struct aether_partition *partition, size_t part, struct aether_view *out);

// Copies `src` to the parts, on all their devices at once. `src` has the item's modes and then the samples, in any
// layout, dtype and place; null means the host copy.
aether_status aether_partition_scatter(struct aether_partition *partition,
                                       const struct aether_view *src,
                                       aether_stream stream,
                                       aether_flags flags);

// The reverse of `aether_partition_scatter`.
aether_status aether_partition_gather(struct aether_partition *partition,
                                      const struct aether_view *dst,
                                      aether_stream stream,
                                      aether_flags flags);

// Like `aether_partition_scatter`, with `streams[r]` for part `r`. From the host copy, `AETHER_ASYNC` then takes only
// the device pairs that `aether_chunk_copy` does.
aether_status aether_partition_scatter_streams(struct aether_partition *partition,
                                               const struct aether_view *src,
                                               const aether_stream *streams,
                                               size_t count,
                                               aether_flags flags);

// The reverse of `aether_partition_scatter_streams`.
aether_status aether_partition_gather_streams(struct aether_partition *partition,
                                              const struct aether_view *dst,
                                              const aether_stream *streams,
                                              size_t count,
                                              aether_flags flags);

// Moves a part to a new block on `device`, with one call of the transport on the whole padded block. A null
// `transport` is the built-in one. The old block is kept until a queued copy has read it.
aether_status aether_partition_move(struct aether_partition *partition,
                                    size_t part,
                                    struct aether_device device,
                                    struct aether_transport *transport,
                                    aether_stream stream,
                                    aether_flags flags);

// Exchanges the contents of two whole padded blocks; devices and sample counts stay with their parts. The built-in
// transport swaps blocks on one device without copying, unless staging is forced or a buffer has one of them.
aether_status aether_partition_exchange(struct aether_partition *partition,
                                        size_t a,
                                        size_t b,
                                        struct aether_transport *transport,
                                        aether_stream stream,
                                        aether_flags flags);

// Gives a copy of a name that lasts as long as the process, for a field that outlives its own. Equal names share one.
// Batches and layouts copy their names, and do not need it.
aether_status aether_name_intern(const char *name, const char **out);

// Describes records of `size` bytes. The fields have distinct names, and lie within the record. If some
// overlap, as in a union, the records can only be read.
aether_status aether_record_layout_create(size_t size,
                                          const struct aether_field *fields,
                                          size_t count,
                                          struct aether_record_layout **out);

// Frees the layout. Queued work does not need it.
void aether_record_layout_free(struct aether_record_layout *layout);

// Copies each field of the records to its column in one pass, with a cast if their dtypes differ; a real number does
// not become a complex one. There is a column for each field, with its modes and then the samples. The columns are all
// in one place, and the records in any.
aether_status aether_records_unpack(const struct aether_view *columns,
                                    size_t count,
                                    const struct aether_records *records,
                                    aether_stream stream,
                                    aether_flags flags);

// The reverse of `aether_records_unpack`.
aether_status aether_records_pack(const struct aether_records *records,
                                  const struct aether_view *columns,
                                  size_t count,
                                  aether_stream stream,
                                  aether_flags flags);

// Sets the process's tracer, or with null removes it.
void aether_set_tracer(const struct aether_tracer *tracer);

// The route between two devices. The first `AETHER_ROUTE_PEER` answer for a pair enables peer access both ways.
aether_status aether_transport_route(struct aether_device a,
                                     struct aether_device b,
                                     bool force_staging,
                                     aether_route *out);

// The built-in transport: like `aether_chunk_copy`, but by the route between the devices. With `force_staging`, every
// copy between GPUs goes through pinned memory, even within one GPU.
aether_status aether_transport_create(bool force_staging, struct aether_transport **out);

// A transport that calls `copy(context, ...)`. `deleter(context)` runs when it is freed, or before a failure returns.
aether_status aether_transport_create_custom(aether_copy_function copy,
                                             aether_deleter deleter,
                                             void *context,
                                             struct aether_transport **out);

// Frees the transport and its events. Queued copies go on.
void aether_transport_free(struct aether_transport *transport);

// Copies all of `src` to `dst`. A null `transport` is the built-in one.
aether_status aether_transport_copy(struct aether_transport *transport,
                                    struct aether_chunk *dst,
                                    const struct aether_chunk *src,
                                    aether_stream stream,
                                    aether_flags flags);

// The event after the built-in transport's latest queued copy, or null. It stays the transport's. Each GPU has at
// most 64, and the oldest is recorded again once its copy is done.
aether_status aether_transport_last_event(const struct aether_transport *transport, aether_event *out);

// Waits for every copy that the built-in transport has queued.
aether_status aether_transport_fence(struct aether_transport *transport);

// Allocates an uninitialised chunk on each of `count` devices, which may repeat.
aether_status aether_replicas_create(const struct aether_device *devices,
                                     size_t count,
                                     size_t bytes,
                                     size_t alignment,
                                     struct aether_replicas **out);

// Frees the set, and each chunk that nothing else has.
void aether_replicas_free(struct aether_replicas *replicas);

// A new handle to one replica, to be freed with `aether_chunk_free`.
aether_status aether_replicas_chunk(const struct aether_replicas *replicas, size_t index, struct aether_chunk **out);

// With a null `transport`, this is `aether_chunk_broadcast`. Otherwise the transport is called once for each replica,
// in order, until it fails.
aether_status aether_replicas_broadcast(struct aether_replicas *replicas,
                                        const struct aether_chunk *src,
                                        struct aether_transport *transport,
                                        aether_stream stream,
                                        aether_flags flags);

// Describes and checks strided elements. Strides count elements, not bytes; null means row-major with no gaps.
aether_status aether_view_make(void *data,
                               struct aether_dtype dtype,
                               struct aether_device device,
                               int32_t rank,
                               const int64_t *shape,
                               const int64_t *strides,
                               struct aether_view *out);

// Checks a view and describes it.
aether_status aether_view_get_info(const struct aether_view *view, struct aether_view_info *out);

// Keeps `count` indices of a mode: `first`, `first + step`, and so on. The step may be negative.
aether_status aether_view_slice(const struct aether_view *view,
                                int32_t mode,
                                int64_t first,
                                int64_t count,
                                int64_t step,
                                struct aether_view *out);

// Fixes a mode at one index and drops it. Mode 0 of a struct of arrays picks a component.
aether_status aether_view_select(const struct aether_view *view, int32_t mode, int64_t index, struct aether_view *out);

// Reorders the modes: mode `k` of the result is mode `modes[k]` of the view. `rank` is the view's.
aether_status aether_view_permute(const struct aether_view *view,
                                  int32_t rank,
                                  const int32_t *modes,
                                  struct aether_view *out);

// The same elements, in row-major order, under another shape. It fails if that would take a copy.
aether_status aether_view_reshape(const struct aether_view *view,
                                  int32_t rank,
                                  const int64_t *shape,
                                  struct aether_view *out);

// Repeats the elements to fill `shape`: modes align at the end, and an extent of 1 stretches.
aether_status aether_view_broadcast(const struct aether_view *view,
                                    int32_t rank,
                                    const int64_t *shape,
                                    struct aether_view *out);

// One part of the last mode, split as `aether_partition_locate` says.
aether_status aether_view_part(const struct aether_view *view,
                               size_t parts,
                               size_t pad_to,
                               size_t part,
                               struct aether_view *out);

// Copies between any two views of one shape, on any devices. Gaps in `dst` are never written, and views that overlap
// give the result of reading first.
//
// Differing dtypes are cast: integers wrap, floats round once to nearest even, a float saturates as an integer with
// NaN as 0, and anything but zero is true. A complex number casts only to another. A float is truncated,
// unless a flag asks for rounding.
aether_status aether_view_copy(const struct aether_view *dst,
                               const struct aether_view *src,
                               aether_stream stream,
                               aether_flags flags);

// Stores `src * scale + bias`, cast to the dtype of `dst`, in one pass between any layouts and devices.
//
// `scale` and `bias` broadcast to the shape, and either may be null. The work is done in f32, or in f64 if any of the
// four dtypes is f64, complex128 or an integer of 32 bits or more. It is complex if an input is. From integers to an
// integer it is exact, and saturates.
aether_status aether_view_convert(const struct aether_view *dst,
                                  const struct aether_view *src,
                                  const struct aether_view *scale,
                                  const struct aether_view *bias,
                                  aether_stream stream,
                                  aether_flags flags);

// Sets every element to the `size` bytes at `element`; `size` is that of the view's dtype. They need not outlive
// the call.
aether_status aether_view_fill(const struct aether_view *dst,
                               const void *element,
                               size_t size,
                               aether_stream stream,
                               aether_flags flags);

// Stores `op` of `a` and `b` in `dst`. All have one shape and one integer or float dtype, and are all host-accessible
// or all on one GPU. `b` is not used by `AETHER_OP_SCALE`, and may then be null.
//
// Integers wrap. f16 and bf16 compute in f32 and round to nearest even. A multiply is never fused with an add.
aether_status aether_view_eval(const struct aether_view *dst,
                               aether_op op,
                               const struct aether_view *a,
                               const struct aether_view *b,
                               struct aether_scalar scale,
                               aether_stream stream,
                               aether_flags flags);

// Describes the view for debugging, as `snprintf` would, and returns the whole length.
size_t aether_view_format(const struct aether_view *view, char *text, size_t capacity);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* AETHER_C_API_H */
