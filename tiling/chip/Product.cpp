#include "opforge/tiling/chip/Product.h"

#include "opforge/infershape/ops/nn/MatMul.h"
#include "opforge/tiling/cost/Cube.h"
#include "opforge/tiling/maps/LayoutMap.h"

namespace opforge::chip {
namespace {

using Matrix = CubeKernel::Matrix;

/// `tensor` as `storage`, and the map from that to it or from it to that.
struct Restoring {
  TensorDesc stored;
  std::optional<StridedMap> map;
};

enum class Direction : uint8_t { Read, Written };

Result<Restoring> storeAs(const TensorDesc &tensor, Layout wanted,
                          Direction direction) {
  Layout given{wanted.origin, wanted.origin};
  if (tensor.blocking) {
    given = tensor.blocking->layout;
    wanted.origin = given.origin;
    if (!isBlocked(wanted.storage))
      wanted.storage = given.origin;
  }
  if (given == wanted)
    return Restoring{tensor};
  OPFORGE_ASSIGN(TensorDesc stored,
                 TensorDesc::inLayout(tensor.dtype, tensor.shape, wanted));
  if (direction == Direction::Written)
    std::swap(given, wanted);
  OPFORGE_ASSIGN(StridedMap map,
                 makeLayoutMap(tensor.dtype, tensor.shape, given, wanted));
  return Restoring{std::move(stored), simplify(std::move(map))};
}

Result<TensorDesc> readAs(Product &product, size_t input,
                          const TensorDesc &tensor, const Layout &wanted) {
  OPFORGE_ASSIGN(Restoring read, storeAs(tensor, wanted, Direction::Read));
  if (read.map)
    product.before.push_back(
        {input, *std::move(read.map), read.stored.numStored()});
  return std::move(read.stored);
}

Status writeAs(Product &product, const TensorDesc &tensor,
               const Layout &wanted) {
  OPFORGE_ASSIGN(Restoring written,
                 storeAs(tensor, wanted, Direction::Written));
  product.isDense = !written.map && !tensor.blocking;
  if (written.map)
    product.after = {0, *std::move(written.map), written.stored.numStored()};
  return {};
}

/// A bf16 is the high half of an f32. The lanes after the last are zeros.
Product::Staging widenBias(int64_t columns) {
  int64_t lanes = alignUp(columns, kFractalRows);
  std::vector<Segment> values{{columns, 0, 1}};
  if (lanes > columns)
    values.push_back(Segment::fill(lanes - columns));
  StridedMap map{DType::BF16,
                 {MapPiece::dense({values, {Segment::fill(1), {1, 0, 0}}})}};
  return {kBiasInput, simplify(std::move(map)), 2 * lanes};
}

void addBias(Product &product) {
  product.hasBias = true;
  if (product.dtype != DType::BF16)
    return;
  product.before.push_back(widenBias(product.columns));
  for (CubeJob &job : product.jobs)
    job.biasColumns = job.columns;
}

Result<Product> startProduct(const ProductOperands &operands, int64_t depth) {
  for (const TensorDesc *operand : {&operands.left, &operands.right})
    if (!kCubeTypes.contains(operand->dtype))
      return makeError("the cube multiplies {}, and not {}", kCubeTypes,
                       operand->dtype);
  if (depth == 0)
    return makeError("its sums have no terms");
  return Product{.dtype = operands.left.dtype,
                 .resultType = operands.result.dtype};
}

/// The batches of a matrix product, as the kernel's loops take them.
struct Batches {
  Ints result;
  Ints left;
  Ints right;
};

/// For matrices of `size` elements, of which `counts` lie along each axis.
Matrix inBatches(int64_t pitch, int64_t size, const Ints &counts) {
  Matrix matrix{.pitch = pitch};
  for (size_t axis = counts.size(); axis-- > 0; size *= counts[axis])
    matrix.batchStrides[axis] = counts[axis] == 1 ? 0 : size;
  return matrix;
}

Matrix inFractals(int64_t rows, int64_t columns, int64_t c0,
                  const Ints &counts) {
  int64_t pitch = alignUp(rows, kFractalRows) * c0;
  return inBatches(pitch, pitch * divideCeil(columns, c0), counts);
}

/// A load takes rows with a pitch, or fractals with a gap, of 16 bits.
Result<Matrix> readMatrix(Product &product, size_t input,
                          const TensorDesc &tensor, int64_t kept, int64_t depth,
                          const Ints &counts) {
  CubeKernel::Operand &operand =
      input == 0 ? product.kernel.left : product.kernel.right;
  auto [rows, columns] =
      operand.sumsRows ? std::pair(depth, kept) : std::pair(kept, depth);
  bool takesFractals = alignUp(rows, kFractalRows) <= kMostInField;
  if (columns <= kMostInField && (!tensor.blocking || !takesFractals)) {
    OPFORGE_TRY(readAs(product, input, tensor, {}));
    return inBatches(columns, rows * columns, counts);
  }
  if (!takesFractals)
    return makeError("it has a matrix of {} x {}, and a load takes one side of "
                     "at most {}",
                     rows, columns, kMostInField);
  TensorDesc matrices = tensor;
  if (!tensor.blocking)
    matrices.shape = Shape{opforge::product(counts), rows, columns};
  int64_t c0 = fractalLanesOf(product.dtype);
  OPFORGE_TRY(
      readAs(product, input, matrices, {Format::ND, Format::FRACTAL_NZ, c0}));
  operand.storage = CubeKernel::Storage::Blocks;
  return inFractals(rows, columns, c0, counts);
}

/// A store leaves padding alone, so only whole fractals go straight to
/// FRACTAL_NZ.
Result<Matrix> writeMatrix(Product &product, const TensorDesc &result,
                           const CubeJob &job, const Ints &counts,
                           Sizes sizes) {
  int64_t c0 = fractalLanesOf(result.dtype);
  bool hasWholeFractals = sizes == Sizes::Fixed && result.blocking &&
                          result.blocking->layout.c0 == c0 &&
                          job.columns % c0 == 0 &&
                          result.shape[result.shape.rank() - 2].is(job.rows) &&
                          job.rows % kFractalRows == 0;
  if (hasWholeFractals) {
    product.kernel.resultC0 = c0;
    return inFractals(job.rows, job.columns, c0, counts);
  }
  OPFORGE_TRY(writeAs(product, result, {}));
  return inBatches(job.columns, job.rows * job.columns, counts);
}

Result<Product> describe(const MatMulLoops &loops, Sizes sizes) {
  const ProductOperands &operands = loops.operands;
  if (loops.zeroPoints > 0)
    return makeError("the cube subtracts no zero points");
  OPFORGE_ASSIGN(Product product, startProduct(operands, loops.depth));
  CubeJob job{.rows = loops.rows,
              .columns = loops.columns,
              .depth = loops.depth,
              .biasColumns = loops.columns};
  Batches batches{loops.batch, loops.left.batch, loops.right.batch};
  // The plan takes some batches as more rows, which fractals do not allow.
  if (const Shape &shape = operands.left.shape;
      operands.left.blocking && !loops.left.isTransposed &&
      !shape[shape.rank() - 2].is(job.rows)) {
    job.rows = shape[shape.rank() - 2].value();
    batches.result.push_back(loops.rows / job.rows);
    batches.left.push_back(loops.rows / job.rows);
    batches.right.push_back(1);
  }
  if (batches.result.size() > CubeKernel::kBatchAxes)
    return makeError("it has {} batch axes that broadcast unlike their "
                     "neighbours, and a kernel takes {}",
                     batches.result.size(), CubeKernel::kBatchAxes);
  std::ranges::copy(batches.result,
                    &job.sweep.trips[CubeKernel::kFirstBatchLoop]);

  product.kernel.left.sumsRows = loops.left.isTransposed;
  product.kernel.right.sumsRows = !loops.right.isTransposed;
  OPFORGE_ASSIGN(job.left, readMatrix(product, 0, operands.left, job.rows,
                                      job.depth, batches.left));
  OPFORGE_ASSIGN(job.right, readMatrix(product, 1, operands.right, job.columns,
                                       job.depth, batches.right));
  OPFORGE_ASSIGN(job.result, writeMatrix(product, operands.result, job,
                                         batches.result, sizes));
  product.jobs = {job};
  product.columns = job.columns;
  product.multiplications =
      static_cast<double>(operands.result.shape.numElements().value()) *
      static_cast<double>(job.depth);
  if (loops.hasBias)
    addBias(product);
  return product;
}

Status checkUnfolds(const ConvLoops &loops) {
  if (loops.isTransposed || loops.axes.size() != 2)
    return makeError("the cube has no kernel for a {} convolution",
                     loops.isTransposed ? "transposed" : "3-D");
  for (const WindowAxis &axis : loops.axes)
    if (axis.stride > kMostUnfoldStride ||
        std::max(axis.taps, axis.dilation) > kMostUnfoldAmount)
      return makeError("it has a {}, and the cube takes steps of up to {}, and "
                       "taps and dilations of up to {}",
                       toString(axis), kMostUnfoldStride, kMostUnfoldAmount);
  return {};
}

/// TIMG2COL pads a little, and needs each window to meet the image. Otherwise
/// the padding is written out.
void padFirstIfWide(Product &product, CubeJob &job, int64_t planes) {
  auto isWide = [](const WindowAxis &axis) {
    return std::max(axis.low, axis.high) >
           std::min(axis.span() - 1, kMostUnfoldAmount);
  };
  if (!isWide(job.height) && !isWide(job.width))
    return;
  int64_t c0 = fractalLanesOf(product.dtype);
  int64_t row = job.width.positions * c0;
  std::vector<std::vector<Segment>> axes{
      {{planes, 0, job.height.positions * row}}};
  for (auto [axis, stride] : {std::pair(&job.height, row), {&job.width, c0}}) {
    axes.push_back({Segment::fill(axis->low),
                    {axis->positions, 0, stride},
                    Segment::fill(axis->high)});
    axis->positions += axis->low + axis->high;
    axis->low = axis->high = 0;
  }
  axes.push_back({{c0, 0, 1}});
  product.before.push_back(
      {0, simplify({product.dtype, {MapPiece::dense(std::move(axes))}}),
       planes * job.height.positions * job.width.positions * c0});
}

/// Each slab of a grouped filter is a convolution of its own channels.
Result<Product> describe(const ConvLoops &loops, Sizes /*sizes*/) {
  OPFORGE_TRY(checkUnfolds(loops));
  const ProductOperands &operands = loops.operands;
  OPFORGE_ASSIGN(Product product,
                 startProduct(operands, operands.left.numStored()));
  int64_t c0 = fractalLanesOf(product.dtype);
  Layout image{Format::NCHW, Format::NC1HWC0, c0};
  Layout fractals{Format::NCHW, Format::FRACTAL_Z, c0, loops.groups};
  OPFORGE_TRY(readAs(product, 0, operands.left, image));
  OPFORGE_TRY(readAs(product, 1, operands.right, fractals));
  OPFORGE_TRY(writeAs(product, operands.result, image));
  product.isDense = false;
  product.kernel = {
      {CubeKernel::Storage::Image}, {CubeKernel::Storage::Blocks}, c0};

  CubeJob job{.height = loops.axes[0], .width = loops.axes[1]};
  int64_t blocks = divideCeil(loops.groups * loops.inputChannels, c0);
  padFirstIfWide(product, job, loops.images * blocks);
  OPFORGE_ASSIGN(opforge::Placement filter,
                 opforge::place(operands.right.shape, fractals));
  int64_t groupsInSlab = filter.groupsPerSlab.value();
  int64_t slabBlocks = divideCeil(groupsInSlab * loops.inputChannels, c0);
  int64_t slabFilters = groupsInSlab * loops.outputChannels;
  int64_t taps = job.height.taps * job.width.taps;
  int64_t plane = job.height.positions * job.width.positions * c0;
  job.rows = job.height.windows * job.width.windows;
  int64_t rowGap = job.height.positions > 1 ? job.width.positions : 0;
  if (std::max(alignUp(slabFilters, kFractalRows), rowGap) > kMostInField ||
      !std::in_range<int32_t>(std::max(plane, job.rows * c0)))
    return makeError(
        "it has over {} filters, or several rows as long, or planes of over "
        "2^31 elements, which no transfer spans",
        kMostInField);

  product.columns = loops.groups * loops.outputChannels;
  int64_t filterPitch = alignUp(slabFilters, kFractalRows) * c0;
  job.left = {0, plane, {blocks * plane, slabBlocks * plane}};
  job.right = {0, filterPitch, {0, slabBlocks * taps * filterPitch}};
  job.bias = {0, 0, {0, slabFilters}};
  job.result = {0,
                job.rows * c0,
                {alignUp(product.columns, c0) * job.rows,
                 slabFilters * job.rows, job.width.windows * c0}};
  auto addSlabs = [&](int64_t first, int64_t count, int64_t groups) {
    if (count == 0 || groups == 0)
      return;
    CubeJob &own = product.jobs.emplace_back(job);
    own.sweep.trips[CubeKernel::kFirstBatchLoop] = loops.images;
    own.sweep.trips[CubeKernel::kFirstBatchLoop + 1] = count;
    for (Matrix *matrix : {&own.left, &own.right, &own.bias, &own.result})
      matrix->offset = first * matrix->batchStrides[1];
    own.biasColumns = groups * loops.outputChannels;
    own.columns = alignUp(own.biasColumns, c0);
    own.depth = alignUp(groups * loops.inputChannels, c0) * taps;
  };
  addSlabs(0, loops.groups / groupsInSlab, groupsInSlab);
  addSlabs(loops.groups / groupsInSlab, 1, loops.groups % groupsInSlab);
  product.multiplications =
      static_cast<double>(operands.result.shape.numElements().value()) *
      static_cast<double>(loops.inputChannels * taps);
  if (loops.hasBias)
    addBias(product);
  return product;
}

/// Follows an epilogue's program back from its result.
class EpilogueMatcher {
public:
  explicit EpilogueMatcher(const MapReduceLoops &nest)
      : nest(nest), program(nest.program), value(program.results.front()) {}

