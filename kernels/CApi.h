// Calls a graph that `opforge compile` made, from C or through any foreign
// function interface. Nothing here prints, aborts or throws.

#ifndef OPFORGE_KERNELS_CAPI_H
#define OPFORGE_KERNELS_CAPI_H

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C.
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// What a compiled library's one function returns.
typedef struct OpforgeLibrary OpforgeLibrary;
/// A graph and its operators. Any number of threads may share one.
typedef struct OpforgeModel OpforgeModel;
/// The memory and plans of a model's calls. Use one for each calling thread.
typedef struct OpforgeExecutor OpforgeExecutor;

typedef enum OpforgeStatus {
  OPFORGE_OK = 0,
  /// `opforge_last_error` says why.
  OPFORGE_ERROR = 1,
  /// From `opforge_executor_infer`: some output's shape is not known yet.
  OPFORGE_DEPENDS_ON_DATA = 2
} OpforgeStatus;

/// Element types. i1 takes a byte: an input's is true unless it is 0, and an
/// output's is 0 or 1. 4-bit types are packed, low nibble first.
enum {
  OPFORGE_I1 = 1,
  OPFORGE_I4 = 2,
  OPFORGE_I8 = 3,
  OPFORGE_I16 = 4,
  OPFORGE_I32 = 5,
  OPFORGE_I64 = 6,
  OPFORGE_UI4 = 7,
  OPFORGE_UI8 = 8,
  OPFORGE_UI16 = 9,
  OPFORGE_UI32 = 10,
  OPFORGE_UI64 = 11,
  OPFORGE_F4E2M1FN = 12,
  OPFORGE_F8E4M3FN = 13,
  OPFORGE_F8E5M2 = 14,
  OPFORGE_F16 = 15,
  OPFORGE_BF16 = 16,
  OPFORGE_F32 = 17,
  OPFORGE_F64 = 18,
  OPFORGE_COMPLEX_F32 = 19
};

/// A rank, a dim or a byte count that is not known yet.
enum { OPFORGE_UNKNOWN = -1 };

/// What a blocked tensor's storage holds.
typedef struct OpforgeLayout {
  /// Such as "NC1HWC0".
  const char *format;
  /// Such as "NCHW".
  const char *origin_format;
  int64_t c0;
  int64_t groups;
  int64_t origin_rank;
  const int64_t *origin_shape;
} OpforgeLayout;

/// Packed, row-major elements. A scalar has rank 0, and `index` is i64.
typedef struct OpforgeTensor {
  int64_t dtype;
  int64_t rank;
  /// For a blocked tensor, that of its storage.
  const int64_t *shape;
  const void *data;
  /// The size of `data`.
  int64_t bytes;
  /// Null for a plain tensor. A blocked input needs none if its type says all.
  const OpforgeLayout *layout;
} OpforgeTensor;

/// The caller's memory for an output.
typedef struct OpforgeBuffer {
  void *data;
  int64_t bytes;
} OpforgeBuffer;

/// The message of this thread's last OPFORGE_ERROR. It lasts until the next.
const char *opforge_last_error(void);

/// The library must stay loaded while the model or an executor of it is in use.
OpforgeStatus opforge_model_open(const OpforgeLibrary *library,
                                 OpforgeModel **model);
/// Takes null too. The model's executors stay usable.
void opforge_model_close(OpforgeModel *model);

/// Adds a plugin's operators to this model alone, while it has no executor.
OpforgeStatus opforge_model_load_plugin(OpforgeModel *model, const char *path);

/// OPFORGE_UNKNOWN for null.
int64_t opforge_model_input_count(const OpforgeModel *model);
int64_t opforge_model_output_count(const OpforgeModel *model);

/// A name and a type without data, which last as long as the model. `name` or
/// `type` may be null.
OpforgeStatus opforge_model_input(const OpforgeModel *model, int64_t index,
                                  const char **name, OpforgeTensor *type);
OpforgeStatus opforge_model_output(const OpforgeModel *model, int64_t index,
                                   const char **name, OpforgeTensor *type);

/// A call uses at most `threads` threads. 0 means one for each core.
OpforgeStatus opforge_executor_create(const OpforgeModel *model,
                                      int64_t threads,
                                      OpforgeExecutor **executor);
/// Takes null too.
void opforge_executor_destroy(OpforgeExecutor *executor);

/// Describes the outputs that these inputs would give, without running the
/// graph. An input's data may be null; a small one's, such as paddings, is read
/// if given. What is still open is OPFORGE_UNKNOWN, and the status is then
/// OPFORGE_DEPENDS_ON_DATA. The shapes last until this is next called.
OpforgeStatus opforge_executor_infer(OpforgeExecutor *executor,
                                     const OpforgeTensor *inputs,
                                     int64_t input_count,
                                     OpforgeTensor *outputs,
                                     int64_t output_count);

/// Runs the graph, and describes its outputs in `outputs` unless that is null.
///
/// `buffers` is null or has `output_count` entries, which overlap neither each
/// other nor an input. An output is written into its buffer, and after an error
/// may be there in part. If the buffer or its data is null, the executor
/// provides read-only memory, which may be an input's. That memory and the
/// shapes last until the next run, of which they may be inputs.
OpforgeStatus
opforge_executor_run(OpforgeExecutor *executor, const OpforgeTensor *inputs,
                     int64_t input_count, const OpforgeBuffer *buffers,
                     OpforgeTensor *outputs, int64_t output_count);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, performance-enum-size)

#endif // OPFORGE_KERNELS_CAPI_H
