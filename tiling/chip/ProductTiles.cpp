// Blocks a product for L1 and L0, and shares it among the cube cores.

#include "opforge/tiling/chip/Product.h"
#include "opforge/tiling/cost/Cube.h"

namespace opforge::chip {
namespace {

/// No side of a tile is longer. Past it, a step has too few terms to pay.
constexpr int64_t kLongestSide = 512;
/// The rows and columns that kernels of open sizes have room for. The first
/// reloads least, and the second takes longer steps through small tiles.
constexpr std::array<std::pair<int64_t, int64_t>, 2> kOpenTiles{
    {{128, 256}, {64, 64}}};
/// About what the scalar pipe takes to issue one step.
constexpr double kStepIssueCycles = 60;
constexpr int64_t kSumBytes = 4;

/// One way to cut a product.
struct CubeCut {
  CubeKernel kernel;
  int64_t rows = 0;
  int64_t columns = 0;
  bool cutsRows = false;
  int64_t leftDepth = 0;
  int64_t parts = 1;
  double cycles = std::numeric_limits<double>::infinity();
};

/// The least sides that cut `size` into each possible number of tiles.
Ints listSides(int64_t size, int64_t unit, int64_t most) {
  Ints sides;
  for (int64_t side = unit; side <= most && side < size + unit; side += unit)
    if (alignUp(divideCeil(size, divideCeil(size, side)), unit) == side)
      sides.push_back(side);
  return sides;
}

/// Gives a kernel room for a tile, or nothing if the cube has none.
std::optional<CubeKernel> sizeBuffers(const Product &product, int64_t rows,
                                      int64_t columns, int64_t depth,
                                      const Target &target) {
  const Cube &cube = target.cube;
  int64_t width = widthOf(product.dtype);
  int64_t unit = squareOf(product.dtype);
  CubeKernel kernel = product.kernel;
  kernel.rows = rows;
  kernel.columns = columns;
  kernel.sumBuffers =
      std::min<int64_t>(cube.l0cBytes / (rows * columns * kSumBytes), 2);
  int64_t inL0 =
      std::min(cube.l0aBytes / rows, cube.l0bBytes / columns) / 2 / width;
  // Half of L1 holds a chunk of each operand, and a bias.
  int64_t half = cube.l1Bytes / 2 - kBiasTableBytes;
  int64_t inL1 = half / ((rows + columns) * width);
  // A chunk with rows as long as a burst is long enough, and soon loaded.
  int64_t enough = std::max(target.speeds.leastBurstBytes / width, unit);
  int64_t most = std::min({inL0, inL1, enough, kMostMultiplied});
  if (kernel.sumBuffers == 0 || most < unit)
    return std::nullopt;
  kernel.step = std::min(
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(most))),
      alignUp(depth, unit));
  kernel.left.chunk = kernel.right.chunk =
      std::min(alignUp(std::min(enough, depth), kernel.step),
               inL1 / kernel.step * kernel.step);
  if (kernel.left.storage == CubeKernel::Storage::Image)
    kernel.left.chunk = (half - kernel.rightBytes(product.dtype)) / kBlockBytes;
  return kernel;
}

/// A small cube gets smaller tiles.
Result<std::vector<CubeKernel>> sizeOpenBuffers(const Product &product,
                                                const Target &target) {
  std::vector<CubeKernel> kernels;
  for (auto [rows, columns] : kOpenTiles) {
    std::optional<CubeKernel> kernel;
    for (; !kernel && rows >= squareOf(product.dtype);
         (columns > rows ? columns : rows) /= 2)
      kernel = sizeBuffers(product, rows, columns, kMostInField, target);
    if (!kernel)
      return makeError("no tile of it fits the buffers of {}'s cube",
                       target.name);
    kernels.push_back(*kernel);
  }
  return kernels;
}

KernelClass classOf(const Product &product, const CubeKernel &kernel,
                    DType resultType, Sizes sizes) {
  KernelClass signature{
      sizes, {product.dtype, product.dtype}, {resultType}, kernel};
  if (product.hasBias)
    signature.inputs.push_back(biasTypeOf(product.dtype));
  return signature;
}

/// Adds the parts of each sum, from workspace, and finishes the result.
MapReduceLoops sumParts(const Product &product, int64_t parts,
                        int64_t elements) {
  DType sumType = sumTypeOf(product.dtype);
  MapReduceLoops nest{
      .reads = {{0, sumType}},
      .writes = {{0, true}},
      .axes = {{1, {0}}, {parts, {elements}, true}, {elements, {1}}}};
  std::vector<ElementProgram::Step> &steps = nest.program.steps;
  steps = {{ElementProgram::Input{0}, sumType}, {Reduction::Sum, sumType, {0}}};
  if (product.kernel.appliesRelu) {
    steps.push_back({ElementProgram::Constant{0}, sumType});
    steps.push_back({Primitive::Maximum, sumType, {1, 2}});
  }
  if (product.resultType != sumType)
    steps.push_back({Primitive::Cast, product.resultType, {steps.size() - 1}});
  nest.program.results = {steps.size() - 1};
  return nest;
}