  bool peelRelu() {
    auto relu = std::ranges::find_if(program.routines, [&](const auto &use) {
      return use.routine == Routine::Relu &&
             use.results.front() == beforeRounding(value);
    });
    if (relu != program.routines.end())
      value = program.beforeWidening(relu->operands.front());
    return relu != program.routines.end();
  }

  /// The input that is added to each row of `columns`.
  std::optional<size_t> peelBias(int64_t columns) {
    const ElementProgram::Step &sum = program.steps[beforeRounding(value)];
    for (size_t side = 0; sum.is(Primitive::Add) && side < 2; ++side) {
      std::optional<size_t> read = readOf(sum.operands[side]);
      if (!read || !nest.reads[*read].input || nest.reads[*read].offset != 0 ||
          nest.reads[*read].dtype != program.steps[value].dtype ||
          !runsAlongRows(*read, columns))
        continue;
      value = sum.operands[1 - side];
      return nest.reads[*read].input;
    }
    return std::nullopt;
  }

  bool isAtHead() const {
    std::optional<size_t> read = readOf(value);
    return read && !nest.reads[*read].input;
  }

private:
  size_t beforeRounding(size_t rounded) const {
    const ElementProgram::Step &step = program.steps[rounded];
    return step.is(Primitive::Cast) && isHalf(step.dtype) ? step.operands[0]
                                                          : rounded;
  }

