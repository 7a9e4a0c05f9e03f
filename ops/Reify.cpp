#include "opforge/ops/Reify.h"

#include "opforge/registry/Symbols.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace opforge::npu {

using opforge::detail::Access;
using opforge::detail::Atom;

namespace {

/// Where a symbol's value is in the IR.
struct Source {
  enum class Kind : uint8_t { Index, Size, Element };

  Kind kind;
  Value value;
  /// The axis, or the element's flat index.
  int64_t position = 0;
  bool isUnsigned = false;
};

/// Builds index arithmetic, each atom once.
class Emitter {
public:
  Emitter(OpBuilder &builder, Location loc, ArrayRef<Source> sources)
      : builder(builder), loc(loc), sources(sources) {}

  Value emit(Dim dim) {
    Value sum;
    for (auto [coefficient, atom] : opforge::detail::termsOf(dim)) {
      bool subtracts = sum && coefficient < 0;
      Value term = make<arith::MulIOp>(
          emit(atom), constant(subtracts ? -coefficient : coefficient));
      if (subtracts)
        sum = make<arith::SubIOp>(sum, term);
      else
        sum = sum ? make<arith::AddIOp>(sum, term) : term;
    }
    Value offset = constant(Access::constant(dim));
    return sum ? make<arith::AddIOp>(sum, offset) : offset;
  }

  Value emit(const Condition &condition) {
    auto compare = [&](arith::CmpIPredicate predicate) {
      Value operand = emit(Access::operand(condition));
      return make<arith::CmpIOp>(predicate, operand, constant(0));
    };
    switch (Access::kind(condition)) {
    case Access::Kind::Zero:
      return compare(arith::CmpIPredicate::eq);
    case Access::Kind::NotZero:
      return compare(arith::CmpIPredicate::ne);
    case Access::Kind::NotNegative:
      return compare(arith::CmpIPredicate::sge);
    case Access::Kind::Both:
      return emitJunction<arith::AndIOp>(*Access::junction(condition));
    case Access::Kind::Either:
      return emitJunction<arith::OrIOp>(*Access::junction(condition));
    default:
      return arith::ConstantIntOp::create(builder, loc, condition.isProven(),
                                          1);
    }
  }

  /// Folding leaves constants such as the 1 of `x * 1` unused.
  void eraseUnusedConstants(Value result) {
    for (auto [value, op] : constants)
      if (op.use_empty() && op != result)
        op.getDefiningOp()->erase();
  }

private:
  template <typename Op, typename... Args>
  Value make(Args... args) {
    return builder.createOrFold<Op>(loc, args...);
  }

  Value constant(int64_t number) {
    Value &value = constants[number];
    if (!value)
      value = arith::ConstantIndexOp::create(builder, loc, number);
    return value;
  }

  template <typename Op>
  Value emitJunction(const opforge::detail::Junction &junction) {
    Value first = emit(junction.first);
    return make<Op>(first, emit(junction.second));
  }

  Value read(const Source &source) {
    if (source.kind == Source::Kind::Index)
      return source.value;
    if (source.kind == Source::Kind::Size)
      return make<tensor::DimOp>(source.value, constant(source.position));
    auto type = cast<RankedTensorType>(source.value.getType());
    SmallVector<Value> position(type.getRank());
    int64_t rest = source.position;
    for (int64_t axis = type.getRank(); axis-- > 0;
         rest /= type.getDimSize(axis))
      position[axis] = constant(rest % type.getDimSize(axis));
    Value element = make<tensor::ExtractOp>(source.value, ValueRange(position));
    return source.isUnsigned
               ? make<arith::IndexCastUIOp>(builder.getIndexType(), element)
               : make<arith::IndexCastOp>(builder.getIndexType(), element);
  }

  Value combine(const Atom *atom, Value a, Value b) {
    switch (atom->kind) {
    case Atom::Kind::Product:
      return make<arith::MulIOp>(a, b);
    case Atom::Kind::FloorDiv:
      // An expression may also hold a quotient for a case that does not arise.
      if (!(atom->operands[1] != 0).isProven())
        b = make<arith::SelectOp>(
            make<arith::CmpIOp>(arith::CmpIPredicate::eq, b, constant(0)),
            constant(1), b);
      if ((atom->operands[0] >= 0 && atom->operands[1] >= 0).isProven())
        return make<arith::DivUIOp>(a, b);
      return make<arith::FloorDivSIOp>(a, b);
    case Atom::Kind::Min:
      return make<arith::MinSIOp>(a, b);
    case Atom::Kind::Max:
      return make<arith::MaxSIOp>(a, b);
    default:
      return make<arith::SelectOp>(
          make<arith::CmpIOp>(arith::CmpIPredicate::eq, a, constant(1)), b, a);
    }
  }

