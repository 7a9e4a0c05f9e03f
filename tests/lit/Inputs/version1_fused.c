// A library of format version 1 with a fused launch, and with an op that is now
// a composite. Never change this file.
//
//   y = rms_norm(-x + gamma, gamma)

#include <stdint.h>

void opforge_launch(void *frame, int64_t index);

#define VECTOR "{\"dtype\":\"f32\",\"shape\":[-1]}"

// clang-format off
static const char description[] =
  "{\"version\":1,\"target\":null,\"calls\":[],\"checks\":[],\"moves\":[],"
  "\"arguments\":[{\"name\":\"x\",\"slot\":0},{\"name\":\"gamma\",\"slot\":1}],"
  "\"results\":[{\"name\":\"y\",\"slot\":3}],"
  "\"slots\":[" VECTOR "," VECTOR "," VECTOR "," VECTOR "," VECTOR "],"
  "\"launches\":[{\"op\":\"Neg+Add\",\"attributes\":{},\"inputs\":[0,1],\"outputs\":[2],\"frees\":[],"
    "\"location\":\"old.mlir:3:8\",\"conditional\":false,\"steps\":["
      "{\"op\":\"Neg\",\"attributes\":{},\"inputs\":[0],\"location\":\"old.mlir:2:8\",\"type\":" VECTOR "},"
      "{\"op\":\"Add\",\"attributes\":{},\"inputs\":[2,1],\"location\":\"old.mlir:3:8\",\"type\":" VECTOR "}]},"
    "{\"op\":\"RmsNorm\",\"attributes\":{},\"inputs\":[2,1],\"outputs\":[3,4],\"frees\":[2,4],"
    "\"location\":\"old.mlir:4:12\",\"conditional\":false,\"steps\":[]}]}";
// clang-format on

static void entry(void *frame) {
  opforge_launch(frame, 0);
  opforge_launch(frame, 1);
}

static const struct {
  char magic[8];
  const char *description;
  uint64_t descriptionBytes;
  const void *constants;
  uint64_t constantsBytes;
  void (*entry)(void *);
  const void *outlined;
  uint64_t outlinedCount;
} library = {"OPFORGE", description, sizeof description - 1, 0, 0, entry, 0, 0};

const void *fused_library(void) { return &library; }