class ProductTiler {
public:
  ProductTiler(const Product &product, const Task &task)
      : product(product), task(task), target(task.target),
        speeds(target.speeds), job(product.jobs.front()),
        width(widthOf(product.dtype)),
        isImage(product.kernel.left.storage == CubeKernel::Storage::Image) {}

  /// The best with whole sums, and the best that splits them.
  Result<std::array<CubeCut, 2>> search() {
    OPFORGE_ASSIGN(open, sizeOpenBuffers(product, target));
    int64_t mostColumns = kLongestSide;
    if (product.hasBias)
      mostColumns = std::min(mostColumns, kBiasTableBytes / kSumBytes);
    int64_t unit = squareOf(product.dtype);
    Ints allColumns = listSides(job.columns, unit, mostColumns);
    for (bool cutsRows : {false, true})
      if (!cutsRows || isImage)
        for (int64_t rows : listSides(lineOf(cutsRows), unit, kLongestSide))
          for (int64_t columns : allColumns)
            consider({.rows = rows, .columns = columns, .cutsRows = cutsRows});
    // Windows that are large and far apart may fit only a few at a time.
    for (int64_t rows = unit / 2; isImage && rows > 0 && best[0].rows == 0;
         rows /= 2)
      for (int64_t columns : allColumns)
        consider({.rows = rows, .columns = columns, .cutsRows = true});
    if (best[0].rows == 0)
      return makeError("the rows under one window do not fit the {} bytes of "
                       "{}'s L1",
                       target.cube.l1Bytes, target.name);
    return best;
  }

  Result<Schedule> write(const CubeCut &blocking) const {
    Schedule schedule{task.tensors, {}, blocking.cycles};
    CubeKernel kernel = blocking.kernel;
    std::vector<size_t> tensors = task.inputs;
    if (blocking.parts == 1) {
      tensors.push_back(task.outputs.front());
      addCall(schedule, blocking, kernel, product.resultType, tensors);
      return schedule;
    }
    int64_t elements = task.output(0).elements;
    DType sumType = sumTypeOf(product.dtype);
    Task rest{
        target, task.sizes, task.tensors, {task.tensors.size()}, task.outputs};
    rest.tensors.push_back({sumType, blocking.parts * elements});
    tensors.push_back(rest.inputs.front());
    kernel.appliesRelu = false;
    addCall(schedule, blocking, kernel, sumType, tensors);
    OPFORGE_ASSIGN(
        Candidates sums,
        listCandidates(sumParts(product, blocking.parts, elements), rest));
    Schedule &sum = *std::ranges::min_element(sums, {}, &Schedule::roughCycles);
    schedule.tensors = std::move(sum.tensors);
    schedule.roughCycles += sum.roughCycles;
    std::ranges::move(sum.calls, std::back_inserter(schedule.calls));
    return schedule;
  }

private:
  /// The rows of the product that a tile may span.
  int64_t lineOf(bool cutsRows) const {
    return cutsRows ? job.width.windows : job.rows;
  }

  /// What the sums are cut at multiples of: for an image, a block of channels.
  int64_t depthUnit() const {
    return isImage ? job.height.taps * job.width.taps *
                         fractalLanesOf(product.dtype)
                   : squareOf(product.dtype);
  }

  /// The most rows and columns of the image that lie under a tile.
  std::pair<int64_t, int64_t> imageUnder(const CubeCut &blocking) const {
    int64_t across = job.width.windows;
    if (blocking.cutsRows)
      return {std::min(job.height.span(), job.height.positions),
              std::min(job.width.span(blocking.rows), job.width.positions)};
    int64_t latestStart = blocking.rows >= job.rows
                              ? 0
                              : across - std::gcd(across, blocking.rows);
    return {std::min(job.height.span(
                         divideCeil(latestStart + blocking.rows, across)),
                     job.height.positions),
            job.width.positions};
  }

  /// False if not even one block of channels fits.
  bool chooseImageChunk(CubeCut &blocking) const {
    CubeKernel &kernel = blocking.kernel;
    auto [rows, columns] = imageUnder(blocking);
    int64_t c0 = fractalLanesOf(product.dtype);
    // As many blocks as a step has lanes leave no step short.
    int64_t wanted =
        std::max(divideCeil(kernel.right.chunk, depthUnit()), kernel.step / c0);
    int64_t blocks = std::min({wanted, job.depth / depthUnit(),
                               kernel.left.chunk / (rows * columns),
                               kMostInField / depthUnit()});
    blocking.leftDepth = blocks * depthUnit();
    if (task.sizes == Sizes::Fixed)
      kernel.left.chunk = blocks * rows * columns;
    return blocks > 0 && std::max(rows, columns) <= kMostImageSide;
  }

