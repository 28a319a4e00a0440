// Generated from crates/api and crates/capi by `make bindings`: do not edit.
//
// The C API of assay.
// Each function is a call of Metal, and takes Metal's raw values for enumerations and options. Its first argument says
// where the call is made, and receives how it went. After a failure the result is null, zero or false.
// Any thread may use an object. Whoever is given one passes it to `assay_release`.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Raised by each change to this header that breaks its callers.
#define AssayAPI_VERSION 1

// How a call went. The numbers are the exit statuses of the `assay` command.
typedef enum AssayStatus {
  // The call did its work, though it may have had findings.
  AssayStatus_Done = 0,
  // The caller's code has errors, which were reported as findings.
  AssayStatus_Faulty = 1,
  // An option or the installation is wrong.
  AssayStatus_Usage = 2,
  // The call is valid Metal that assay cannot run, or assay itself has a fault.
  AssayStatus_Refused = 3,
} AssayStatus;

// A device, or anything that was made from one.
typedef struct AssayObject AssayObject;

// A new object, or null.
typedef struct AssayObject *AssayMade;

// Null, or UTF-8 that ends in a zero and lasts for the call.
typedef const char *AssayText;

// Something wrong or suspect in the caller's code. Its strings last until the function that is given it returns.
typedef struct AssayFinding {
  // Such as `out-of-bounds`.
  AssayText kind;
  // `error`, `warning` or `note`.
  AssayText severity;
  // As reports show it, with its source lines and its help.
  AssayText text;
  // Where the fault is, as `file:line:column`. Findings of one kind and place are repeats.
  AssayText place;
  // The line of the call's file that bears on it most.
  uint32_t line;
} AssayFinding;

// Null, or UTF-8 that ends in a zero, for `assay_free_text`.
typedef char *AssayOwnedText;

// Where a call is made, and how it went. Never null.
typedef struct AssayCall {
  // What findings name as the place of the call.
  AssayText file;
  uint32_t line;
  uint32_t column;
  // If not null, it is given `context` and each finding, on this thread, before the call returns.
  void (*report)(void *context, const struct AssayFinding *finding);
  void *context;
  // Set by the call.
  enum AssayStatus status;
  // Set by the call: why it failed, or null.
  AssayOwnedText message;
} AssayCall;

// An `MTLArgumentDescriptor`.
typedef struct AssayArgumentDescriptor {
  size_t data_type;
  size_t index;
  size_t array_length;
  size_t constant_block_alignment;
} AssayArgumentDescriptor;

// An array of argument descriptors.
typedef struct AssayArgumentDescriptors {
  const struct AssayArgumentDescriptor *start;
  size_t count;
} AssayArgumentDescriptors;

// Memory that may be read and written during the call.
typedef struct AssayMutableBytes {
  void *start;
  size_t length;
} AssayMutableBytes;

// A function that is called exactly once, on any thread. `happened` is false if what it waits for never will.
typedef struct AssayHandler {
  void (*function)(void *context, bool happened);
  void *context;
} AssayHandler;

// Memory that may be read during the call.
typedef struct AssayBytes {
  const void *start;
  size_t length;
} AssayBytes;

// An array of objects.
typedef struct AssayObjects {
  const struct AssayObject *const *start;
  size_t count;
} AssayObjects;

// A function that is called on another thread for each message that a kernel logs. `level` is an `MTLLogLevel`.
typedef struct AssayLogHandler {
  void (*function)(void *context, const char *subsystem, const char *category, size_t level, const char *message);
  // Its context is that of `function`. It is called, with false, when there will be no more messages.
  struct AssayHandler end;
} AssayLogHandler;

// A function that is called on another thread with the feedback of a commit, which it must release.
typedef struct AssayFeedbackHandler {
  // Null for none.
  void (*function)(void *context, AssayMade feedback);
  // Its context is that of `function`. It is called, with false, once that will not be called again.
  struct AssayHandler end;
} AssayFeedbackHandler;

// The settings of an `MPSMatrixMultiplication`.
typedef struct AssayMultiplication {
  // Of the result.
  size_t rows;
  // Of the result.
  size_t columns;
  // The length of each sum.
  size_t interior_columns;
  // The first matrix of a batch.
  size_t batch_start;
  // 0 for all that follow.
  size_t batch_size;
  // The factor of the product.
  double alpha;
  // The factor of what the result holds before.
  double beta;
  // Whether the left matrix is transposed.
  bool transpose_left;
  // Whether the right one is.
  bool transpose_right;
} AssayMultiplication;

// An `MPSMatrix` in its buffer, and where the part starts that a kernel uses.
typedef struct AssayMatrixLayout {
  // In bytes.
  size_t offset;
  // Of one matrix.
  size_t rows;
  // Of one matrix.
  size_t columns;
  // How many the buffer holds.
  size_t matrices;
  // From one row to the next.
  size_t row_bytes;
  // From one matrix to the next.
  size_t matrix_bytes;
  // The `x` of the kernel's origin for it.
  size_t first_row;
  // The `y` of that.
  size_t first_column;
  // An `MPSDataType`.
  uint32_t data_type;
} AssayMatrixLayout;

// An `MPSMatrix`.
typedef struct AssayMatrix {
  const struct AssayObject *buffer;
  struct AssayMatrixLayout layout;
} AssayMatrix;

// The loader's options.
typedef struct AssayLoadOptions {
  // An `MTLTextureUsage`.
  size_t usage;
  // An `MTLResourceOptions`.
  size_t resource_options;
  // 1 for an sRGB format, 0 for a linear one, and -1 to follow the file.
  int8_t srgb;
  // Whether the last row comes first.
  bool is_flipped;
  // Whether it gets all mip levels.
  bool allocates_mipmaps;
  // Whether those are filled too.
  bool generates_mipmaps;
} AssayLoadOptions;

// An array of strings.
typedef struct AssayTexts {
  const AssayText *start;
  size_t count;
} AssayTexts;

// An `MTLCompileOptions`.
typedef struct AssayCompileOptions {
  // Directories to search for headers.
  struct AssayTexts include;
  // Macros, each as `NAME=VALUE`.
  struct AssayTexts defines;
  size_t math_mode;
  // Null unless the library is of dynamic type.
  AssayText install_name;
  // Dynamic libraries.
  struct AssayObjects libraries;
  size_t math_functions;
  // 0 for the default.
  size_t language_version;
  bool enable_logging;
  // 0 for no limit.
  uint32_t max_total_threads_per_threadgroup;
} AssayCompileOptions;

// The value of a function constant, for its name or, if that is null, for its index.
typedef struct AssayConstant {
  AssayText name;
  uint32_t index;
  struct AssayBytes value;
  // Its `MTLDataType`, or 0 to check only its length.
  size_t data_type;
} AssayConstant;

// An `MTLFunctionConstantValues`.
typedef struct AssayConstants {
  const struct AssayConstant *start;
  size_t count;
} AssayConstants;

// An `MTLSize`, or an `MTLOrigin`.
typedef struct AssaySize {
  size_t width;
  size_t height;
  size_t depth;
} AssaySize;

