// Shape rules that are Python functions, and the dims that they compute with.

#include "opforge/infershape/Infer.h"
#include "opforge/ops/import/onnx/Model.h"
#include "opforge/tools/python/Bindings.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SaveAndRestore.h>

namespace opforge::python {
namespace {

/// The call of a rule that this thread is in.
struct RuleCall {
  const InferContext &context;
};
thread_local std::shared_ptr<RuleCall> currentCall;

/// An expression dies with the analysis that made it, and Python may keep one
/// for ever. So each knows its call, and is refused in any other.
template <typename Value>
class Lent {
public:
  Lent(Value value) : value(value), call(currentCall) {}

  bool isUsable() const {
    return !value.isSymbolic() || (currentCall && call.lock() == currentCall);
  }
  Value get() const {
    if (!isUsable())
      throw Failure(makeError("got a dim from a call of a shape rule that has "
                              "ended, expected it only within that call"));
    return value;
  }
  std::string describe() const {
    return isUsable() ? toString(value) : "<from an earlier call>";
  }

private:
  Value value;
  std::weak_ptr<RuleCall> call;
};

class LentDim : public Lent<Dim> {
public:
  using Lent::Lent;
  LentDim(int64_t size) : Lent(Dim(size)) {}
};
class LentCondition : public Lent<Condition> {
public:
  using Lent::Lent;
  LentCondition(bool holds) : Lent(Condition(holds)) {}
};

using LentDims = std::optional<std::vector<LentDim>>;

LentDims lend(const std::optional<std::vector<Dim>> &dims) {
  return dims ? LentDims(std::in_place, dims->begin(), dims->end())
              : std::nullopt;
}

nb::object attributeToPython(const AttrValue &value) {
  auto asIs = [](const auto &plain) { return nb::cast(plain); };
  return std::visit(
      llvm::makeVisitor(
          asIs,
          [](DType dtype) { return nb::cast(std::string(toString(dtype))); },
          [](const std::string &text) {
            return nb::cast(llvm::json::fixUTF8(text));
          },
          [&](const Scalar &number) { return std::visit(asIs, number); }),
      value);
}

void callRule(nb::handle rule, InferContext &context) {
  std::vector<std::tuple<std::string, LentDims, LentDims>> inputs;
  for (auto [index, input] : llvm::enumerate(context.getInputs()))
    inputs.emplace_back(
        toString(input.dtype),
        input.shape.hasRank() ? lend(input.shape.dims()) : std::nullopt,
        context.getDef().inputAt(index).needsValue ? lend(context.values(index))
                                                   : std::nullopt);
  nb::dict attributes;
  for (const auto &[name, value] : context.getAttributes().entries())
    attributes[nb::cast(llvm::json::fixUTF8(name))] = attributeToPython(value);

  for (const auto &[dtype, dims] :
       nb::cast<std::vector<std::pair<std::string, LentDims>>>(
           rule(inputs, attributes))) {
    Shape shape = dims ? Shape() : Shape::unranked();
    for (const LentDim &dim : dims.value_or(std::vector<LentDim>()))
      shape.append(dim.get());
    context.addOutput(toDType(dtype), std::move(shape));
  }
}

Status runRule(nb::handle rule, InferContext &context) {
  nb::gil_scoped_acquire acquire;
  llvm::SaveAndRestore call(currentCall, std::make_shared<RuleCall>(context));
  const std::string &name = context.getDef().getName();
  try {
    callRule(rule, context);
    return {};
  } catch (const nb::python_error &error) {
    return makeError("{}: {}", name, nb::str(error.value()).c_str());
  } catch (const Failure &failure) {
    return makeError("{}: {}", name, failure.what());
  }
}

void requireInRule(const LentCondition &condition, const std::string &message) {
  if (!currentCall)
    throw Failure(makeError(
        "require was called outside a shape rule, expected it in one"));
  check(currentCall->context.require(condition.get(), "{}", message));
}

bool decide(const LentCondition &lent) {
  Condition condition = lent.get();
  if (!condition.isProven() && !condition.isRefuted())
    throw Failure(
        makeError("a condition on sizes that are open is used as a bool, "
                  "expected opforge.require, select, minimum or maximum"));
  return condition.isProven();
}

int64_t toInteger(const LentDim &lent) {
  Dim dim = lent.get();
  if (!dim.isConstant())
    throw Failure(makeError("the dim {} is used as an int, expected a "
                            "constant: its `value` is None if it is not one",
                            dim));
  return dim.value();
}

/// `function` of two dims, for Python.
template <typename Lender, typename Function>
auto onDims(Function function) {
  return [function](const LentDim &a, const LentDim &b) {
    return Lender(function(a.get(), b.get()));
  };
}

template <Dim (*kDivide)(Dim, Dim)>
Dim dividing(Dim a, Dim b) {
  if ((b == 0).isProven())
    throw Failure(makeError("a dim is divided by 0, expected another divisor"));
  return kDivide(a, b);
}

void bindArithmetic(nb::class_<LentDim> &dim) {
  using Operation = Dim (*)(Dim, Dim);
  const auto operations = std::to_array<std::pair<std::string_view, Operation>>(
      {{"add", operator+}, {"sub", operator-}, {"mul", operator*}, {"floordiv", dividing<floorDiv>}, {"mod", dividing<mod>}});
  for (auto [name, operation] : operations) {
    dim.def(fmt::format("__{}__", name).c_str(), onDims<LentDim>(operation),
            nb::is_operator());
    dim.def(
        fmt::format("__r{}__", name).c_str(),
        onDims<LentDim>([operation](Dim a, Dim b) { return operation(b, a); }),
        nb::is_operator());
  }
  using Relation = Condition (*)(Dim, Dim);
  const auto relations = std::to_array<std::pair<const char *, Relation>>(
      {{"__eq__", operator==}, {"__ne__", operator!=}, {"__lt__", operator<}, {"__le__", operator<=}, {"__gt__", operator>}, {"__ge__", operator>=}});
  for (auto [name, relation] : relations)
    dim.def(name, onDims<LentCondition>(relation), nb::is_operator());
  dim.def("__neg__", [](const LentDim &a) { return LentDim(-a.get()); });
}

} // namespace

Status defineRule(Registry &registry, const RuleSpec &spec) {
  const auto &[name, inputs, rule] = spec;
  if (registry.find(name))
    return makeError("got a rule for '{0}', expected an operator that has "
                     "none: give its domain, as in 'com.example.{0}'",
                     name);
  OpDef &def =
      registry.define(name)
          .variadicOutput("y")
          .optionalAttr(npu::importer::kOmittedInputsAttr.str(), AttrKind::Ints)
          .optionalAttr(npu::importer::kUnreadAttrsAttr.str(), AttrKind::String)
          .otherAttrs();
  for (const auto &[input, kind] : inputs) {
    if (kind == "values")
      def.valueInput(input);
    else if (kind == "optional")
      def.optionalInput(input, DTypeSet::all());
    else if (kind == "variadic")
      def.variadicInput(input, DTypeSet::all());
    else
      def.input(input, DTypeSet::all());
  }
  def.inferShape(std::bind_front(runRule, rule));
  return {};
}

void bindDims(nb::module_ &module) {
  nb::class_<LentDim> dim(
      module, "Dim",
      "A size: a constant, an expression over the inputs' dims, or unknown.");
  nb::class_<LentCondition>(module, "Condition",
                            "The outcome of comparing dims, which may be open.")
      .def(nb::init_implicit<bool>())
      .def(
          "__and__",
          [](const LentCondition &a, const LentCondition &b) {
            return LentCondition(a.get() && b.get());
          },
          nb::is_operator())
      .def(
          "__or__",
          [](const LentCondition &a, const LentCondition &b) {
            return LentCondition(a.get() || b.get());
          },
          nb::is_operator())
      .def("__invert__",
           [](const LentCondition &a) { return LentCondition(!a.get()); })
      .def("__bool__", decide)
      .def("__repr__", &LentCondition::describe);
  dim.def(nb::init_implicit<int64_t>())
      .def_static(
          "unknown", [] { return LentDim(Dim::unknown()); },
          "A size that only a run reveals.")
      .def_prop_ro(
          "value",
          [](const LentDim &lent) {
            return lent.get().isConstant() ? std::optional(lent.get().value())
                                           : std::nullopt;
          },
          "The constant that it is, or None.")
      .def("__index__", toInteger)
      .def("__bool__",
           [](const LentDim &lent) { return decide(lent.get() != 0); })
      .def("__repr__", &LentDim::describe);
  bindArithmetic(dim);

  using nb::literals::operator""_a;
  module.def("minimum", onDims<LentDim>([](Dim a, Dim b) { return min(a, b); }),
             "a"_a, "b"_a, "The smaller of two dims.");
  module.def("maximum", onDims<LentDim>([](Dim a, Dim b) { return max(a, b); }),
             "a"_a, "b"_a, "The larger of two dims.");
  module.def("ceil_div", onDims<LentDim>(dividing<ceilDiv>), "a"_a, "b"_a,
             "a / b, rounded up.");
  module.def(
      "select",
      [](const LentCondition &condition, const LentDim &then,
         const LentDim &otherwise) {
        return LentDim(select(condition.get(), then.get(), otherwise.get()));
      },
      "condition"_a, "then"_a, "otherwise"_a,
      "`then` where the condition holds, and `otherwise` elsewhere.");
  module.def(
      "require", requireInRule, "condition"_a, "message"_a,
      "Refuses the node with this message if the condition is false. One that "
      "is open is listed among those that the inputs must meet.");
}

} // namespace opforge::python