  std::optional<size_t> readOf(size_t operand) const {
    const auto *input = program.steps[program.beforeWidening(operand)]
                            .as<ElementProgram::Input>();
    return input ? std::optional(input->index) : std::nullopt;
  }

  bool runsAlongRows(size_t read, int64_t columns) const {
    const StridedAxis &last = nest.axes.back();
    return last.size == columns && last.strides[read] == 1 &&
           std::all_of(nest.axes.begin(), nest.axes.end() - 1,
                       [&](const StridedAxis &axis) {
                         return axis.size == 1 || axis.strides[read] == 0;
                       });
  }

  const MapReduceLoops &nest;
  const ElementProgram &program;
  size_t value;
};

} // namespace

bool Product::describes(const Plan &plan) {
  return plan.loops.find<MatMulLoops>() || plan.loops.find<ConvLoops>();
}

Result<Product> Product::of(const Plan &plan, Sizes sizes) {
  const auto *matrices = plan.loops.find<MatMulLoops>();
  return matrices ? describe(*matrices, sizes)
                  : describe(plan.loops.get<ConvLoops>(), sizes);
}

bool Product::absorb(const MapReduceLoops &epilogue,
                     std::span<const size_t> all, Task &task) {
  EpilogueMatcher matcher(epilogue);
  bool hasRelu = matcher.peelRelu();
  std::optional<size_t> bias;
  if (!hasBias && isDense && dtype == resultType)
    bias = matcher.peelBias(columns);
  if (!matcher.isAtHead())
    return false;
  kernel.appliesRelu = hasRelu;
  if (bias) {
    task.inputs.push_back(all[*bias]);
    addBias(*this);
  }
  return true;
}

Status Product::walk(Task &task,
                     const std::function<Status(const Plan &, Task &)> &move,
                     const std::function<Status(Task &)> &multiply) const {
  std::vector<size_t> operands = task.inputs;
  std::vector<size_t> results = task.outputs;
  auto addWorkspace = [&](const Staging &staging) {
    task.tensors.push_back({staging.map.dtype, staging.elements});
    return std::vector{task.tensors.size() - 1};
  };
  for (const Staging &staging : before) {
    task.inputs = {operands[staging.input]};
    task.outputs = addWorkspace(staging);
    operands[staging.input] = task.outputs.front();
    OPFORGE_TRY(move(Plan{staging.map}, task));
  }
  task.inputs = std::move(operands);
  task.outputs = after ? addWorkspace(*after) : results;
  OPFORGE_TRY(multiply(task));
  if (!after)
    return {};
  task.inputs = std::move(task.outputs);
  task.outputs = std::move(results);
  return move(Plan{after->map}, task);
}

} // namespace opforge::chip