// An `MTLComputePipelineDescriptor`, with its `MTLLinkedFunctions`.
typedef struct AssayComputePipelineDescriptor {
  bool support_indirect_command_buffers;
  // 0 for no limit.
  size_t max_total_threads_per_threadgroup;
  struct AssayObjects functions;
  struct AssayObjects binary_functions;
  struct AssayObjects private_functions;
  struct AssayObjects preloaded_libraries;
  bool support_adding_binary_functions;
  size_t max_call_stack_depth;
  bool thread_group_size_is_multiple_of_thread_execution_width;
  // All 0 for any size.
  struct AssaySize required_threads_per_threadgroup;
  // A bit for each index.
  uint32_t immutable_buffers;
} AssayComputePipelineDescriptor;

// An `MTLTensorExtents`: `rank` numbers, the innermost dimension's first.
typedef struct AssayExtents {
  const size_t *start;
  size_t rank;
} AssayExtents;

// An `MTLTextureDescriptor`.
typedef struct AssayTextureDescriptor {
  size_t texture_type;
  // By its name in Swift, such as `rgba8Unorm`.
  AssayText pixel_format;
  struct AssaySize size;
  size_t mipmap_level_count;
  size_t array_length;
  size_t usage;
  size_t resource_options;
  // The `MTLTextureSwizzle` of each channel, from red in the lowest byte, or 0 for no swizzle.
  uint32_t swizzle;
} AssayTextureDescriptor;

// Where the pixels of a region lie in memory.
typedef struct AssayImageLayout {
  size_t offset;
  size_t bytes_per_row;
  size_t bytes_per_image;
} AssayImageLayout;

// An `NSRange`.
typedef struct AssayRange {
  size_t location;
  size_t length;
} AssayRange;

// A box of pixels in one slice of one mip level.
typedef struct AssayRegion {
  size_t level;
  size_t slice;
  struct AssaySize origin;
  struct AssaySize size;
} AssayRegion;

// An `MTLSizeAndAlign`.
typedef struct AssaySizeAndAlign {
  size_t size;
  size_t align;
} AssaySizeAndAlign;

// An `MTLTensorDescriptor`.
typedef struct AssayTensorDescriptor {
  struct AssayExtents dimensions;
  // Of rank 0 if it has none.
  struct AssayExtents strides;
  size_t data_type;
  size_t usage;
  size_t resource_options;
} AssayTensorDescriptor;

// An `MTLSamplerDescriptor`.
typedef struct AssaySamplerDescriptor {
  size_t min_filter;
  size_t mag_filter;
  size_t mip_filter;
  size_t s_address_mode;
  size_t t_address_mode;
  size_t r_address_mode;
  size_t border_color;
  bool normalized_coordinates;
  size_t compare_function;
  float lod_min_clamp;
  float lod_max_clamp;
  size_t reduction_mode;
  bool support_argument_buffers;
} AssaySamplerDescriptor;

// An `MTLIndirectCommandBufferDescriptor`.
typedef struct AssayIndirectCommandBufferDescriptor {
  bool inherit_buffers;
  bool inherit_pipeline_state;
  size_t max_kernel_buffer_bind_count;
} AssayIndirectCommandBufferDescriptor;

// An `MTL4ArgumentTableDescriptor`.
typedef struct AssayMetal4ArgumentTableDescriptor {
  size_t max_buffer_bind_count;
  size_t max_texture_bind_count;
  size_t max_sampler_state_bind_count;
  bool initialize_bindings;
} AssayMetal4ArgumentTableDescriptor;

// Null, or memory of a buffer.
typedef void *AssayPointer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// An encoder for the structure that has these members.
AssayMade assay_make_argument_encoder_with_arguments(struct AssayCall *call,
                                                     const struct AssayObject *device,
                                                     struct AssayArgumentDescriptors arguments);

// Sets a member to null, a texture, a sampler, a function table, or a buffer from `offset` on.
void assay_set_argument(struct AssayCall *call,
                        const struct AssayObject *encoder,
                        const struct AssayObject *value,
                        size_t offset,
                        size_t id);

// A buffer in `bytes`, which must last until `released` is called, and which nothing else touches while work uses it.
AssayMade assay_make_buffer_with_bytes_no_copy(struct AssayCall *call,
                                               const struct AssayObject *device,
                                               struct AssayMutableBytes bytes,
                                               size_t options,
                                               struct AssayHandler released);

// Says what type a buffer's elements have, so that a kernel that declares them otherwise is a finding.
//
// A type is JSON: `{"name": "Float", "size": 4, "layout": "float"}`. The other layouts are `"signed"`, `"unsigned"`,
// `"bfloat"`, `"opaque"`, `{"array": [TYPE, COUNT]}` and `{"struct": [{"name": "x", "offset": 0, "type": TYPE}]}`.
void assay_set_host_type(struct AssayCall *call, const struct AssayObject *buffer, AssayText host_type);

// Binds a buffer, a function table or null to `[[buffer(index)]]`.
void assay_set_buffer(struct AssayCall *call,
                      const struct AssayObject *encoder,
                      const struct AssayObject *buffer,
                      size_t offset,
                      size_t index);

// Binds a copy of `bytes`, whose elements have a type that is described as for `assay_set_host_type`.
void assay_set_typed_bytes(struct AssayCall *call,
                           const struct AssayObject *encoder,
                           struct AssayBytes bytes,
                           AssayText host_type,
                           size_t index);

// Lets the encoder's work reach resources and heaps indirectly. Heaps take no usage.
void assay_use(struct AssayCall *call,
               const struct AssayObject *encoder,
               struct AssayObjects allocations,
               size_t usage);

// The version of the header that the library was built with.
uint32_t assay_api_version(void);

// A new device, with the options of the `ASSAY_*` environment variables.
AssayMade assay_make_device(struct AssayCall *call);

// Reports what only the program's end shows, such as work that never ran.
void assay_conclude(struct AssayCall *call, const struct AssayObject *device);

// Fails by name for something that a binding cannot translate, and tells `assay exec`.
void assay_refuse(struct AssayCall *call, const struct AssayObject *device, AssayText feature);

// The lines that kernels logged since the last call, or null if there are none.
AssayOwnedText assay_take_log(struct AssayCall *call, const struct AssayObject *device);

// Frees a text that assay gave, if it is not null.
void assay_free_text(AssayOwnedText text);

// Calls `handler` on another thread when a command buffer starts.
void assay_add_scheduled_handler(struct AssayCall *call,
                                 const struct AssayObject *commands,
                                 struct AssayHandler handler);

// Calls `handler` on another thread when a command buffer has completed.
void assay_add_completed_handler(struct AssayCall *call,
                                 const struct AssayObject *commands,
                                 struct AssayHandler handler);

// Calls `handler` on another thread once a shared event reaches `value`.
void assay_notify(struct AssayCall *call, const struct AssayObject *event, uint64_t value, struct AssayHandler handler);

// Adds a handler to a log state.
void assay_add_log_handler(struct AssayCall *call, const struct AssayObject *state, struct AssayLogHandler handler);

