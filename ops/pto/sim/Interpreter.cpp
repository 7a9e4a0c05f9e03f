#include "opforge/ops/pto/sim/Interpreter.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/sim/Timing.h"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/CheckedArithmetic.h>
#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace opforge::pto {
namespace {

/// What a failed `pto.require` throws.
struct Trap {};

int64_t checked(std::optional<int64_t> result) {
  if (!result)
    throw Fault{
        "overflows or divides by zero, expected a result that fits 64 bits"};
  return *result;
}

/// As C++ divides.
int64_t divide(int64_t a, int64_t b) {
  if (b == -1)
    return checked(llvm::checkedSub<int64_t>(0, a));
  return checked(b == 0 ? std::nullopt : std::optional(a / b));
}

} // namespace

Interpreter::Interpreter(func::FuncOp kernel, const Target &target)
    : kernel(kernel), target(target), unit(unitOf(kernel)) {
  for (BlockArgument argument : kernel.getArguments())
    *scalarOf(argument) = argument.getArgNumber();
  body = compile(kernel.front());
}

void Interpreter::start(const Invocation &call, bool skipsTrips,
                        std::vector<TraceEvent> *events) {
  constexpr int64_t kMostFollowed = int64_t{1} << 27;
  // Far more than a kernel needs that moves its elements one at a time.
  constexpr int64_t kStepsPerElement = 4096;
  cores = call.cores;
  skips = skipsTrips;
  trace = events;
  trapped = false;
  stepsLeft = 1 << 22;
  global = {};
  for (auto [data, elements] :
       llvm::concat<const Invocation::Memory>(call.arguments, tables)) {
    size_t index = global.arguments.size();
    bool isWritten = index < call.arguments.size() && isOutput(kernel, index);
    bool isFollowed = isWritten && !skips && elements <= kMostFollowed;
    global.arguments.push_back(
        {data, elements, isWritten,
         std::vector<uint32_t>(isFollowed ? elements : 0)});
    stepsLeft += std::min(elements, int64_t{1} << 32) * kStepsPerElement;
  }
}

LogicalResult Interpreter::runCore(int64_t number, Depth depth) {
  coreNumber = number;
  core.emplace(target, global, number, unit, depth);
  timeline.emplace(number, trace);
  path = llvm::hash_code(0);
  try {
    run(body);
    current = core->getHazards().findSetFlag();
    if (current)
      throw Fault{"leaves its flag set at the end of the kernel, expected a "
                  "'pto.wait_flag' for it"};
  } catch (const Trap &) {
    trapped = true;
  } catch (const Fault &fault) {
    InFlightDiagnostic diagnostic = current->emitOpError(fault.message);
    if (fault.other)
      diagnostic.attachNote(fault.other->getLoc()) << fault.note;
    diagnostic.attachNote(kernel.getLoc())
        << "on core " << number << " of @" << kernel.getName();
    return failure();
  }
  return success();
}

LogicalResult Interpreter::checkAllStored() const {
  for (auto [index, argument] : llvm::enumerate(global.arguments))
    if (auto unwritten = llvm::find(argument.lastStores, 0U);
        unwritten != argument.lastStores.end())
      return func::FuncOp(kernel).emitOpError("never stores element ")
             << unwritten - argument.lastStores.begin() << " of argument "
             << index << ", expected every element of an output";
  return success();
}

void Interpreter::run(const Code &code) {
  if (--stepsLeft < 0)
    throw Fault{"runs for far longer than the arguments' sizes explain, "
                "expected a loop that ends"};
  for (const auto &[op, action] : code) {
    current = op;
    timeline->issue();
    action();
  }
}

Register &Interpreter::registerOf(Value value) {
  Register *&entry = registerByValue[value];
  return entry ? *entry : *(entry = &registers.emplace_back());
}

Interpreter::Code Interpreter::compile(Block &block) {
  Code code;
  for (Operation &op : block.without_terminator())
    if (Action action = compile(&op))
      code.emplace_back(&op, std::move(action));
  return code;
}

template <typename Function>
Interpreter::Action Interpreter::binary(Operation *op, Function function) {
  return
      [out = scalarOf(op->getResult(0)), a = scalarOf(op->getOperand(0)),
       b = scalarOf(op->getOperand(1)), function] { *out = function(*a, *b); };
}

Interpreter::Action Interpreter::assignment(Value to, Value from) {
  return [out = scalarOf(to), in = scalarOf(from)] { *out = *in; };
}

