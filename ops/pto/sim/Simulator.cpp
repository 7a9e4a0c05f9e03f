// Interprets a kernel's control flow and scalars, and hands its instructions to
// a core.

#include "opforge/ops/pto/sim/Simulator.h"

#include "opforge/ops/ir/Types.h"
#include "opforge/ops/pto/ir/ChipRules.h"
#include "opforge/ops/pto/lowering/Lowering.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace opforge::pto {
namespace {

int64_t checked(Dim result) {
  if (!result.isConstant())
    throw Fault{
        "overflows or divides by zero, expected a result that fits 64 bits"};
  return result.value();
}

/// As C++ divides.
int64_t divide(int64_t a, int64_t b) {
  checked(floorDiv(a, b));
  return a / b;
}

/// Each op becomes a closure over its registers, once, for all cores.
class Interpreter {
public:
  Interpreter(func::FuncOp kernel, const Target &target, GlobalMemory &global)
      : kernel(kernel), target(target), global(global),
        body(compile(kernel.front())) {
    // Far more than a kernel needs that moves its elements one at a time.
    constexpr int64_t kStepsPerElement = 4096;
    for (const GlobalMemory::Argument &argument : global.arguments)
      stepsLeft +=
          std::min(argument.elements, int64_t{1} << 32) * kStepsPerElement;
  }

  FailureOr<Traffic> runCore(int64_t number) {
    coreNumber = number;
    core.emplace(target, global, number);
    try {
      run(body);
      current = core->getHazards().findSetFlag();
      if (current)
        throw Fault{"leaves its flag set at the end of the kernel, expected a "
                    "'pto.wait_flag' for it"};
    } catch (const Fault &fault) {
      InFlightDiagnostic diagnostic = current->emitOpError(fault.message);
      if (fault.other)
        diagnostic.attachNote(fault.other->getLoc()) << fault.note;
      diagnostic.attachNote(kernel.getLoc())
          << "on core " << number << " of @" << kernel.getName();
      return failure();
    }
    return core->getTraffic();
  }

private:
  using Action = std::function<void()>;
  using Code = std::vector<std::pair<Operation *, Action>>;

  void run(const Code &code) {
    if (--stepsLeft < 0)
      throw Fault{"runs for far longer than the arguments' sizes explain, "
                  "expected a loop that ends"};
    for (const auto &[op, action] : code) {
      current = op;
      action();
    }
  }

  Register &registerOf(Value value) {
    Register *&entry = registerByValue[value];
    return entry ? *entry : *(entry = &registers.emplace_back());
  }

  const int64_t *scalarOf(Value value) { return &registerOf(value).scalar; }

  Code compile(Block &block) {
    Code code;
    for (Operation &op : block.without_terminator())
      if (Action action = compile(&op))
        code.emplace_back(&op, std::move(action));
    return code;
  }

  template <typename Function>
  Action binary(Operation *op, Function function) {
    return [out = &registerOf(op->getResult(0)).scalar,
            a = scalarOf(op->getOperand(0)), b = scalarOf(op->getOperand(1)),
            function] { *out = function(*a, *b); };
  }

  Action compileScalar(Operation *op) {
    return llvm::TypeSwitch<Operation *, Action>(op)
        .Case([&](arith::AddIOp) {
          return binary(op, [](Dim a, Dim b) { return checked(a + b); });
        })
        .Case([&](arith::SubIOp) {
          return binary(op, [](Dim a, Dim b) { return checked(a - b); });
        })
        .Case([&](arith::MulIOp) {
          return binary(op, [](Dim a, Dim b) { return checked(a * b); });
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
          return [out = &registerOf(select).scalar,
                  condition = scalarOf(select.getCondition()),
                  a = scalarOf(select.getTrueValue()),
                  b = scalarOf(select.getFalseValue())] {
            *out = *condition ? *a : *b;
          };
        })
        .Case([&](arith::IndexCastOp cast) {
          return assignment(cast.getOut(), cast.getIn());
        })
        .Case([&](memref::StoreOp store) {
          return assignment(store.getMemRef(), store.getValue());
        })
        .Case([&](memref::LoadOp load) {
          return isa<BlockArgument>(load.getMemRef())
                     ? compileLoad(load)
                     : assignment(load, load.getMemRef());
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
          return [out = &registerOf(variable).scalar] { *out = 0; };
        })
        .Case<BlockIdxOp, BlockNumOp>([&](auto query) -> Action {
          return [this, out = &registerOf(query).scalar,
                  isCount = isa<BlockNumOp>(op)] {
            *out = isCount ? coresOf(kernel) : coreNumber;
          };
        });
  }

  Action assignment(Value to, Value from) {
    return [out = &registerOf(to).scalar, in = scalarOf(from)] { *out = *in; };
  }