// Runs command buffers of Metal 4, at once if their queue waits for nothing. Their findings do not fail the call.
void assay_metal4_commit(struct AssayCall *call,
                         const struct AssayObject *queue,
                         struct AssayObjects commands,
                         struct AssayFeedbackHandler handler);

// A buffer in a heap, with the heap's storage mode. `offset` is null unless that is a placement heap.
AssayMade assay_make_heap_buffer(struct AssayCall *call,
                                 const struct AssayObject *heap,
                                 size_t length,
                                 const size_t *offset);

// The same, with `MTLResourceOptions` that must agree with the heap's.
AssayMade assay_make_heap_buffer_with_options(struct AssayCall *call,
                                              const struct AssayObject *heap,
                                              size_t length,
                                              size_t options,
                                              const size_t *offset);

// Commits a residency set with these resources and heaps, and no others.
void assay_commit_residency_set(struct AssayCall *call, const struct AssayObject *set, struct AssayObjects allocations);

// Starts or ends the residency of a set: for all work if `user` is null, or else for a queue or a command buffer.
// It cannot be ended for a command buffer.
void assay_set_resident(struct AssayCall *call,
                        const struct AssayObject *set,
                        const struct AssayObject *user,
                        bool is_resident);

// What keeps the pipelines of the performance shaders. One serves all calls on its device.
AssayMade assay_make_performance_shaders(struct AssayCall *call, const struct AssayObject *device);

// Encodes an `MPSMatrixMultiplication`.
void assay_encode_matrix_multiplication(struct AssayCall *call,
                                        const struct AssayObject *shaders,
                                        const struct AssayObject *command_buffer,
                                        struct AssayMultiplication settings,
                                        struct AssayMatrix left,
                                        struct AssayMatrix right,
                                        struct AssayMatrix result);

// Encodes an `MPSImageGaussianBlur`. With `clamps`, its edge mode is to clamp, and else it is zero.
void assay_encode_gaussian_blur(struct AssayCall *call,
                                const struct AssayObject *shaders,
                                const struct AssayObject *command_buffer,
                                float sigma,
                                bool clamps,
                                const struct AssayObject *source,
                                const struct AssayObject *destination);

// A texture from the bytes of an image file. If they are no image, the call is faulty and has no finding.
AssayMade assay_load_texture(struct AssayCall *call,
                             const struct AssayObject *device,
                             struct AssayBytes file,
                             struct AssayLoadOptions options);

// The registry's `gpu-core-count`, or 0 for a device without one.
uint32_t assay_gpu_core_count(struct AssayCall *call, const struct AssayObject *device);

// The length of the value of a name of `sysctl`, or 0 if there is none. It is copied to `value` if it fits.
size_t assay_system_value(struct AssayCall *call,
                          const struct AssayObject *device,
                          AssayText name,
                          struct AssayMutableBytes value);

// A library of source text. A small one is compiled at once, and a large one as its functions are asked for.
AssayMade assay_make_library(struct AssayCall *call,
                             const struct AssayObject *device,
                             AssayText source,
                             struct AssayCompileOptions options);

// A library of source files. A function is compiled when it is asked for.
AssayMade assay_make_library_from_files(struct AssayCall *call,
                                        const struct AssayObject *device,
                                        struct AssayTexts paths,
                                        struct AssayCompileOptions options);

// A function that is asked for by its name alone, and so is not specialised. Null if there is none.
AssayMade assay_find_function(struct AssayCall *call, const struct AssayObject *library, AssayText name);

// A kernel or a visible function. `specialized_name` may be null.
AssayMade assay_make_function(struct AssayCall *call,
                              const struct AssayObject *library,
                              AssayText name,
                              struct AssayConstants constants,
                              AssayText specialized_name,
                              bool compile_to_binary);

// Gives up an object, if it is not null. What uses it may keep it alive, as in Metal.
void assay_release(struct AssayCall *call, struct AssayObject *object);

// An integer or a flag, by the name of Metal's property, such as `threadExecutionWidth`. For a size, its width.
uint64_t assay_get(struct AssayCall *call, const struct AssayObject *object, AssayText property);

// Any other property, as JSON, such as the `name` of a device, the `functionNames` of a library, the `arguments`
// or `functionConstants` of a function, or the `error` of a command buffer or of a commit's feedback.
AssayOwnedText assay_describe(struct AssayCall *call, const struct AssayObject *object, AssayText property);

// Sets what findings call a buffer, a texture or a function table. Other objects have no use for a label.
void assay_set_label(struct AssayCall *call, const struct AssayObject *object, AssayText label);

// A pipeline of a kernel. `descriptor` may be null.
AssayMade assay_make_compute_pipeline_state(struct AssayCall *call,
                                            const struct AssayObject *device,
                                            const struct AssayObject *function,
                                            const struct AssayComputePipelineDescriptor *descriptor);

// Copies a slice out of a tensor.
void assay_get_slice(struct AssayCall *call,
                     const struct AssayObject *tensor,
                     struct AssayExtents origin,
                     struct AssayExtents dimensions,
                     struct AssayMutableBytes bytes,
                     struct AssayExtents strides);

// A texture of a device, of a heap, or in a buffer. `layout` has its offset in a placement heap, or its offset and its
// bytes per row in a buffer, and is null otherwise.
AssayMade assay_make_texture(struct AssayCall *call,
                             const struct AssayObject *maker,
                             struct AssayTextureDescriptor descriptor,
                             const struct AssayImageLayout *layout);

// Some levels and slices of a texture, as another type or pixel format.
AssayMade assay_make_texture_view(struct AssayCall *call,
                                  const struct AssayObject *texture,
                                  AssayText format,
                                  size_t view_type,
                                  struct AssayRange levels,
                                  struct AssayRange slices);

// The same, with the channels in another order. `swizzle` is null to keep the texture's.
AssayMade assay_make_texture_view_with_swizzle(struct AssayCall *call,
                                               const struct AssayObject *texture,
                                               AssayText format,
                                               size_t view_type,
                                               struct AssayRange levels,
                                               struct AssayRange slices,
                                               const uint32_t *swizzle);

// Copies pixels out of a texture.
void assay_get_bytes(struct AssayCall *call,
                     const struct AssayObject *texture,
                     struct AssayRegion region,
                     struct AssayMutableBytes bytes,
                     struct AssayImageLayout layout);

// Whether the modelled GPU is in an `MTLGPUFamily`.
bool assay_supports_family(struct AssayCall *call, const struct AssayObject *device, size_t family);

// Whether the modelled GPU is in the family that an `MTLFeatureSet` belongs to.
bool assay_supports_feature_set(struct AssayCall *call, const struct AssayObject *device, size_t feature_set);

// Whether a texture can have this many samples for each pixel.
bool assay_supports_texture_sample_count(struct AssayCall *call, const struct AssayObject *device, size_t count);

// Whether the modelled GPU can render a vertex to this many views at once.
bool assay_supports_vertex_amplification_count(struct AssayCall *call, const struct AssayObject *device, size_t count);

