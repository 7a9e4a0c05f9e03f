// One operator's entry in the registry.

#ifndef OPFORGE_REGISTRY_OPDEF_H
#define OPFORGE_REGISTRY_OPDEF_H

#include "opforge/registry/Attributes.h"
#include "opforge/registry/Element.h"
#include "opforge/registry/TensorDesc.h"

#include <functional>
#include <memory>

namespace opforge {

// Defined by the layers above, each of which adds its own rule to an entry.
class InferContext;
class FormatContext;
class TilingContext;
class Composer;
class Kernel;
class Registry;
struct MapReduce;
struct Plan;

using ShapeRule = std::function<Status(InferContext &)>;
using FormatRule = std::function<Status(FormatContext &)>;
using TilingRule = std::function<Result<Plan>(const TilingContext &)>;
using Decomposition = std::function<Status(Composer &)>;
using MapReduceRule = std::function<Result<MapReduce>(const OpContext &)>;
using KernelFactory = std::function<std::unique_ptr<Kernel>(const Plan &)>;

/// What an operand of a convolution or a matrix product is. A target names the
/// format that it wants for each.
enum class Role : uint8_t { Image, Filter, Volume, VolumeFilter, Matrix };

struct InputDef {
  std::string name;
  DTypeSet dtypes;
  bool isOptional = false;
  /// Whether the rules read this input's elements, and not only its shape.
  bool needsValue = false;
  /// Whether it stands for one or more inputs.
  bool isVariadic = false;
  /// The blocked formats that it may be in. Any other is refused before a rule
  /// runs.
  std::vector<Format> blockedFormats;
  std::optional<Role> role;
  /// Whether the op reads none of its elements, so that its format is all one.
  bool isShapeOnly = false;

  bool takesBlocked() const { return !blockedFormats.empty(); }
};

struct AttrDef {
  std::string name;
  AttrKind kind;
  bool isRequired = false;
  std::optional<AttrValue> defaultValue;
  /// The strings allowed. Empty allows any.
  std::vector<std::string> choices;
};

class OpDef {
public:
  explicit OpDef(std::string name) : opName(std::move(name)) {}

  // Declaration. Inputs and outputs are declared in order, optional and
  // variadic ones last.
  OpDef &summary(std::string text);
  /// What the reference says beyond the summary.
  OpDef &description(std::string text);
  OpDef &input(std::string name, DTypeSet dtypes);
  OpDef &optionalInput(std::string name, DTypeSet dtypes);
  OpDef &variadicInput(std::string name, DTypeSet dtypes);
  /// An input whose value decides the result's shape.
  OpDef &valueInput(std::string name, DTypeSet dtypes = DTypeSet::indices());
  /// Lets the input declared last be in these blocked formats, as well as
  /// plain.
  OpDef &inFormats(const std::vector<Format> &formats);
  OpDef &inAnyFormat() { return inFormats(allFormats()); }
  /// Makes the op a heavy one: `--npu-assign-formats` gives the input declared
  /// last the target's format for `role`, if that is among its formats.
  OpDef &inRole(Role role);
  /// An input in any format, whose elements are never read.
  OpDef &shapeInput(std::string name);
  OpDef &output(std::string name);
  /// As many outputs as the shape rule gives.
  OpDef &variadicOutput(std::string name);
  OpDef &requiredAttr(std::string name, AttrKind kind);
  OpDef &optionalAttr(std::string name, AttrKind kind,
                      std::optional<AttrValue> defaultValue = std::nullopt);
  /// Limits the attribute declared last to these strings.
  OpDef &oneOf(std::vector<std::string> choices);
  /// Lets through attributes that are not declared. The rules then check them.
  OpDef &otherAttrs();

  // What the op computes. Each of these three gives it the rules below, unless
  // it has its own, and runs on every back end.

  /// A formula over its inputs, which broadcast as in NumPy and may be in any
  /// format. It follows their declarations.
  OpDef &elementwise(Formula formula);
  /// Builds the op from others. See infershape/Composer.h.
  OpDef &decompose(Decomposition rule);
  /// For built-in ops that work along rows. It gives no shape rule.
  OpDef &mapReduce(MapReduceRule rule);

  // Rules.
  OpDef &inferShape(ShapeRule rule);
  /// Says how the op runs on blocked inputs. Its shape rule then sees only
  /// plain ones.
  OpDef &formats(FormatRule rule);
  OpDef &tiling(TilingRule rule);
  /// Needed only for a type of plan that is the op's own.
  OpDef &kernel(KernelFactory factory);

  const std::string &getName() const { return opName; }
  const std::string &getSummary() const { return summaryText; }
  const std::string &getDescription() const { return descriptionText; }
  const std::vector<InputDef> &getInputs() const { return inputs; }
  const std::vector<std::string> &getOutputs() const { return outputs; }
  bool hasVariadicOutput() const { return lastOutputIsVariadic; }
  /// The declaration that covers an op's input or output `index`.
  const InputDef &inputAt(size_t index) const;
  const std::string &outputAt(size_t index) const;
  const std::vector<AttrDef> &getAttrs() const { return attrs; }
  /// Null if the op has no such attribute.
  const AttrDef *findAttr(std::string_view name) const;
  const Formula &getFormula() const { return elementFormula; }
  const Decomposition &getDecomposition() const { return decomposition; }
  const MapReduceRule &getMapReduceRule() const { return mapReduceRule; }
  /// The op's own rule, or else the one that follows from what it computes.
  /// Each is defined in the layer that runs it.
  const ShapeRule &getShapeRule() const;
  const FormatRule &getFormatRule() const;
  const TilingRule &getTilingRule() const;
  bool hasOwnShapeRule() const { return shapeRule != nullptr; }
  /// The registry that holds it, if one does.
  const Registry *getRegistry() const { return owner; }
  /// Whether any input has a role.
  bool isHeavy() const;
  const KernelFactory &getKernelFactory() const { return kernelFactory; }

  /// Checks a use of the op against the declaration, so that rules need not.
  Status checkInputCount(size_t count) const;
  Status checkInputs(std::span<const TensorDesc> given) const;
  Status checkAttributes(const Attributes &given) const;

private:
  friend class Registry;

  const Registry *owner = nullptr;
  std::string opName;
  std::string summaryText;
  std::string descriptionText;
  std::vector<InputDef> inputs;
  std::vector<std::string> outputs;
  bool lastOutputIsVariadic = false;
  bool takesOtherAttrs = false;
  std::vector<AttrDef> attrs;
  Formula elementFormula;
  Decomposition decomposition;
  MapReduceRule mapReduceRule;
  ShapeRule shapeRule;
  FormatRule formatRule;
  TilingRule tilingRule;
  KernelFactory kernelFactory;
};

} // namespace opforge

#endif // OPFORGE_REGISTRY_OPDEF_H
