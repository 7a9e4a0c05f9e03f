// Calls the library made from pad.mlir on four threads, each with an executor
// and a batch size of its own.

#include "pad.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { kThreads = 4 };

typedef struct Job {
  const OpforgeModel *model;
  int64_t batch;
  char report[200];
} Job;

static OpforgeStatus padBatch(OpforgeExecutor *executor, Job *job) {
  float images[kThreads * 4 * 4];
  for (int index = 0; index < kThreads * 4 * 4; ++index)
    images[index] = (float)index;
  int64_t pads[3][2] = {{0, 0}, {1, 1}, {2, 0}};
  OpforgeTensor inputs[] = {
      {OPFORGE_F32, 3, (int64_t[]){job->batch, 4, 4}, images, sizeof images,
       NULL},
      {OPFORGE_I64, 2, (int64_t[]){3, 2}, pads, sizeof pads, NULL}};

  // The output's shape is known before the graph runs.
  OpforgeTensor output;
  OpforgeStatus status =
      opforge_executor_infer(executor, inputs, 2, &output, 1);
  if (status != OPFORGE_OK)
    return status;

  OpforgeBuffer buffer = {malloc(output.bytes), output.bytes};
  status = opforge_executor_run(executor, inputs, 2, &buffer, &output, 1);
  if (status == OPFORGE_OK) {
    const float *padded = output.data;
    snprintf(job->report, sizeof job->report, "%dx%dx%d, ending in %g",
             (int)output.shape[0], (int)output.shape[1], (int)output.shape[2],
             padded[output.bytes / sizeof(float) - 1]);
  }
  free(buffer.data);
  return status;
}

static void *work(void *argument) {
  Job *job = argument;
  OpforgeExecutor *executor;
  if (opforge_executor_create(job->model, 1, &executor) != OPFORGE_OK ||
      padBatch(executor, job) != OPFORGE_OK)
    snprintf(job->report, sizeof job->report, "error: %s",
             opforge_last_error());
  opforge_executor_destroy(executor);
  return NULL;
}

int main(void) {
  OpforgeModel *model;
  if (opforge_model_open(pad_library(), &model) != OPFORGE_OK) {
    fprintf(stderr, "error: %s\n", opforge_last_error());
    return EXIT_FAILURE;
  }
  Job jobs[kThreads];
  pthread_t threads[kThreads];
  for (int index = 0; index < kThreads; ++index) {
    jobs[index] = (Job){model, index + 1, ""};
    if (pthread_create(&threads[index], NULL, work, &jobs[index]) != 0)
      return EXIT_FAILURE;
  }
  for (int index = 0; index < kThreads; ++index) {
    pthread_join(threads[index], NULL);
    puts(jobs[index].report);
  }
  opforge_model_close(model);
  return EXIT_SUCCESS;
}