// Whether GPU counters can be sampled at an `MTLCounterSamplingPoint`.
bool assay_supports_counter_sampling(struct AssayCall *call, const struct AssayObject *device, size_t point);

// The room to plan for a buffer in a heap.
struct AssaySizeAndAlign assay_heap_buffer_size_and_align(struct AssayCall *call,
                                                          const struct AssayObject *device,
                                                          size_t length);

// The room to plan for a texture in a heap.
struct AssaySizeAndAlign assay_heap_texture_size_and_align(struct AssayCall *call,
                                                           const struct AssayObject *device,
                                                           struct AssayTextureDescriptor descriptor);

// The room that a tensor takes.
struct AssaySizeAndAlign assay_tensor_size_and_align(struct AssayCall *call,
                                                     const struct AssayObject *device,
                                                     struct AssayTensorDescriptor descriptor);

// The bytes that a texture would take in a heap.
size_t assay_texture_length(struct AssayCall *call,
                            const struct AssayObject *device,
                            struct AssayTextureDescriptor descriptor);

// The levels of a texture with all its mipmaps.
size_t assay_full_mipmap_level_count(struct AssayCall *call,
                                     const struct AssayObject *device,
                                     size_t width,
                                     size_t height);

// The bytes of a number or a vector of an `MTLDataType`. Its alignment is also its stride.
struct AssaySizeAndAlign assay_data_type_size_and_align(struct AssayCall *call,
                                                        const struct AssayObject *device,
                                                        size_t data_type);

// A new queue.
AssayMade assay_make_command_queue(struct AssayCall *call, const struct AssayObject *device);

// A queue with at most so many unfinished command buffers, whose kernels log to `log_state`.
AssayMade assay_make_command_queue_with_descriptor(struct AssayCall *call,
                                                   const struct AssayObject *device,
                                                   size_t max_command_buffer_count,
                                                   const struct AssayObject *log_state);

// A queue with at most so many unfinished command buffers.
AssayMade assay_make_limited_command_queue(struct AssayCall *call, const struct AssayObject *device, size_t count);

// Takes the messages of `os_log` from an `MTLLogLevel` up.
AssayMade assay_make_log_state(struct AssayCall *call, const struct AssayObject *device, size_t level);

// A fence that nothing has updated.
AssayMade assay_make_fence(struct AssayCall *call, const struct AssayObject *device);

// An event whose value is 0.
AssayMade assay_make_event(struct AssayCall *call, const struct AssayObject *device);

// An event that the host can signal and wait for too.
AssayMade assay_make_shared_event(struct AssayCall *call, const struct AssayObject *device);

// A buffer of zeros.
AssayMade assay_make_buffer(struct AssayCall *call, const struct AssayObject *device, size_t length, size_t options);

// A buffer that holds a copy of `bytes`.
AssayMade assay_make_buffer_with_bytes(struct AssayCall *call,
                                       const struct AssayObject *device,
                                       struct AssayBytes bytes,
                                       size_t options);

// A tensor of zeros.
AssayMade assay_make_tensor(struct AssayCall *call,
                            const struct AssayObject *device,
                            struct AssayTensorDescriptor descriptor);

// A sampler with this state.
AssayMade assay_make_sampler_state(struct AssayCall *call,
                                   const struct AssayObject *device,
                                   struct AssaySamplerDescriptor descriptor);

// An empty heap.
AssayMade assay_make_heap(struct AssayCall *call,
                          const struct AssayObject *device,
                          size_t size,
                          size_t heap_type,
                          size_t options);

// An empty residency set.
AssayMade assay_make_residency_set(struct AssayCall *call, const struct AssayObject *device);

// An indirect command buffer of empty commands.
AssayMade assay_make_indirect_command_buffer(struct AssayCall *call,
                                             const struct AssayObject *device,
                                             struct AssayIndirectCommandBufferDescriptor descriptor,
                                             size_t max_command_count);

// The same, tracked or not as the options say.
AssayMade assay_make_indirect_command_buffer_with_options(struct AssayCall *call,
                                                          const struct AssayObject *device,
                                                          struct AssayIndirectCommandBufferDescriptor descriptor,
                                                          size_t count,
                                                          size_t options);

// A library of the bytes of a `.metallib`.
AssayMade assay_make_library_with_data(struct AssayCall *call,
                                       const struct AssayObject *device,
                                       struct AssayBytes data);

// The library that `ASSAY_DEFAULT_LIBRARY` names, or else that of a program in `directory`.
AssayMade assay_make_default_library(struct AssayCall *call, const struct AssayObject *device, AssayText directory);

// A dynamic library, of a library that has an install name.
AssayMade assay_make_dynamic_library(struct AssayCall *call,
                                     const struct AssayObject *device,
                                     const struct AssayObject *library);

// A new queue of Metal 4.
AssayMade assay_make_metal4_command_queue(struct AssayCall *call, const struct AssayObject *device);

// An allocator for the commands of Metal 4.
AssayMade assay_make_command_allocator(struct AssayCall *call, const struct AssayObject *device);

// A command buffer of Metal 4, which has not been begun.
AssayMade assay_make_metal4_command_buffer(struct AssayCall *call, const struct AssayObject *device);

// An argument table, for the encoders of Metal 4.
AssayMade assay_make_argument_table(struct AssayCall *call,
                                    const struct AssayObject *device,
                                    struct AssayMetal4ArgumentTableDescriptor descriptor);

// A compiler, which makes what its device does.
AssayMade assay_make_compiler(struct AssayCall *call, const struct AssayObject *device);

// Lets the heap of a resource give its memory to others.
void assay_make_aliasable(struct AssayCall *call, const struct AssayObject *resource);

// Sets an `MTLPurgeableState`, and gives the one before.
size_t assay_set_purgeable_state(struct AssayCall *call, const struct AssayObject *resource, size_t state);

// The first byte of a buffer, for as long as that lives. The findings of an access come with the next call.
AssayPointer assay_contents(struct AssayCall *call, const struct AssayObject *buffer);

// Sends what the CPU wrote in a managed buffer to the GPU's copy.
void assay_did_modify_range(struct AssayCall *call, const struct AssayObject *buffer, struct AssayRange range);

// A tensor in the bytes of a buffer.
AssayMade assay_make_buffer_tensor(struct AssayCall *call,
                                   const struct AssayObject *buffer,
                                   struct AssayTensorDescriptor descriptor,
                                   size_t offset);

// The bytes that `assay_replace_region` and `assay_get_bytes` need, or 0 where they would reject the layout.
size_t assay_region_length(struct AssayCall *call,
                           const struct AssayObject *texture,
                           struct AssayRegion region,
                           struct AssayImageLayout layout);

// Copies pixels into a texture.
void assay_replace_region(struct AssayCall *call,
                          const struct AssayObject *texture,
                          struct AssayRegion region,
                          struct AssayBytes bytes,
                          struct AssayImageLayout layout);

// All of a texture, as another pixel format.
AssayMade assay_make_whole_texture_view(struct AssayCall *call, const struct AssayObject *texture, size_t pixel_format);