Interpreter::Action Interpreter::compileScalar(Operation *op) {
  return llvm::TypeSwitch<Operation *, Action>(op)
      .Case([&](arith::AddIOp) {
        return binary(op, [](int64_t a, int64_t b) {
          return checked(llvm::checkedAdd(a, b));
        });
      })
      .Case([&](arith::SubIOp) {
        return binary(op, [](int64_t a, int64_t b) {
          return checked(llvm::checkedSub(a, b));
        });
      })
      .Case([&](arith::MulIOp) {
        return binary(op, [](int64_t a, int64_t b) {
          return checked(llvm::checkedMul(a, b));
        });
      })
      .Case([&](arith::DivSIOp) { return binary(op, divide); })
      .Case([&](arith::RemSIOp) {
        return binary(
            op, [](int64_t a, int64_t b) { return a - divide(a, b) * b; });
      })
      .Case([&](arith::MinSIOp) { return binary(op, std::ranges::min); })
      .Case([&](arith::MaxSIOp) { return binary(op, std::ranges::max); })
      .Case([&](arith::AndIOp) { return binary(op, std::bit_and()); })
      .Case([&](arith::OrIOp) { return binary(op, std::bit_or()); })
      .Case([&](arith::XOrIOp) { return binary(op, std::bit_xor()); })
      .Case([&](arith::CmpIOp compare) {
        return binary(
            op, [predicate = compare.getPredicate()](int64_t a, int64_t b) {
              return arith::applyCmpPredicate(predicate, APInt(64, a),
                                              APInt(64, b));
            });
      })
      .Case([&](arith::SelectOp select) -> Action {
        return [out = scalarOf(select),
                condition = scalarOf(select.getCondition()),
                a = scalarOf(select.getTrueValue()),
                b = scalarOf(select.getFalseValue())] {
          *out = *condition ? *a : *b;
        };
      })
      .Case([&](arith::IndexCastOp cast) -> Action {
        Type from = cast.getIn().getType();
        return [out = scalarOf(cast), in = scalarOf(cast.getIn()),
                bits = from.isIndex() ? 64 : from.getIntOrFloatBitWidth()] {
          *out = llvm::SignExtend64(*in, bits);
        };
      })
      .Case([&](memref::CastOp cast) {
        return assignment(cast, cast.getSource());
      })
      .Case([&](memref::StoreOp store) {
        return assignment(store.getMemRef(), store.getValue());
      })
      .Case([&](memref::LoadOp load) {
        return load.getMemRef().getDefiningOp<memref::AllocaOp>()
                   ? assignment(load, load.getMemRef())
                   : compileLoad(load);
      })
      .Case([&](arith::ConstantOp constant) {
        auto real = dyn_cast<FloatAttr>(constant.getValue());
        registerOf(constant).scalar = static_cast<int64_t>(
            (real ? real.getValue().bitcastToAPInt()
                  : cast<IntegerAttr>(constant.getValue()).getValue())
                .getZExtValue());
        return Action();
      })
      .Case([&](memref::AllocaOp variable) -> Action {
        return [out = scalarOf(variable)] { *out = 0; };
      })
      .Case<BlockIdxOp, BlockNumOp>([&](auto query) -> Action {
        return [this, out = scalarOf(query), isCount = isa<BlockNumOp>(op)] {
          *out = isCount ? cores : coreNumber;
        };
      });
}

Interpreter::Action Interpreter::compileLoad(memref::LoadOp load) {
  return [this, out = scalarOf(load), memory = scalarOf(load.getMemRef()),
          dtype = *npu::toDType(load.getType()),
          shape = load.getMemRefType().getShape(),
          indices = llvm::map_to_vector(load.getIndices(), [&](Value index) {
            return scalarOf(index);
          })] {
    const GlobalMemory::Argument &argument = global.arguments[*memory];
    int64_t offset = 0;
    for (auto [stated, index] : llvm::zip_equal(shape, indices)) {
      int64_t size = ShapedType::isStatic(stated) ? stated : argument.elements;
      if (*index < 0 || *index >= size)
        throw Fault{fmt::format("has the index {}, expected 0 to {}", *index,
                                size - 1)};
      offset = offset * size + *index;
    }
    *out = argument.data
               ? static_cast<int64_t>(loadElement(argument.data, offset, dtype))
               : 0;
  };
}

Interpreter::Action Interpreter::compileLoop(scf::ForOp loop) {
  bool canSkip = loop->hasAttr(kUniformAttr);
  isUniform |= canSkip;
  return [this, canSkip, loop = loop.getOperation(),
          code = compile(*loop.getBody()),
          counter = scalarOf(loop.getInductionVar()),
          begin = scalarOf(loop.getLowerBound()),
          end = scalarOf(loop.getUpperBound()),
          step = scalarOf(loop.getStep())] {
    if (*step < 1)
      throw Fault{fmt::format("has the step {}, expected at least 1", *step)};
    auto runTrips = [&](int64_t most) {
      for (; *counter < *end && most > 0; --most) {
        run(code);
        current = loop;
        *counter = checked(llvm::checkedAdd(*counter, *step));
      }
    };
    *counter = *begin;
    // Trips go in pairs, as the two buffers of a ring do. One pair fills the
    // pipes, the next stands for those that are skipped, and one more ends.
    constexpr int64_t kPair = 2;
    int64_t pairs = checked(llvm::checkedSub(*end, *begin)) / *step / kPair;
    if (int64_t skipped = pairs - 3; skips && canSkip && skipped > 0) {
      runTrips(kPair);
      Timeline before = *timeline;
      runTrips(kPair);
      timeline->repeatSince(before, skipped);
      *counter += skipped * kPair * *step;
    }
    runTrips(std::numeric_limits<int64_t>::max());
  };
}