  void consider(const CubeCut &tile) {
    if (task.sizes == Sizes::Open) {
      for (const CubeKernel &kernel : open)
        if (tile.rows <= kernel.rows && tile.columns <= kernel.columns)
          consider(tile, kernel);
    } else if (std::optional<CubeKernel> kernel = sizeBuffers(
                   product, alignUp(tile.rows, squareOf(product.dtype)),
                   tile.columns, job.depth, target)) {
      consider(tile, *kernel);
    }
  }

  void consider(CubeCut blocking, const CubeKernel &kernel) {
    blocking.kernel = kernel;
    blocking.leftDepth = kernel.left.chunk;
    if (isImage && !chooseImageChunk(blocking))
      return;
    int64_t tiles = 0;
    for (const CubeJob &own : product.jobs)
      tiles += cut(own, blocking).sweep.numTiles();
    keepIfBetter(best[0], blocking, tiles);

    blocking.parts = divideCeil(
        job.depth,
        partDepthOf(job, std::max<int64_t>(target.cube.cores / tiles, 1)));
    if (blocking.parts > 1 && task.sizes == Sizes::Fixed &&
        product.jobs.size() == 1)
      keepIfBetter(best[1], blocking, tiles * blocking.parts);
  }

  int64_t partDepthOf(const CubeJob &own, int64_t parts) const {
    return alignUp(divideCeil(own.depth, parts), depthUnit());
  }

  /// For `rows` runs of `bytes`, unless nothing parts them.
  double transferCycles(const Speeds::Path &path, int64_t rows, int64_t bytes,
                        bool isDense) const {
    return isDense ? flatCycles(path, rows * bytes, speeds)
                   : cyclesOf(path, rows, bytes, speeds);
  }

  double matrixCycles(const Speeds::Path &path, bool isBlocked, int64_t pitch,
                      int64_t rows, int64_t columns, int64_t bytes) const {
    int64_t c0 = fractalLanesOf(product.dtype);
    if (isBlocked)
      return transferCycles(path, divideCeil(columns, c0), rows * c0 * bytes,
                            rows * c0 >= pitch);
    return transferCycles(path, rows, columns * bytes, columns == pitch);
  }

  /// For `depth` terms of one operand, in chunks of `chunk`.
  double loadCycles(const CubeKernel::Operand &operand, int64_t pitch,
                    int64_t kept, int64_t depth, int64_t chunk) const {
    auto ofChunk = [&](int64_t terms) {
      return matrixCycles(speeds.gmToL1,
                          operand.storage == CubeKernel::Storage::Blocks, pitch,
                          operand.sumsRows ? terms : kept,
                          operand.sumsRows ? kept : terms, width);
    };
    int64_t whole = depth / chunk;
    return static_cast<double>(whole) * ofChunk(chunk) +
           (depth % chunk == 0 ? 0 : ofChunk(depth % chunk));
  }

  double imageCycles(const CubeCut &blocking, int64_t depth) const {
    auto [rows, columns] = imageUnder(blocking);
    int64_t blocks = depth / depthUnit();
    return columns == job.width.positions
               ? transferCycles(speeds.gmToL1, blocks,
                                rows * columns * kBlockBytes,
                                rows == job.height.positions)
               : transferCycles(speeds.gmToL1, blocks * rows,
                                columns * kBlockBytes, false);
  }

  void keepIfBetter(CubeCut &kept, CubeCut blocking, int64_t tiles) const {
    const CubeKernel &kernel = blocking.kernel;
    int64_t m = std::min(blocking.rows, lineOf(blocking.cutsRows));
    int64_t n = std::min(blocking.columns, job.columns);
    int64_t k = std::min(partDepthOf(job, blocking.parts), job.depth);
    double load =
        (isImage ? imageCycles(blocking, k)
                 : loadCycles(kernel.left, job.left.pitch, m, k,
                              blocking.leftDepth)) +
        loadCycles(kernel.right, job.right.pitch, n, k, kernel.right.chunk);
    double extract =
        flatCycles(speeds.l1ToL0a, blocking.rows * k * width, speeds) +
        flatCycles(speeds.l1ToL0b, blocking.columns * k * width, speeds);
    auto steps = static_cast<double>(k) / static_cast<double>(kernel.step);
    double multiply =
        steps * std::max(productCycles(product.dtype, m, kernel.step, n),
                         kStepIssueCycles);
    double store = matrixCycles(
        speeds.l0cToGm, kernel.resultC0 > 0, job.result.pitch, m, n,
        blocking.parts > 1 ? kSumBytes : widthOf(product.resultType));

    // Nothing hides the first chunk's load, or the last store.
    double work = std::max({load, extract, multiply});
    double firstLoad =
        load / static_cast<double>(divideCeil(k, kernel.right.chunk));
    double pace = std::max(
        work,
        store + (kernel.sumBuffers == 1 ? std::max(extract, multiply) : 0));
    blocking.cycles =
        static_cast<double>(divideCeil(tiles, target.cube.cores) - 1) * pace +
        std::max(load, firstLoad + std::max(extract, multiply)) + store;
    if (blocking.cycles < kept.cycles)
      kept = blocking;
  }