// The bytes that `assay_replace_slice` and `assay_get_slice` need, or 0 where they would reject the slice.
size_t assay_slice_length(struct AssayCall *call,
                          const struct AssayObject *tensor,
                          struct AssayExtents origin,
                          struct AssayExtents dimensions,
                          struct AssayExtents strides);

// Copies a slice into a tensor.
void assay_replace_slice(struct AssayCall *call,
                         const struct AssayObject *tensor,
                         struct AssayExtents origin,
                         struct AssayExtents dimensions,
                         struct AssayBytes bytes,
                         struct AssayExtents strides);

// Chooses where an argument encoder writes.
void assay_set_argument_buffer(struct AssayCall *call,
                               const struct AssayObject *encoder,
                               const struct AssayObject *buffer,
                               size_t offset);

// Makes an argument encoder write one element of an array of its structures.
void assay_set_argument_buffer_element(struct AssayCall *call,
                                       const struct AssayObject *encoder,
                                       const struct AssayObject *buffer,
                                       size_t start_offset,
                                       size_t element);

// Where a member that is no resource lies in the argument buffer.
AssayPointer assay_constant_data(struct AssayCall *call, const struct AssayObject *encoder, size_t index);

// An encoder for the structure that a pointer member leads to.
AssayMade assay_make_argument_encoder_for_buffer(struct AssayCall *call,
                                                 const struct AssayObject *encoder,
                                                 size_t index);

// An encoder for the structure that a kernel takes at `[[buffer(buffer_index)]]`.
AssayMade assay_make_argument_encoder(struct AssayCall *call, const struct AssayObject *function, size_t buffer_index);

// What a table holds to call a function. Null, without a failure, if the pipeline does not link it.
AssayMade assay_make_function_handle(struct AssayCall *call,
                                     const struct AssayObject *compute_pipeline_state,
                                     const struct AssayObject *function);

// A pipeline with these binary functions too.
AssayMade assay_add_binary_functions(struct AssayCall *call,
                                     const struct AssayObject *compute_pipeline_state,
                                     struct AssayObjects functions);

// A table of null entries.
AssayMade assay_make_visible_function_table(struct AssayCall *call,
                                            const struct AssayObject *compute_pipeline_state,
                                            size_t function_count);

// Sets an entry of a table to a function handle, or to null.
void assay_set_function(struct AssayCall *call,
                        const struct AssayObject *table,
                        const struct AssayObject *function,
                        size_t index);

// An empty command buffer.
AssayMade assay_make_command_buffer(struct AssayCall *call, const struct AssayObject *queue, bool retains_references);

// An empty command buffer, whose kernels log to `log_state`.
AssayMade assay_make_command_buffer_with_descriptor(struct AssayCall *call,
                                                    const struct AssayObject *queue,
                                                    bool retains_references,
                                                    const struct AssayObject *log_state);

// Opens a compute encoder.
AssayMade assay_make_compute_encoder(struct AssayCall *call, const struct AssayObject *buffer, size_t dispatch_type);

// Opens a blit encoder.
AssayMade assay_make_blit_encoder(struct AssayCall *call, const struct AssayObject *buffer);

// Raises an event to `value` once all earlier work of the queue has finished.
void assay_encode_signal_event(struct AssayCall *call,
                               const struct AssayObject *buffer,
                               const struct AssayObject *event,
                               uint64_t value);

// Holds back all later work of the queue until an event reaches `value`.
void assay_encode_wait_for_event(struct AssayCall *call,
                                 const struct AssayObject *buffer,
                                 const struct AssayObject *event,
                                 uint64_t value);

// Gives a command buffer its place in its queue.
void assay_enqueue(struct AssayCall *call, const struct AssayObject *buffer);

// Runs a command buffer, at once if it waits for nothing. Its findings are reported, and do not fail the call.
void assay_commit(struct AssayCall *call, const struct AssayObject *buffer);

// Waits until a command buffer has started.
void assay_wait_until_scheduled(struct AssayCall *call, const struct AssayObject *buffer);

// Waits for a command buffer. It fails if encoding or running that found errors, which it does not report again.
void assay_wait_until_completed(struct AssayCall *call, const struct AssayObject *buffer);

// Lets encoders that wait for the fence later follow this compute or blit encoder.
void assay_update_fence(struct AssayCall *call, const struct AssayObject *encoder, const struct AssayObject *fence);

// Makes a compute or blit encoder follow those that updated the fence earlier.
void assay_wait_for_fence(struct AssayCall *call, const struct AssayObject *encoder, const struct AssayObject *fence);

// Ends a compute or blit encoder.
void assay_end_encoding(struct AssayCall *call, const struct AssayObject *encoder);

// Chooses the kernel of the dispatches that follow.
void assay_set_pipeline(struct AssayCall *call, const struct AssayObject *encoder, const struct AssayObject *state);

// Changes the offset of a bound buffer.
void assay_set_buffer_offset(struct AssayCall *call, const struct AssayObject *encoder, size_t offset, size_t index);

// Binds a copy of `bytes` to `[[buffer(index)]]`.
void assay_set_bytes(struct AssayCall *call, const struct AssayObject *encoder, struct AssayBytes bytes, size_t index);

// Binds a texture or null.
void assay_set_texture(struct AssayCall *call,
                       const struct AssayObject *encoder,
                       const struct AssayObject *texture,
                       size_t index);

// Binds a sampler or null.
void assay_set_sampler_state(struct AssayCall *call,
                             const struct AssayObject *encoder,
                             const struct AssayObject *sampler,
                             size_t index);

// Binds a sampler or null, with other limits to its level of detail.
void assay_set_sampler_state_with_lod_clamps(struct AssayCall *call,
                                             const struct AssayObject *encoder,
                                             const struct AssayObject *sampler,
                                             float lod_min_clamp,
                                             float lod_max_clamp,
                                             size_t index);

// Gives `[[threadgroup(index)]]` a length in bytes.
void assay_set_threadgroup_memory_length(struct AssayCall *call,
                                         const struct AssayObject *encoder,
                                         size_t length,
                                         size_t index);

// Makes the dispatches that follow wait for those before, for the memory of an `MTLBarrierScope`.
void assay_memory_barrier(struct AssayCall *call, const struct AssayObject *encoder, size_t scope);

// Makes the dispatches that follow wait for those before, for these resources.
void assay_memory_barrier_with_resources(struct AssayCall *call,
                                         const struct AssayObject *encoder,
                                         struct AssayObjects resources);

// Runs exactly this many threads.
void assay_dispatch_threads(struct AssayCall *call,
                            const struct AssayObject *encoder,
                            struct AssaySize threads,
                            struct AssaySize threads_per_threadgroup);

// Runs this many whole threadgroups.
void assay_dispatch_threadgroups(struct AssayCall *call,
                                 const struct AssayObject *encoder,
                                 struct AssaySize threadgroups,
                                 struct AssaySize threads_per_threadgroup);

