// A chip, through CANN's runtime. This follows that runtime's public headers
// and manual, and has never run on a device.

#include "Kernels.h"

#include <acl/acl.h>

#include <string>

namespace {

struct Stream {
  aclrtContext context = nullptr;
  aclrtStream queue = nullptr;
};

const char *explain(aclError error) {
  if (error == ACL_SUCCESS)
    return nullptr;
  thread_local std::string message;
  const char *details = aclGetRecentErrMsg();
  message =
      "CANN error " + std::to_string(error) + " " + (details ? details : "");
  return message.c_str();
}

/// An executor may move between threads, and a context is a thread's.
aclError enter(void *stream) {
  return aclrtSetCurrentContext(static_cast<Stream *>(stream)->context);
}

/// A copy or a release does not wait for the kernels before it.
aclError finishKernels(void *stream) {
  aclError error = enter(stream);
  return error ? error
               : aclrtSynchronizeStream(static_cast<Stream *>(stream)->queue);
}

void closeStream(void *stream) {
  auto *own = static_cast<Stream *>(stream);
  if (own->queue) {
    finishKernels(own);
    aclrtDestroyStream(own->queue);
  }
  if (own->context)
    aclrtDestroyContext(own->context);
  delete own;
}

const char *openStream(void *, void **stream) {
  // The program around this library may have done that already.
  static const aclError kStart = aclInit(nullptr);
  if (kStart != ACL_SUCCESS && kStart != ACL_ERROR_REPEAT_INITIALIZE)
    return explain(kStart);
  auto *own = new Stream;
  aclError error = aclrtCreateContext(&own->context, /*deviceId=*/0);
  const char *problem = explain(error ? error : aclrtCreateStream(&own->queue));
  if (problem)
    closeStream(own);
  else
    *stream = own;
  return problem;
}

const char *allocate(void *stream, int64_t bytes, void **memory) {
  aclError error = enter(stream);
  return explain(error ? error
                       : aclrtMalloc(memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
}

void release(void *stream, void *memory) {
  finishKernels(stream);
  aclrtFree(memory);
}

template <aclrtMemcpyKind kKind>
const char *copy(void *stream, void *to, const void *from, int64_t bytes) {
  aclError error = finishKernels(stream);
  return explain(error ? error : aclrtMemcpy(to, bytes, from, bytes, kKind));
}

const char *launch(void *stream, const OpforgeKernelCall *call) {
  const char *problem = explain(enter(stream));
  return problem
             ? problem
             : PACKAGE::runKernel(*call, static_cast<Stream *>(stream)->queue);
}

} // namespace

const OpforgeDevice *package_device() {
  static const OpforgeDevice kDevice{openStream,
                                     closeStream,
                                     allocate,
                                     release,
                                     copy<ACL_MEMCPY_HOST_TO_DEVICE>,
                                     copy<ACL_MEMCPY_DEVICE_TO_HOST>,
                                     launch,
                                     nullptr};
  return &kDevice;
}
