// Runs operators that have several outputs.

#ifndef OPFORGE_TESTS_UNIT_KERNELS_OUTPUTS_H
#define OPFORGE_TESTS_UNIT_KERNELS_OUTPUTS_H

#include "kernels/Harness.h"

namespace opforge::test {

/// Runs into buffers full of junk, with a workspace that is not aligned.
inline std::vector<HostTensor>
runAll(const OpDef &def, const std::vector<HostTensor> &inputs,
       const Attributes &attributes = {}, const Target &target = Target::host(),
       int threads = 1, std::string *engine = nullptr) {
  std::vector<TensorDesc> descs;
  std::vector<const std::byte *> sources;
  for (const HostTensor &input : inputs) {
    readValues(descs.emplace_back(input.desc), input.bytes.data());
    sources.push_back(input.bytes.data());
  }
  Result<PreparedOp> prepared =
      PreparedOp::prepare({def, descs, attributes}, target);
  EXPECT_TRUE(prepared.ok()) << errorOf(prepared);
  if (engine)
    *engine = prepared->getPlan().engine();
  constexpr std::byte kJunk{0xA5};
  std::vector<HostTensor> outputs;
  std::vector<std::byte *> places;
  for (const TensorDesc &desc : prepared->getOutputs()) {
    outputs.push_back({desc, std::vector(desc.numBytes(), kJunk)});
    places.push_back(outputs.back().bytes.data());
  }
  std::vector workspace(prepared->getPlan().workspaceBytes + 1, kJunk);
  EXPECT_EQ(
      errorOf(prepared->run({sources, places, workspace.data() + 1, threads})),
      "no error");
  return outputs;
}

inline std::vector<HostTensor> runAll(const char *op,
                                      const std::vector<HostTensor> &inputs,
                                      const Attributes &attributes = {},
                                      const Target &target = Target::host(),
                                      int threads = 1) {
  return runAll(*builtins().find(op), inputs, attributes, target, threads);
}

} // namespace opforge::test

#endif // OPFORGE_TESTS_UNIT_KERNELS_OUTPUTS_H