// Runs as many threadgroups as a buffer says when the dispatch starts.
void assay_dispatch_threadgroups_indirect(struct AssayCall *call,
                                          const struct AssayObject *encoder,
                                          const struct AssayObject *indirect_buffer,
                                          size_t indirect_buffer_offset,
                                          struct AssaySize threads_per_threadgroup);

// Runs a range of the commands of an indirect command buffer.
void assay_execute_commands(struct AssayCall *call,
                            const struct AssayObject *encoder,
                            const struct AssayObject *buffer,
                            struct AssayRange range);

// The same, for a location and a length that are read from a buffer when the commands start.
void assay_execute_commands_indirect(struct AssayCall *call,
                                     const struct AssayObject *encoder,
                                     const struct AssayObject *buffer,
                                     const struct AssayObject *range,
                                     size_t offset);

// Sets every byte in a range of a buffer.
void assay_fill(struct AssayCall *call,
                const struct AssayObject *encoder,
                const struct AssayObject *buffer,
                struct AssayRange range,
                uint8_t value);

// Copies `size` bytes between buffers.
void assay_copy_buffer(struct AssayCall *call,
                       const struct AssayObject *encoder,
                       const struct AssayObject *source,
                       size_t source_offset,
                       const struct AssayObject *destination,
                       size_t destination_offset,
                       size_t size);

// Copies pixels from a buffer into a texture.
void assay_copy_buffer_to_texture(struct AssayCall *call,
                                  const struct AssayObject *encoder,
                                  const struct AssayObject *source,
                                  struct AssayImageLayout layout,
                                  const struct AssayObject *destination,
                                  struct AssayRegion region);

// Copies pixels from a texture into a buffer.
void assay_copy_texture_to_buffer(struct AssayCall *call,
                                  const struct AssayObject *encoder,
                                  const struct AssayObject *source,
                                  struct AssayRegion region,
                                  const struct AssayObject *destination,
                                  struct AssayImageLayout layout);

// Copies between regions of one size.
void assay_copy_texture(struct AssayCall *call,
                        const struct AssayObject *encoder,
                        const struct AssayObject *source,
                        struct AssayRegion from,
                        const struct AssayObject *destination,
                        struct AssayRegion to);

// Copies whole slices of whole mip levels.
void assay_copy_texture_levels(struct AssayCall *call,
                               const struct AssayObject *encoder,
                               const struct AssayObject *source,
                               size_t slice,
                               size_t level,
                               const struct AssayObject *destination,
                               size_t to_slice,
                               size_t to_level,
                               size_t slice_count,
                               size_t level_count);

// Copies the slices and the levels that both have, from the first level at which their sizes agree.
void assay_copy_whole_texture(struct AssayCall *call,
                              const struct AssayObject *encoder,
                              const struct AssayObject *source,
                              const struct AssayObject *destination);

// Copies between slices that have as many elements, of one type.
void assay_copy_tensor(struct AssayCall *call,
                       const struct AssayObject *encoder,
                       const struct AssayObject *source,
                       struct AssayExtents origin,
                       struct AssayExtents dimensions,
                       const struct AssayObject *destination,
                       struct AssayExtents to_origin,
                       struct AssayExtents to_dimensions);

// Fills every mip level but the first.
void assay_generate_mipmaps(struct AssayCall *call,
                            const struct AssayObject *encoder,
                            const struct AssayObject *texture);

// Brings what the GPU wrote in a managed resource to the CPU's copy.
void assay_synchronize(struct AssayCall *call, const struct AssayObject *encoder, const struct AssayObject *resource);

// Empties a range of indirect commands.
void assay_reset_commands_in_buffer(struct AssayCall *call,
                                    const struct AssayObject *encoder,
                                    const struct AssayObject *buffer,
                                    struct AssayRange range);

// Copies a range of indirect commands to those from `index` on.
void assay_copy_commands(struct AssayCall *call,
                         const struct AssayObject *encoder,
                         const struct AssayObject *source,
                         struct AssayRange range,
                         const struct AssayObject *destination,
                         size_t index);

// The command at `index`, to be filled in.
AssayMade assay_make_command(struct AssayCall *call, const struct AssayObject *buffer, size_t index);

// Empties a range of commands.
void assay_reset_commands(struct AssayCall *call, const struct AssayObject *buffer, struct AssayRange range);

// Chooses the kernel of a command.
void assay_command_set_pipeline(struct AssayCall *call,
                                const struct AssayObject *command,
                                const struct AssayObject *state);

// Binds a buffer, without making it resident.
void assay_command_set_buffer(struct AssayCall *call,
                              const struct AssayObject *command,
                              const struct AssayObject *buffer,
                              size_t offset,
                              size_t at);

// Gives `[[threadgroup(index)]]` a length in bytes.
void assay_command_set_threadgroup_memory_length(struct AssayCall *call,
                                                 const struct AssayObject *command,
                                                 size_t length,
                                                 size_t index);

// Says whether a command and those after it wait for those before it.
void assay_command_set_barrier(struct AssayCall *call, const struct AssayObject *command, bool has_barrier);

// Makes a command a dispatch of exactly this many threads.
void assay_command_dispatch_threads(struct AssayCall *call,
                                    const struct AssayObject *command,
                                    struct AssaySize threads,
                                    struct AssaySize threads_per_threadgroup);

// Makes a command a dispatch of this many whole threadgroups.
void assay_command_dispatch_threadgroups(struct AssayCall *call,
                                         const struct AssayObject *command,
                                         struct AssaySize threadgroups,
                                         struct AssaySize threads_per_threadgroup);

// Empties a command.
void assay_command_reset(struct AssayCall *call, const struct AssayObject *command);

// Setting it runs what waited for that value.
void assay_set_signaled_value(struct AssayCall *call, const struct AssayObject *event, uint64_t value);

// Waits until a shared event reaches a value, and says whether that came in time.
bool assay_wait_until_signaled_value(struct AssayCall *call,
                                     const struct AssayObject *event,
                                     uint64_t until_signaled_value,
                                     uint64_t timeout_ms);

AssayMade assay_compile_dynamic_library(struct AssayCall *call,
                                        const struct AssayObject *compiler,
                                        const struct AssayObject *library);

// Lets later command buffers reuse an allocator's memory, once the host has waited for the earlier ones.
void assay_reset_allocator(struct AssayCall *call, const struct AssayObject *allocator);

// Sets a slot for a buffer to a GPU address.
void assay_table_set_address(struct AssayCall *call, const struct AssayObject *table, uint64_t address, size_t index);

// Sets a slot for a buffer to a tensor or a function table.
void assay_table_set_resource(struct AssayCall *call,
                              const struct AssayObject *table,
                              uint64_t resource_id,
                              size_t buffer_index);

// Sets a slot for a texture.
void assay_table_set_texture(struct AssayCall *call,
                             const struct AssayObject *table,
                             uint64_t resource_id,
                             size_t index);

// Sets a slot for a sampler.
void assay_table_set_sampler_state(struct AssayCall *call,
                                   const struct AssayObject *table,
                                   uint64_t resource_id,
                                   size_t index);

