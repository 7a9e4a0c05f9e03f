#include "opforge/ops/Session.h"

static opforge::Status runModel(const char *path) {
  opforge::Session session;
  OPFORGE_TRY(session.load(path));
  std::vector<float> x{1, 2, 3, 4, 5, 6};
  opforge::TensorView input{{opforge::DType::F32, {2, 3}},
                            std::as_bytes(std::span(x)).data()};
  OPFORGE_ASSIGN(auto results, session.run({input}));
  std::span y(reinterpret_cast<const float *>(results[0].data),
              results[0].desc.numStored());
  fmt::print("{}: {} = {}\n", session.getOutputNames()[0], results[0].desc, y);
  return {};
}

int main(int, char **argv) { // NOLINT(bugprone-exception-escape)
  opforge::Status status = runModel(argv[1]);
  if (!status.ok())
    fmt::print(stderr, "{}\n", status.error().message);
  return status.ok() ? 0 : 1;
}
