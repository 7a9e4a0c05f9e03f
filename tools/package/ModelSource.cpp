#include "opforge/tools/package/ModelSource.h"

#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace opforge::tools {
namespace {

class StepPrinter {
public:
  explicit StepPrinter(func::FuncOp lowered)
      : symbols(lowered->getParentOp()) {}

  void print(Block &block, size_t depth) {
    for (Operation &op : block) {
      if (auto call = dyn_cast<func::CallOp>(op)) {
        printCall(call, depth);
      } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
        addLine(depth, "if (" + spellTest(branch.getCondition()) + ") {");
        print(*branch.thenBlock(), depth + 1);
        addLine(depth, "} else {");
        print(*branch.elseBlock(), depth + 1);
        addLine(depth, "}");
      } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
        addLine(depth, "for (;;) {");
        print(*loop.getBeforeBody(), depth + 1);
        addLine(depth + 1, "if (!" +
                               spellTest(loop.getConditionOp().getCondition()) +
                               ")");
        addLine(depth + 2, "break;");
        print(*loop.getAfterBody(), depth + 1);
        addLine(depth, "}");
      }
    }
  }

  std::string text;

private:
  void addLine(size_t depth, const std::string &line) {
    text += std::string(2 * depth, ' ') + line + "\n";
  }

  static std::string spellCall(StringRef callee, func::CallOp call) {
    return fmt::format("{}(frame, {})", callee.str(),
                       getConstantIntValue(call.getOperand(1)).value());
  }

  /// A condition is a test of a slot, cut to one bit.
  static std::string spellTest(Value condition) {
    auto test =
        condition.getDefiningOp()->getOperand(0).getDefiningOp<func::CallOp>();
    return spellCall(test.getCallee(), test);
  }

  void printCall(func::CallOp call, size_t depth) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    bool isPartOfFunction = call.getNumOperands() == 1;
    if (isPartOfFunction)
      return print(callee.front(), depth);
    // A kernel's own symbol only forwards to the runtime.
    StringRef name = callee.isExternal() ? call.getCallee() : "opforge_launch";
    if (call.getNumResults() == 0)
      addLine(depth, spellCall(name, call) + ";");
  }

  SymbolTable symbols;
};

} // namespace

std::string spellSteps(func::FuncOp lowered) {
  StepPrinter printer(lowered);
  printer.print(lowered.front(), 1);
  return std::move(printer.text);
}

std::string spellModel(const std::string &steps, const std::string &function,
                       const npu::LibraryData &data, size_t outlinedCount) {
  return fmt::format(
      R"(// Written by `opforge compile`. Each step names an entry of a table in graph.json.

#include "model.h"

#include <opforge/kernels/DeviceApi.h>

struct OpforgeFrame;
void opforge_launch(struct OpforgeFrame *frame, int64_t index);
void opforge_check(struct OpforgeFrame *frame, int64_t index);
void opforge_move(struct OpforgeFrame *frame, int64_t index);
void opforge_call(struct OpforgeFrame *frame, int64_t index);
int64_t opforge_test(struct OpforgeFrame *frame, int64_t slot);

static void run_steps(struct OpforgeFrame *frame) {{
{steps}}}

// Linkers put .lrodata last, so its size takes no code out of reach.
__asm__(".pushsection .lrodata, \"a\"\n"
        "package_graph: .incbin \"" PACKAGE_DIR "/graph.json\"\n"
        ".balign 64\n"
        "package_weights: .incbin \"" PACKAGE_DIR "/weights.bin\"\n"
        ".popsection");
extern __attribute__((visibility("hidden"))) const char package_graph[], package_weights[], opforge_outlined[];
const OpforgeDevice *package_device(void);

struct OpforgeLibrary {{
  uint64_t magic;
  const char *description;
  uint64_t description_bytes;
  const char *constants;
  uint64_t constants_bytes;
  void (*entry)(struct OpforgeFrame *);
  const void *outlined;
  uint64_t outlined_count;
  const OpforgeDevice *(*device)(void);
}};

static const OpforgeLibrary library = {{
    {magic:#x}, package_graph, {description}, package_weights, {constants}, run_steps, {outlined}, {count}, package_device}};

__attribute__((visibility("default"))) const OpforgeLibrary *{function}(void) {{ return &library; }}
)",
      fmt::arg("steps", steps), fmt::arg("magic", OpforgeLibrary::kMagic),
      fmt::arg("description", data.getDescription().size()),
      fmt::arg("constants", data.getConstantsBytes()),
      fmt::arg("outlined", outlinedCount > 0 ? "opforge_outlined" : "0"),
      fmt::arg("count", outlinedCount), fmt::arg("function", function));
}

} // namespace opforge::tools