  Value emit(const Atom *atom) {
    if (Value known = atoms.lookup(atom))
      return known;
    Value result = atom->kind == Atom::Kind::Symbol
                       ? read(sources[atom->symbolIndex])
                       : nullptr;
    for (Dim operand : atom->operands)
      result = result ? combine(atom, result, emit(operand)) : emit(operand);
    return atoms[atom] = result;
  }

  OpBuilder &builder;
  Location loc;
  ArrayRef<Source> sources;
  DenseMap<const Atom *, Value> atoms;
  std::map<int64_t, Value> constants;
};

} // namespace

struct ReifiedOp::State {
  Location loc;
  OperatorUse use;
  Symbols symbols;
  /// By symbol.
  std::vector<Source> sources;
  std::vector<TensorDesc> results;

  Dim add(Source source, Interval range) {
    sources.push_back(source);
    return symbols.add(fmt::format("s{}", sources.size() - 1),
                       SymbolKind::Opaque, range);
  }

  Status nameSizes(TensorDesc &input, Value operand) {
    Shape storage = input.storageShape();
    if (!storage.hasRank() || !isa<RankedTensorType>(operand.getType()))
      return {};
    for (size_t axis = 0; axis < storage.rank(); ++axis)
      if (storage[axis].isUnknown())
        storage[axis] =
            add({Source::Kind::Size, operand, static_cast<int64_t>(axis)},
                kAnySize);
    if (!input.blocking) {
      input.shape = std::move(storage);
      return {};
    }
    OPFORGE_ASSIGN(input,
                   TensorDesc::inLayout(input.dtype, input.shape,
                                        input.blocking->layout, storage));
    return {};
  }

  void nameElements(TensorDesc &input, Value operand) {
    auto type = dyn_cast<RankedTensorType>(operand.getType());
    if (input.values || !type || !type.hasStaticShape() ||
        !type.getElementType().isSignlessInteger() ||
        type.getNumElements() > kMaxTrackedValues)
      return;
    bool isUnsigned = kindOf(input.dtype) != DTypeKind::Signed;
    input.values.emplace();
    for (int64_t index = 0; index < type.getNumElements(); ++index)
      input.values->push_back(
          add({Source::Kind::Element, operand, index, isUnsigned},
              isUnsigned ? kAnySize : Interval()));
  }

  template <typename Expression>
  Value emit(OpBuilder &builder, const Expression &expression) const {
    Emitter emitter(builder, loc, sources);
    Value result = emitter.emit(expression);
    // A rewriter has seen the constants, and must not lose them unawares.
    if (!builder.getListener())
      emitter.eraseUnusedConstants(result);
    return result;
  }
};

ReifiedOp::ReifiedOp(std::unique_ptr<State> state) : state(std::move(state)) {}
ReifiedOp::ReifiedOp(ReifiedOp &&) noexcept = default;
ReifiedOp::~ReifiedOp() = default;

Result<ReifiedOp> ReifiedOp::create(OperatorInterface op, ValueRange operands) {
  OPFORGE_ASSIGN(OperatorUse use, OperatorUse::fromOperands(op));
  const OpDef &def = use.getContext().getDef();
  OPFORGE_TRY(def.checkInputCount(operands.size()));
  auto state = std::make_unique<State>(op.getLoc(), std::move(use));
  for (auto [index, operand] : llvm::enumerate(operands)) {
    TensorDesc &input = state->use.getInput(index);
    OPFORGE_TRY(state->nameSizes(input, operand));
    if (def.inputAt(index).needsValue)
      state->nameElements(input, operand);
  }
  OPFORGE_ASSIGN(state->results, state->use.inferResults(LogLevel::Trace));
  return ReifiedOp(std::move(state));
}

OpContext ReifiedOp::getContext() const { return state->use.getContext(); }

const std::vector<TensorDesc> &ReifiedOp::getResults() const {
  return state->results;
}

Dim ReifiedOp::bind(Value index, Interval range) {
  return state->add({Source::Kind::Index, index}, range);
}

OpFoldResult ReifiedOp::emit(OpBuilder &builder, Dim dim) const {
  if (dim.isConstant())
    return builder.getIndexAttr(dim.value());
  return dim.isSymbolic() ? state->emit(builder, dim) : OpFoldResult();
}

Value ReifiedOp::emit(OpBuilder &builder, const Condition &condition) const {
  return Access::kind(condition) == Access::Kind::Unknown
             ? nullptr
             : state->emit(builder, condition);
}

} // namespace opforge::npu