// Starts a command buffer afresh, without its earlier commands and residency sets.
void assay_begin_command_buffer(struct AssayCall *call,
                                const struct AssayObject *buffer,
                                const struct AssayObject *allocator);

// The same, and its kernels log to `log_state`.
void assay_begin_command_buffer_with_options(struct AssayCall *call,
                                             const struct AssayObject *buffer,
                                             const struct AssayObject *allocator,
                                             const struct AssayObject *log_state);

// Ends a command buffer, which must come before its commit.
void assay_end_command_buffer(struct AssayCall *call, const struct AssayObject *buffer);

// Opens an encoder for dispatches, copies and fills.
AssayMade assay_metal4_make_compute_encoder(struct AssayCall *call, const struct AssayObject *buffer);

// Makes a set resident for a command buffer, until that is begun again.
void assay_metal4_use_residency_set(struct AssayCall *call,
                                    const struct AssayObject *buffer,
                                    const struct AssayObject *residency_set);

// Makes the rest of an encoder's work in the stages `before` wait for its work so far in the stages `after`.
void assay_barrier_after_encoder_stages(struct AssayCall *call,
                                        const struct AssayObject *encoder,
                                        size_t after,
                                        size_t before,
                                        size_t visibility);

// Makes the rest of an encoder's work wait for that of its queue's earlier encoders.
void assay_barrier_after_queue_stages(struct AssayCall *call,
                                      const struct AssayObject *encoder,
                                      size_t after,
                                      size_t before,
                                      size_t visibility);

// Makes the work of a queue's later encoders wait for all its work so far.
void assay_barrier_after_stages(struct AssayCall *call,
                                const struct AssayObject *encoder,
                                size_t after,
                                size_t before,
                                size_t visibility);

// Lets work of the queue that waits for the fence later follow an encoder's work so far in these stages.
void assay_metal4_update_fence(struct AssayCall *call,
                               const struct AssayObject *encoder,
                               const struct AssayObject *fence,
                               size_t after);

// Makes the rest of an encoder's work in these stages follow the earlier updates of the fence on its queue.
void assay_metal4_wait_for_fence(struct AssayCall *call,
                                 const struct AssayObject *encoder,
                                 const struct AssayObject *fence,
                                 size_t before);

// Ends an encoder of Metal 4.
void assay_metal4_end_encoding(struct AssayCall *call, const struct AssayObject *encoder);

void assay_metal4_set_pipeline(struct AssayCall *call,
                               const struct AssayObject *encoder,
                               const struct AssayObject *state);

// Chooses the table of which each dispatch that follows takes a copy.
void assay_set_argument_table(struct AssayCall *call,
                              const struct AssayObject *encoder,
                              const struct AssayObject *table);

void assay_metal4_set_threadgroup_memory_length(struct AssayCall *call,
                                                const struct AssayObject *encoder,
                                                size_t length,
                                                size_t index);

void assay_metal4_dispatch_threads(struct AssayCall *call,
                                   const struct AssayObject *encoder,
                                   struct AssaySize threads,
                                   struct AssaySize threads_per_threadgroup);

void assay_metal4_dispatch_threadgroups(struct AssayCall *call,
                                        const struct AssayObject *encoder,
                                        struct AssaySize threadgroups,
                                        struct AssaySize threads_per_threadgroup);

// Runs as many threadgroups as the memory at a GPU address says when the dispatch starts.
void assay_metal4_dispatch_threadgroups_indirect(struct AssayCall *call,
                                                 const struct AssayObject *encoder,
                                                 uint64_t address,
                                                 struct AssaySize threads_per_threadgroup);

// The same for a count of threads, and the size of their threadgroups after it.
void assay_metal4_dispatch_threads_indirect(struct AssayCall *call,
                                            const struct AssayObject *encoder,
                                            uint64_t address);

void assay_metal4_execute_commands(struct AssayCall *call,
                                   const struct AssayObject *encoder,
                                   const struct AssayObject *buffer,
                                   struct AssayRange range);

// Runs the indirect commands whose location and length lie at a GPU address.
void assay_metal4_execute_commands_indirect(struct AssayCall *call,
                                            const struct AssayObject *encoder,
                                            const struct AssayObject *buffer,
                                            uint64_t address);

void assay_metal4_fill(struct AssayCall *call,
                       const struct AssayObject *encoder,
                       const struct AssayObject *buffer,
                       struct AssayRange range,
                       uint8_t value);

void assay_metal4_copy_buffer(struct AssayCall *call,
                              const struct AssayObject *encoder,
                              const struct AssayObject *source,
                              size_t source_offset,
                              const struct AssayObject *destination,
                              size_t destination_offset,
                              size_t size);

void assay_metal4_copy_buffer_to_texture(struct AssayCall *call,
                                         const struct AssayObject *encoder,
                                         const struct AssayObject *source,
                                         struct AssayImageLayout layout,
                                         const struct AssayObject *destination,
                                         struct AssayRegion region);

void assay_metal4_copy_texture_to_buffer(struct AssayCall *call,
                                         const struct AssayObject *encoder,
                                         const struct AssayObject *source,
                                         struct AssayRegion region,
                                         const struct AssayObject *destination,
                                         struct AssayImageLayout layout);

void assay_metal4_copy_texture(struct AssayCall *call,
                               const struct AssayObject *encoder,
                               const struct AssayObject *source,
                               struct AssayRegion from,
                               const struct AssayObject *destination,
                               struct AssayRegion to);

void assay_metal4_copy_texture_levels(struct AssayCall *call,
                                      const struct AssayObject *encoder,
                                      const struct AssayObject *source,
                                      size_t slice,
                                      size_t level,
                                      const struct AssayObject *destination,
                                      size_t to_slice,
                                      size_t to_level,
                                      size_t slice_count,
                                      size_t level_count);

void assay_metal4_copy_whole_texture(struct AssayCall *call,
                                     const struct AssayObject *encoder,
                                     const struct AssayObject *source,
                                     const struct AssayObject *destination);

void assay_metal4_copy_tensor(struct AssayCall *call,
                              const struct AssayObject *encoder,
                              const struct AssayObject *source,
                              struct AssayExtents origin,
                              struct AssayExtents dimensions,
                              const struct AssayObject *destination,
                              struct AssayExtents to_origin,
                              struct AssayExtents to_dimensions);

void assay_metal4_generate_mipmaps(struct AssayCall *call,
                                   const struct AssayObject *encoder,
                                   const struct AssayObject *texture);

void assay_metal4_reset_commands(struct AssayCall *call,
                                 const struct AssayObject *encoder,
                                 const struct AssayObject *buffer,
                                 struct AssayRange range);

void assay_metal4_copy_commands(struct AssayCall *call,
                                const struct AssayObject *encoder,
                                const struct AssayObject *source,
                                struct AssayRange range,
                                const struct AssayObject *destination,
                                size_t index);

// Raises an event to `value` once all earlier work of the queue has finished.
void assay_signal_event(struct AssayCall *call,
                        const struct AssayObject *queue,
                        const struct AssayObject *event,
                        uint64_t value);

