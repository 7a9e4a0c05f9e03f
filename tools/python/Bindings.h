// What the parts of `opforge._core` share. That module is private: the Python
// files beside it turn arrays and options into what it takes.

#ifndef OPFORGE_TOOLS_PYTHON_BINDINGS_H
#define OPFORGE_TOOLS_PYTHON_BINDINGS_H

#include "opforge/kernels/TensorView.h"
#include "opforge/registry/Registry.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace opforge::python {

namespace nb = nanobind;

/// It becomes `opforge.Error`.
class Failure : public std::runtime_error {
public:
  explicit Failure(const Error &error);
};

inline void check(const Status &status) {
  if (!status.ok())
    throw Failure(status.error());
}

template <typename T>
T unwrap(Result<T> result) {
  if (!result.ok())
    throw Failure(result.error());
  return *std::move(result);
}

/// Lets other Python threads run while it lives.
class GilRelease {
public:
  GilRelease() = default;
  GilRelease(const GilRelease &) = delete;
  GilRelease &operator=(const GilRelease &) = delete;
  ~GilRelease();

private:
  PyThreadState *thread = PyEval_SaveThread();
};

auto withoutGil(const auto &work) {
  GilRelease release;
  return work();
}

/// A tensor as MLIR's name for its element type, its shape, and its bytes.
using GivenTensor = std::tuple<
    std::string, Ints,
    nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>>;
using MadeTensor =
    std::tuple<std::string, Ints, nb::ndarray<nb::numpy, uint8_t, nb::ndim<1>>>;

DType toDType(const std::string &name);
TensorView viewOf(const GivenTensor &tensor);
/// The array shares the tensor's memory, and keeps it alive.
MadeTensor toPython(const OwnedTensor &tensor);

/// An operator's name, the name and the kind of each of its inputs, and the
/// function that is its shape rule. That must outlive the registry.
using RuleSpec =
    std::tuple<std::string, std::vector<std::pair<std::string, std::string>>,
               nb::handle>;
Status defineRule(Registry &registry, const RuleSpec &spec);

void bindArrays(nb::module_ &module);
void bindDims(nb::module_ &module);
void bindSession(nb::module_ &module);

} // namespace opforge::python

#endif // OPFORGE_TOOLS_PYTHON_BINDINGS_H