  CubeJob cut(CubeJob own, const CubeCut &blocking) const {
    std::array<int64_t, kTileLoops> &trips = own.sweep.trips;
    if (blocking.cutsRows)
      trips[CubeKernel::kRowLoop - 1] = own.height.windows;
    own.cutsRows = blocking.cutsRows;
    own.rows = lineOf(blocking.cutsRows);
    own.tileRows = blocking.rows;
    own.tileColumns = blocking.columns;
    own.leftDepth = blocking.leftDepth;
    own.partDepth = partDepthOf(own, blocking.parts);
    own.partStride = task.output(0).elements;
    own.sweep.tileWork = own.depth;
    trips[CubeKernel::kPartLoop] = blocking.parts;
    trips[CubeKernel::kRowLoop] = divideCeil(own.rows, blocking.rows);
    trips[CubeKernel::kColumnLoop] = divideCeil(own.columns, blocking.columns);
    return own;
  }

  void addCall(Schedule &schedule, const CubeCut &blocking,
               const CubeKernel &kernel, DType resultType,
               const std::vector<size_t> &tensors) const {
    KernelCall &call = schedule.calls.emplace_back(
        classOf(product, kernel, resultType, task.sizes), tensors);
    std::vector<CubeJob> jobs;
    for (const CubeJob &whole : product.jobs) {
      const CubeJob &own = jobs.emplace_back(cut(whole, blocking));
      int64_t batches = opforge::product(
          std::span(own.sweep.trips)
              .subspan(CubeKernel::kFirstBatchLoop, CubeKernel::kBatchAxes));
      call.tiles += own.sweep.numTiles();
      call.grids.push_back({{batches, own.rows, own.columns, own.depth},
                            {1, std::min(own.tileRows, own.rows),
                             std::min(own.tileColumns, own.columns),
                             std::min(own.partDepth, own.depth)}});
    }
    call.block = BlockWriter().finish(std::move(jobs), target.cube.cores);
    call.bufferBytes = 2 * (kernel.leftBytes(product.dtype) +
                            kernel.rightBytes(product.dtype));
    call.multiplications = product.multiplications;
  }

  const Product &product;
  const Task &task;
  const Target &target;
  const Speeds &speeds;
  /// The larger, if there are two.
  const CubeJob &job;
  int64_t width;
  bool isImage;
  std::vector<CubeKernel> open;
  std::array<CubeCut, 2> best;
};

} // namespace

Result<Candidates> listCandidates(const Product &product, const Task &task) {
  // This limits a call and not a kernel, whose open window is only a sample.
  const CubeJob &job = product.jobs.front();
  if (int64_t most = kMostInField / fractalLanesOf(product.dtype);
      job.height.taps * job.width.taps > most)
    return makeError(
        "its window has {} x {} taps, and the cube takes {} in all",
        job.height.taps, job.width.taps, most);
  ProductTiler tiler(product, task);
  OPFORGE_ASSIGN(auto blockings, tiler.search());
  const auto &[whole, split] = blockings;
  Candidates candidates;
  OPFORGE_ASSIGN(candidates.emplace_back(), tiler.write(whole));
  double launchCycles = kLaunchSeconds * task.target.speeds.gigahertz * 1e9;
  if (split.cycles + launchCycles < whole.cycles)
    if (Result<Schedule> schedule = tiler.write(split); schedule.ok())
      candidates.push_back(*std::move(schedule));
  return candidates;
}

Result<std::vector<KernelClass>> openKernels(const Product &product,
                                             const Task &task) {
  OPFORGE_ASSIGN(auto kernels, sizeOpenBuffers(product, task.target));
  std::vector<KernelClass> classes;
  classes.reserve(kernels.size());
  for (const CubeKernel &kernel : kernels)
    classes.push_back(
        classOf(product, kernel, product.resultType, Sizes::Open));
  return classes;
}

} // namespace opforge::chip
