#include "opforge/ops/analysis/IndexSymbols.h"

#include "opforge/infershape/values/Values.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>

using namespace mlir;

namespace opforge::npu {

using opforge::detail::Access;
using opforge::detail::Atom;

namespace {

using Source = IndexSymbols::Source;

/// Builds index arithmetic, each atom once.
class Emitter {
public:
  Emitter(OpBuilder &builder, Location loc, ArrayRef<Source> sources,
          bool trustsFacts)
      : builder(builder), loc(loc), sources(sources), trustsFacts(trustsFacts) {
  }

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
    Dim operand = Access::operand(condition);
    switch (Access::kind(condition)) {
    case Access::Kind::Zero:
      return compareWithZero(arith::CmpIPredicate::eq, operand);
    case Access::Kind::NotZero:
      return compareWithZero(arith::CmpIPredicate::ne, operand);
    case Access::Kind::NotNegative:
      return compareWithZero(arith::CmpIPredicate::sge, operand);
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

  bool isTrusted(const Condition &condition) const {
    return trustsFacts && condition.isProven();
  }

  Value constant(int64_t number) {
    Value &value = constants[number];
    if (!value)
      value = arith::ConstantIndexOp::create(builder, loc, number);
    return value;
  }

  Value compareWithZero(arith::CmpIPredicate predicate, Dim dim) {
    std::span<const opforge::detail::Term> terms =
        opforge::detail::termsOf(dim);
    if (terms.size() != 1 || std::abs(terms.front().coefficient) != 1) {
      Value sum = emit(dim);
      return make<arith::CmpIOp>(predicate, sum, constant(0));
    }
    // `x >= 1`, since `x - 1 >= 0` would wrap around for the least x.
    Value x = emit(terms.front().atom);
    Value offset = constant(Access::constant(dim));
    return terms.front().coefficient < 0
               ? make<arith::CmpIOp>(predicate, offset, x)
               : make<arith::CmpIOp>(predicate, x,
                                     make<arith::SubIOp>(constant(0), offset));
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
      if (!atom->operands[1].isConstant() && !isTrusted(atom->operands[1] != 0))
        b = make<arith::SelectOp>(
            make<arith::CmpIOp>(arith::CmpIPredicate::eq, b, constant(0)),
            constant(1), b);
      if (isTrusted(atom->operands[0] >= 0 && atom->operands[1] >= 0))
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
  bool trustsFacts;
  DenseMap<const Atom *, Value> atoms;
  std::map<int64_t, Value> constants;
};

} // namespace

Dim IndexSymbols::add(Source source, Interval range, std::string name) {
  sources.push_back(source);
  return symbols.add(std::move(name), SymbolKind::Opaque, range);
}

Status IndexSymbols::nameSizes(TensorDesc &tensor, Value value,
                               std::string_view name) {
  Shape storage = tensor.storageShape();
  if (!storage.hasRank() || !isa<RankedTensorType>(value.getType()))
    return {};
  for (size_t axis = 0; axis < storage.rank(); ++axis)
    if (storage[axis].isUnknown())
      storage[axis] =
          add({Source::Kind::Size, value, static_cast<int64_t>(axis)}, kAnySize,
              fmt::format("{}.shape[{}]", name, axis));
  if (!tensor.blocking) {
    tensor.shape = std::move(storage);
    return {};
  }
  OPFORGE_ASSIGN(tensor,
                 TensorDesc::inLayout(tensor.dtype, tensor.shape,
                                      tensor.blocking->layout, storage));
  return {};
}

void IndexSymbols::nameElements(TensorDesc &tensor, Value value,
                                std::string_view name) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (tensor.values || !type || !type.hasStaticShape() ||
      !type.getElementType().isSignlessInteger() ||
      type.getNumElements() > kMaxTrackedValues)
    return;
  bool isUnsigned = kindOf(tensor.dtype) != DTypeKind::Signed;
  tensor.values.emplace();
  for (int64_t index = 0; index < type.getNumElements(); ++index)
    tensor.values->push_back(
        add({Source::Kind::Element, value, index, isUnsigned},
            isUnsigned ? kAnySize : rangeOf(tensor.dtype),
            fmt::format("{}[{}]", name, index)));
}

Dim IndexSymbols::bind(Value index, Interval range, std::string_view name) {
  return add({Source::Kind::Index, index}, range, std::string(name));
}

template <typename Expression>
Value IndexSymbols::emit(OpBuilder &builder, const Expression &expression,
                         bool trustsFacts) const {
  Emitter emitter(builder, loc, sources, trustsFacts);
  Value result = emitter.emit(expression);
  // A rewriter has seen the constants, and must not lose them unawares.
  if (!builder.getListener())
    emitter.eraseUnusedConstants(result);
  return result;
}

OpFoldResult IndexSymbols::emit(OpBuilder &builder, Dim dim) const {
  if (dim.isConstant())
    return builder.getIndexAttr(dim.value());
  return dim.isSymbolic() ? emit(builder, dim, /*trustsFacts=*/true)
                          : OpFoldResult();
}

Value IndexSymbols::emit(OpBuilder &builder, const Condition &condition) const {
  return Access::kind(condition) == Access::Kind::Unknown
             ? nullptr
             : emit(builder, condition, /*trustsFacts=*/true);
}

Value IndexSymbols::emitTest(OpBuilder &builder, const Fact &fact) const {
  return emit(builder, fact.condition, /*trustsFacts=*/false);
}

} // namespace opforge::npu