  Action compileLoad(memref::LoadOp load) {
    const auto &argument =
        global.arguments[cast<BlockArgument>(load.getMemRef()).getArgNumber()];
    return [&argument, out = &registerOf(load).scalar,
            dtype = *npu::toDType(load.getType()),
            shape = load.getMemRefType().getShape(),
            indices = llvm::map_to_vector(load.getIndices(), [&](Value index) {
              return scalarOf(index);
            })] {
      int64_t offset = 0;
      for (auto [size, index] : llvm::zip_equal(shape, indices)) {
        if (*index < 0 || *index >= size)
          throw Fault{fmt::format("has the index {}, expected 0 to {}", *index,
                                  size - 1)};
        offset = offset * size + *index;
      }
      *out =
          argument.data
              ? static_cast<int64_t>(loadElement(argument.data, offset, dtype))
              : 0;
    };
  }

  Action compileLoop(scf::ForOp loop) {
    return [this, loop = loop.getOperation(), code = compile(*loop.getBody()),
            counter = &registerOf(loop.getInductionVar()).scalar,
            begin = scalarOf(loop.getLowerBound()),
            end = scalarOf(loop.getUpperBound()),
            step = scalarOf(loop.getStep())] {
      if (*step < 1)
        throw Fault{fmt::format("has the step {}, expected at least 1", *step)};
      for (*counter = *begin; *counter < *end;
           *counter = checked(Dim(*counter) + *step)) {
        run(code);
        current = loop;
      }
    };
  }

  Action compile(Operation *op) {
    auto operands = llvm::map_to_vector(
        op->getOperands(),
        [&](Value value) -> const Register * { return &registerOf(value); });
    if (std::optional<Pipe> pipe = pipeOf(op))
      return [this, op, pipe, operands] { core->execute(op, *pipe, operands); };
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
          return [this, assign, operands, out = &registerOf(assign).tile] {
            *out = core->assign(
                assign, operands[0]->scalar,
                llvm::map_to_vector(llvm::drop_begin(operands),
                                    std::mem_fn(&Register::scalar)));
          };
        })
        .Case([&](ViewOp view) -> Action {
          return [operands, out = &registerOf(view).view,
                  argument =
                      cast<BlockArgument>(view.getMemory()).getArgNumber()] {
            *out = {argument,
                    operands[1]->scalar,
                    operands[2]->scalar,
                    operands[3]->scalar,
                    operands[4]->scalar,
                    operands[5]->scalar};
          };
        })
        .Case([&](SetFlagOp flag) -> Action {
          return [this, flag, operands] {
            core->getHazards().set(flag, operands[0]->scalar);
          };
        })
        .Case([&](WaitFlagOp flag) -> Action {
          return [this, flag, operands] {
            core->getHazards().wait(flag, operands[0]->scalar);
          };
        })
        .Case([&](BarrierOp barrier) -> Action {
          return [this, pipe = barrier.getPipe()] {
            core->getHazards().barrier(pipe);
          };
        })
        .Case([&](ResetOp reset) -> Action {
          return [this, state = reset.getState()] { core->reset(state); };
        })
        .Default([&](Operation *) { return compileScalar(op); });
  }

  func::FuncOp kernel;
  const Target &target;
  GlobalMemory &global;
  std::deque<Register> registers;
  DenseMap<Value, Register *> registerByValue;
  Code body;

  std::optional<Core> core;
  int64_t coreNumber = 0;
  Operation *current = nullptr;
  int64_t stepsLeft = 1 << 22;
};

GlobalMemory describeArguments(func::FuncOp kernel,
                               ArrayRef<std::byte *> data) {
  constexpr int64_t kMostFollowed = int64_t{1} << 27;
  GlobalMemory global;
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    int64_t elements = cast<MemRefType>(type).getNumElements();
    bool isWritten = isOutput(kernel, index);
    global.arguments.push_back(
        {data.empty() ? nullptr : data[index], elements, isWritten,
         std::vector<uint32_t>(isWritten && elements <= kMostFollowed ? elements
                                                                      : 0)});
  }
  return global;
}

} // namespace

FailureOr<std::vector<Traffic>> simulate(func::FuncOp kernel,
                                         const Target &target,
                                         ArrayRef<std::byte *> arguments) {
  if (Status status = checkRunsTiles(target); !status.ok())
    return emitError(UnknownLoc::get(kernel.getContext()),
                     status.error().message);
  if (failed(checkChipRules(kernel, target)))
    return failure();
  GlobalMemory global = describeArguments(kernel, arguments);
  Interpreter interpreter(kernel, target, global);
  std::vector<Traffic> traffic;
  for (int64_t core = 0; core < coresOf(kernel); ++core) {
    FailureOr<Traffic> own = interpreter.runCore(core);
    if (failed(own))
      return failure();
    traffic.push_back(*own);
  }
  for (auto [index, argument] : llvm::enumerate(global.arguments))
    if (auto unwritten = llvm::find(argument.lastStores, 0U);
        unwritten != argument.lastStores.end())
      return kernel.emitOpError("never stores element ")
             << unwritten - argument.lastStores.begin() << " of argument "
             << index << ", expected every element of an output";
  return traffic;
}

LogicalResult verifyKernel(func::FuncOp kernel, const Target &target) {
  return simulate(kernel, target, {});
}

} // namespace opforge::pto