Interpreter::Action Interpreter::compileInstruction(Operation *op, Pipe pipe,
                                                    Operands operands) {
  return [this, op, pipe, instruction = instructionOf(op),
          operands = std::move(operands)] {
    core->execute(op, pipe, instruction, operands);
    timeInstruction(*timeline, {op, pipe, instruction, operands}, target);
    // What a table holds decides where a gather reads.
    if (pipe == Pipe::MTE2 && global.arguments[operands[1]->view.argument].data)
      path = llvm::hash_combine(path, operands[1]->view.offset);
  };
}

Interpreter::Action Interpreter::compile(Operation *op) {
  Operands operands;
  for (Value operand : op->getOperands())
    operands.push_back(&registerOf(operand));
  if (std::optional<Pipe> pipe = pipeOf(op))
    return compileInstruction(op, *pipe, std::move(operands));
  return llvm::TypeSwitch<Operation *, Action>(op)
      .Case([&](scf::ForOp loop) { return compileLoop(loop); })
      .Case([&](scf::IfOp branch) -> Action {
        return [this, operands, then = compile(*branch.thenBlock()),
                otherwise = branch.elseBlock() ? compile(*branch.elseBlock())
                                               : Code()] {
          run(operands[0]->scalar ? then : otherwise);
        };
      })
      .Case([&](AssignOp assign) -> Action {
        Tile *tile = &(registerOf(assign).tile = Tile::of(assign));
        return [this, tile, operands] {
          core->assign(*tile, operands[0]->scalar,
                       ArrayRef(operands).drop_front());
          path = llvm::hash_combine(path, tile, tile->address, tile->rows,
                                    tile->columns);
        };
      })
      .Case([&](ViewOp view) -> Action {
        return [operands, out = &registerOf(view).view] {
          *out = {static_cast<size_t>(operands[0]->scalar),
                  operands[1]->scalar,
                  operands[2]->scalar,
                  operands[3]->scalar,
                  operands[4]->scalar,
                  operands[5]->scalar};
        };
      })
      .Case([&](BlocksOp view) -> Action {
        return [operands, lanes = view.getType().getLanes(),
                out = &registerOf(view).view] {
          *out = {.argument = static_cast<size_t>(operands[0]->scalar),
                  .offset = operands[1]->scalar,
                  .rows = operands[3]->scalar,
                  .columns = operands[4]->scalar,
                  .rowStride = operands[6]->scalar,
                  .lanes = lanes,
                  .blocks = operands[2]->scalar,
                  .blockStride = operands[5]->scalar};
        };
      })
      .Case([&](TableOp table) {
        auto entries = cast<DenseArrayAttr>(table.getEntries());
        *scalarOf(table) = kernel.getNumArguments() + std::ssize(tables);
        // It is no output, and so is never written.
        tables.push_back({reinterpret_cast<std::byte *>(
                              const_cast<char *>(entries.getRawData().data())),
                          entries.getSize()});
        return Action();
      })
      .Case([&](RequireOp) -> Action {
        return [operands] {
          if (!operands[0]->scalar)
            throw Trap();
        };
      })
      .Case([](NoteOp) { return Action(); })
      .Case([&](SetFlagOp flag) -> Action {
        return
            [this, flag, operands, from = flag.getFrom(), to = flag.getTo()] {
              core->getHazards().set(flag, operands[0]->scalar);
              timeline->set(from, to, operands[0]->scalar);
            };
      })
      .Case([&](WaitFlagOp flag) -> Action {
        return
            [this, flag, operands, from = flag.getFrom(), to = flag.getTo()] {
              core->getHazards().wait(flag, operands[0]->scalar);
              timeline->wait(flag, from, to, operands[0]->scalar);
            };
      })
      .Case([&](BarrierOp barrier) -> Action {
        return [this, pipe = barrier.getPipe()] {
          core->getHazards().barrier(pipe);
          timeline->barrier(pipe);
        };
      })
      .Case([&](ResetOp reset) -> Action {
        return [this, state = reset.getState()] { core->reset(state); };
      })
      .Default([&](Operation *) { return compileScalar(op); });
}

} // namespace opforge::pto
