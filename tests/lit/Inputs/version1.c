// A library of format version 1, as users have them on their disks. It must
// load and run in every release: never change this file. It includes none of
// our headers, so it also pins the functions that compiled code calls.
//
//   y = flag ? -pad(x, [1, 2], 7) : x

#include <stdint.h>

typedef struct {
  int64_t rank;
  const int64_t *descriptor;
} Operand;

void opforge_launch(void *frame, int64_t index);
void opforge_check(void *frame, int64_t index);
void opforge_move(void *frame, int64_t index);
void opforge_call(void *frame, int64_t index);
int64_t opforge_test(void *frame, int64_t slot);
void *opforge_allocate(void *frame, int64_t bytes);
void opforge_release(void *frame, void *memory);
void opforge_result(void *frame, int64_t index, int64_t rank,
                    const int64_t *descriptor);
void opforge_fail(void *frame, const char *message);

// clang-format off
static const char description[] =
  "{\"version\":1,"
  "\"target\":{\"name\":\"chip\",\"cores\":8,\"buffer_bytes\":4096,\"alignment_bytes\":32,\"min_bytes_per_core\":64,"
    "\"c0\":{\"16\":16},\"cube_c0\":{},\"element_types\":[\"f32\"]},"
  "\"arguments\":[{\"name\":\"x\",\"slot\":0},{\"name\":\"flag\",\"slot\":1}],"
  "\"results\":[{\"name\":\"y\",\"slot\":6},{\"name\":\"blocked\",\"slot\":7}],"
  "\"slots\":[{\"dtype\":\"f32\",\"shape\":[-1]},{\"dtype\":\"i1\",\"shape\":[]},"
    "{\"dtype\":\"i64\",\"shape\":[2],\"offset\":0},{\"dtype\":\"f32\",\"shape\":[],\"offset\":16},"
    "{\"dtype\":\"f32\",\"shape\":null},{\"dtype\":\"f32\",\"shape\":[-1]},{\"dtype\":\"f32\",\"shape\":[-1]},"
    "{\"dtype\":\"f32\",\"shape\":[1,1,1,1,2],\"offset\":16,\"layout\":{\"format\":\"NC1HWC0\","
      "\"origin_format\":\"NCHW\",\"c0\":2,\"groups\":1,\"origin_shape\":[1,1,1,1]}}],"
  "\"launches\":[{\"op\":\"PadV3\",\"attributes\":{\"mode\":{\"string\":\"constant\"},"
    "\"paddings_contiguous\":{\"bool\":true}},\"inputs\":[0,2,3],\"outputs\":[4],\"frees\":[],"
    "\"location\":\"old.mlir:3:5\",\"conditional\":true}],"
  "\"checks\":[{\"slot\":4,\"type\":{\"dtype\":\"f32\",\"shape\":[-1]},\"location\":\"old.mlir:4:5\",\"conditional\":true}],"
  "\"moves\":[{\"inputs\":[5],\"outputs\":[6],\"frees\":[5]},{\"inputs\":[0],\"outputs\":[6],\"frees\":[]}],"
  "\"calls\":[{\"inputs\":[4],\"outputs\":[5],\"frees\":[4],\"location\":\"old.mlir:5:5\"}]}";
// clang-format on

static const struct {
  int64_t pads[2];
  float fill[2];
} constants = {{1, 2}, {7, 0}};

static void negate(void *frame, const Operand *inputs) {
  const float *x = (const float *)inputs[0].descriptor[1];
  int64_t size = inputs[0].descriptor[3];
  if (size > 10) {
    opforge_fail(frame, "old.mlir:5:5: too long");
    return;
  }
  float *y = opforge_allocate(frame, size * 4);
  for (int64_t index = 0; index < size; ++index)
    y[index] = -x[index];
  opforge_result(frame, 0, 1, (int64_t[]){(int64_t)y, (int64_t)y, 0, size, 1});
  opforge_release(frame, y);
}

static void entry(void *frame) {
  if (!opforge_test(frame, 1)) {
    opforge_move(frame, 1);
    return;
  }
  opforge_launch(frame, 0);
  opforge_check(frame, 0);
  opforge_call(frame, 0);
  opforge_move(frame, 0);
}

static void (*const outlined[])(void *, const Operand *) = {negate};

static const struct {
  char magic[8];
  const char *description;
  uint64_t descriptionBytes;
  const void *constants;
  uint64_t constantsBytes;
  void (*entry)(void *);
  void (*const *outlined)(void *, const Operand *);
  uint64_t outlinedCount;
} library = {"OPFORGE",
             description,
             sizeof description - 1,
             &constants,
             sizeof constants,
             entry,
             outlined,
             1};

const void *old_library(void) { return &library; }