// Holds back all later work of the queue until an event reaches `value`.
void assay_wait_for_event(struct AssayCall *call,
                          const struct AssayObject *queue,
                          const struct AssayObject *event,
                          uint64_t value);

// Makes a set resident for all that a queue of Metal 4 is given from now on.
void assay_metal4_add_residency_set(struct AssayCall *call,
                                    const struct AssayObject *queue,
                                    const struct AssayObject *residency_set);

// Undoes that.
void assay_metal4_remove_residency_set(struct AssayCall *call,
                                       const struct AssayObject *queue,
                                       const struct AssayObject *residency_set);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// Every function, for a loader.
#define ASSAY_FUNCTIONS(X) \
  X(add_binary_functions) \
  X(add_completed_handler) \
  X(add_log_handler) \
  X(add_scheduled_handler) \
  X(api_version) \
  X(barrier_after_encoder_stages) \
  X(barrier_after_queue_stages) \
  X(barrier_after_stages) \
  X(begin_command_buffer) \
  X(begin_command_buffer_with_options) \
  X(command_dispatch_threadgroups) \
  X(command_dispatch_threads) \
  X(command_reset) \
  X(command_set_barrier) \
  X(command_set_buffer) \
  X(command_set_pipeline) \
  X(command_set_threadgroup_memory_length) \
  X(commit) \
  X(commit_residency_set) \
  X(compile_dynamic_library) \
  X(conclude) \
  X(constant_data) \
  X(contents) \
  X(copy_buffer) \
  X(copy_buffer_to_texture) \
  X(copy_commands) \
  X(copy_tensor) \
  X(copy_texture) \
  X(copy_texture_levels) \
  X(copy_texture_to_buffer) \
  X(copy_whole_texture) \
  X(data_type_size_and_align) \
  X(describe) \
  X(did_modify_range) \
  X(dispatch_threadgroups) \
  X(dispatch_threadgroups_indirect) \
  X(dispatch_threads) \
  X(encode_gaussian_blur) \
  X(encode_matrix_multiplication) \
  X(encode_signal_event) \
  X(encode_wait_for_event) \
  X(end_command_buffer) \
  X(end_encoding) \
  X(enqueue) \
  X(execute_commands) \
  X(execute_commands_indirect) \
  X(fill) \
  X(find_function) \
  X(free_text) \
  X(full_mipmap_level_count) \
  X(generate_mipmaps) \
  X(get) \
  X(get_bytes) \
  X(get_slice) \
  X(gpu_core_count) \
  X(heap_buffer_size_and_align) \
  X(heap_texture_size_and_align) \
  X(load_texture) \
  X(make_aliasable) \
  X(make_argument_encoder) \
  X(make_argument_encoder_for_buffer) \
  X(make_argument_encoder_with_arguments) \
  X(make_argument_table) \
  X(make_blit_encoder) \
  X(make_buffer) \
  X(make_buffer_tensor) \
  X(make_buffer_with_bytes) \
  X(make_buffer_with_bytes_no_copy) \
  X(make_command) \
  X(make_command_allocator) \
  X(make_command_buffer) \
  X(make_command_buffer_with_descriptor) \
  X(make_command_queue) \
  X(make_command_queue_with_descriptor) \
  X(make_compiler) \
  X(make_compute_encoder) \
  X(make_compute_pipeline_state) \
  X(make_default_library) \
  X(make_device) \
  X(make_dynamic_library) \
  X(make_event) \
  X(make_fence) \
  X(make_function) \
  X(make_function_handle) \
  X(make_heap) \
  X(make_heap_buffer) \
  X(make_heap_buffer_with_options) \
  X(make_indirect_command_buffer) \
  X(make_indirect_command_buffer_with_options) \
  X(make_library) \
  X(make_library_from_files) \
  X(make_library_with_data) \
  X(make_limited_command_queue) \
  X(make_log_state) \
  X(make_metal4_command_buffer) \
  X(make_metal4_command_queue) \
  X(make_performance_shaders) \
  X(make_residency_set) \
  X(make_sampler_state) \
  X(make_shared_event) \
  X(make_tensor) \
  X(make_texture) \
  X(make_texture_view) \
  X(make_texture_view_with_swizzle) \
  X(make_visible_function_table) \
  X(make_whole_texture_view) \
  X(memory_barrier) \
  X(memory_barrier_with_resources) \
  X(metal4_add_residency_set) \
  X(metal4_commit) \
  X(metal4_copy_buffer) \
  X(metal4_copy_buffer_to_texture) \
  X(metal4_copy_commands) \
  X(metal4_copy_tensor) \
  X(metal4_copy_texture) \
  X(metal4_copy_texture_levels) \
  X(metal4_copy_texture_to_buffer) \
  X(metal4_copy_whole_texture) \
  X(metal4_dispatch_threadgroups) \
  X(metal4_dispatch_threadgroups_indirect) \
  X(metal4_dispatch_threads) \
  X(metal4_dispatch_threads_indirect) \
  X(metal4_end_encoding) \
  X(metal4_execute_commands) \
  X(metal4_execute_commands_indirect) \
  X(metal4_fill) \
  X(metal4_generate_mipmaps) \
  X(metal4_make_compute_encoder) \
  X(metal4_remove_residency_set) \
  X(metal4_reset_commands) \
  X(metal4_set_pipeline) \
  X(metal4_set_threadgroup_memory_length) \
  X(metal4_update_fence) \
  X(metal4_use_residency_set) \
  X(metal4_wait_for_fence) \
  X(notify) \
  X(refuse) \
  X(region_length) \
  X(release) \
  X(replace_region) \
  X(replace_slice) \
  X(reset_allocator) \
  X(reset_commands) \
  X(reset_commands_in_buffer) \
  X(set_argument) \
  X(set_argument_buffer) \
  X(set_argument_buffer_element) \
  X(set_argument_table) \
  X(set_buffer) \
  X(set_buffer_offset) \
  X(set_bytes) \
  X(set_function) \
  X(set_host_type) \
  X(set_label) \
  X(set_pipeline) \
  X(set_purgeable_state) \
  X(set_resident) \
  X(set_sampler_state) \
  X(set_sampler_state_with_lod_clamps) \
  X(set_signaled_value) \
  X(set_texture) \
  X(set_threadgroup_memory_length) \
  X(set_typed_bytes) \
  X(signal_event) \
  X(slice_length) \
  X(supports_counter_sampling) \
  X(supports_family) \
  X(supports_feature_set) \
  X(supports_texture_sample_count) \
  X(supports_vertex_amplification_count) \
  X(synchronize) \
  X(system_value) \
  X(table_set_address) \
  X(table_set_resource) \
  X(table_set_sampler_state) \
  X(table_set_texture) \
  X(take_log) \
  X(tensor_size_and_align) \
  X(texture_length) \
  X(update_fence) \
  X(use) \
  X(wait_for_event) \
  X(wait_for_fence) \
  X(wait_until_completed) \
  X(wait_until_scheduled) \
  X(wait_until_signaled_value)
