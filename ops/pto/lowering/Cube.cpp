// A product on a cube core. For each tile, chunks of both operands are loaded
// to L1, and steps of those go to L0 and are multiplied. Every buffer is a
// ring, so the four pipes overlap.

#include "opforge/ops/pto/lowering/Schemes.h"

using namespace mlir;

namespace opforge::pto {
namespace {

using chip::CubeKernel;
using chip::kFractalRows;
using CubeJob = CubeKernel::Job;
using Matrix = CubeKernel::Matrix;

Index roundUp(Index number, Index unit) {
  return divideUp(number, unit) * unit;
}

/// A stretch of one axis.
struct Span {
  Index first;
  Index count;

  /// Piece `number` of those of `size` that it is cut into.
  Span piece(Index number, Index size) const {
    Index skipped = number * size;
    bool cutsEvenly = count.known() && size.known() && (count % size).is(0);
    return {first + skipped, cutsEvenly ? size : min(size, count - skipped)};
  }
};

/// What some neighbouring windows cover of one axis of an image.
struct Coverage {
  Span positions;
  /// TIMG2COL's operands: the taps, the stride, the dilation and the paddings.
  std::array<Index, 5> amounts;

  /// With `isWhole`, it takes the positions that no window reads too, so that
  /// rows stay contiguous.
  static Coverage of(Record<WindowAxis> axis, Span windows, Index isWhole) {
    Index taps = axis[&WindowAxis::taps];
    Index stride = axis[&WindowAxis::stride];
    Index dilation = axis[&WindowAxis::dilation];
    Index size = axis[&WindowAxis::positions];
    Index begin = windows.first * stride - axis[&WindowAxis::low];
    Index end =
        begin + (windows.count - 1) * stride + (taps - 1) * dilation + 1;
    Index first = max(begin, 0);
    return {{first, ifBelow(0, isWhole, size, min(end, size)) - first},
            {taps, stride, dilation, first - begin, max(end - size, 0)}};
  }
};

class CubeWriter {
public:
  CubeWriter(KernelBuilder &builder, const chip::KernelClass &signature,
             const CubeKernel &kernel)
      : builder(builder), signature(signature), kernel(kernel),
        dtype(signature.inputs.front()), sumType(chip::sumTypeOf(dtype)),
        c0(chip::fractalLanesOf(dtype)) {
    using enum Pipe;
    using enum TileKind;
    leftChunks =
        builder.addRing("left_chunk", kernel.leftBytes(dtype), MTE2, MTE1, Mat);
    rightChunks = builder.addRing("right_chunk", kernel.rightBytes(dtype), MTE2,
                                  MTE1, Mat);
    lefts = builder.addRing(
        "left", storageBytes(dtype, kernel.rows * kernel.step), MTE1, M, Left);
    rights = builder.addRing("right",
                             storageBytes(dtype, kernel.step * kernel.columns),
                             MTE1, M, Right);
    sums = builder.addRing("sums",
                           storageBytes(sumType, kernel.rows * kernel.columns),
                           M, FIX, Acc, kernel.sumBuffers);
    if (signature.inputs.size() <= kBiasInput)
      return;
    // It moves 64 bytes at a time.
    biasRoom = alignUp(kernel.columns, 2 * kFractalRows);
    biasRows = builder.addRing(
        "bias_row", storageBytes(signature.inputs[kBiasInput], biasRoom), MTE2,
        MTE1, Mat, 1);
    biases = builder.addRing("bias", storageBytes(sumType, biasRoom), MTE1, M,
                             Bias, 1);
  }

  void write() {
    builder.forEach<CubeJob>(
        builder.header()[&chip::Header::jobs], [&](Record<CubeJob> job) {
          builder.forEachTile(
              job[&CubeJob::sweep], nullptr,
              [&](const Trips &trips) { writeTile(job, trips); });
        });
  }

private:
  static constexpr size_t kBiasInput = 2;

  struct TilePlace {
    Record<CubeJob> job;
    const Trips &trips;
    Span rows;
    Span columns;
    Span terms;
    Value sums;
    Index fractals =
        (rows.count / kFractalRows) * (columns.count / kFractalRows);

    Index offsetOf(Record<Matrix> matrix) const {
      Index offset = matrix[&Matrix::offset];
      for (size_t axis = 0; axis < CubeKernel::kBatchAxes; ++axis)
        offset =
            offset + trips.loops[CubeKernel::kFirstBatchLoop + axis].number *
                         matrix[&Matrix::batchStrides][axis];
      return offset;
    }
  };

  /// Fills a tile in L0 with a step of a chunk, from its first term.
  using Feed = std::function<void(Value step, Index firstTerm)>;

  void forEachPiece(Span whole, Index size, function_ref<void(Span)> body) {
    builder.loop(0, divideUp(whole.count, size), /*isUniform=*/true,
                 [&](Index number) { body(whole.piece(number, size)); });
  }

  void writeTile(Record<CubeJob> job, const Trips &trips) {
    auto pieceOf = [&](int64_t CubeJob::*size, int64_t CubeJob::*each,
                       size_t loop) {
      return Span{0, job[size]}.piece(trips.loops[loop].number, job[each]);
    };
    TilePlace tile{
        job, trips,
        pieceOf(&CubeJob::rows, &CubeJob::tileRows, CubeKernel::kRowLoop),
        pieceOf(&CubeJob::columns, &CubeJob::tileColumns,
                CubeKernel::kColumnLoop),
        pieceOf(&CubeJob::depth, &CubeJob::partDepth, CubeKernel::kPartLoop)};
    tile.sums = builder.cubeTile(builder.acquire(*sums), TileKind::Acc, sumType,
                                 {kernel.rows, kernel.columns},
                                 {tile.rows.count, tile.columns.count});
    bool isImage = kernel.left.storage == CubeKernel::Storage::Image;
    forEachPiece(tile.terms, job[&CubeJob::leftDepth], [&](Span leftTerms) {
      Place place = builder.acquire(*leftChunks);
      Feed feedLeft = isImage ? loadImage(place, tile, leftTerms)
                              : loadMatrix(place, tile, 0, leftTerms);
      auto multiplyChunk = [&](Span rightTerms) {
        Feed feedRight =
            loadMatrix(builder.acquire(*rightChunks), tile, 1, rightTerms);
        forEachPiece({0, rightTerms.count}, kernel.step, [&](Span step) {
          Index first = rightTerms.first + step.first;
          Value left = builder.cubeTile(builder.acquire(*lefts), TileKind::Left,
                                        dtype, {kernel.rows, kernel.step},
                                        {tile.rows.count, step.count});
          feedLeft(left, isImage ? first - leftTerms.first : step.first);
          Value right = builder.cubeTile(
              builder.acquire(*rights), TileKind::Right, dtype,
              {kernel.step, kernel.columns}, {step.count, tile.columns.count});
          feedRight(right, step.first);
          multiply(tile, left, right, first);
          builder.release(*lefts);
          builder.release(*rights);
        });
        builder.release(*rightChunks);
      };
      // A block of an image's channels may meet more of the filter than L1
      // holds.
      if (isImage)
        forEachPiece(leftTerms, kernel.right.chunk, multiplyChunk);
      else
        multiplyChunk(leftTerms);
      builder.release(*leftChunks);
    });
    store(tile);
    builder.release(*sums);
  }

  Value viewBlocks(Value memory, int64_t lanes, ArrayRef<Index> numbers) {
    SmallVector<Value> operands = builder.getAll(numbers);
    operands.insert(operands.begin(), memory);
    Type element = cast<MemRefType>(memory.getType()).getElementType();
    return BlocksOp::create(
        builder, BlocksType::get(builder.getContext(), lanes, element),
        operands);
  }

  /// With `lanes` of 0, the matrix is stored as rows.
  Value viewMatrix(Value memory, Index offset, Index pitch, int64_t lanes,
                   Span rows, Span columns) {
    if (lanes == 0)
      return builder.view(memory,
                          {offset + rows.first * pitch + columns.first,
                           rows.count, columns.count, 0},
                          pitch);
    return viewBlocks(
        memory, lanes,
        {offset + columns.first / lanes * pitch + rows.first * lanes,
         columns.count / lanes, 1, rows.count, pitch, rows.count * lanes});
  }

  /// A chunk is loaded as it is stored. Read as column-major, the same bytes
  /// are its transpose.
  Feed loadMatrix(const Place &place, const TilePlace &tile, int64_t input,
                  Span terms) {
    bool isLeft = input == 0;
    const CubeKernel::Operand &operand = isLeft ? kernel.left : kernel.right;
    Record<Matrix> matrix = tile.job[isLeft ? &CubeJob::left : &CubeJob::right];
    std::array spans{isLeft ? tile.rows : tile.columns, terms};
    std::array room{isLeft ? kernel.rows : kernel.columns, operand.chunk};
    if (operand.sumsRows) {
      std::swap(spans[0], spans[1]);
      std::swap(room[0], room[1]);
    }
    auto [rows, columns] = spans;
    bool isBlocked = operand.storage == CubeKernel::Storage::Blocks;
    if (isBlocked) {
      rows.count = roundUp(rows.count, kFractalRows);
      columns.count = roundUp(columns.count, c0);
    }
    Value source =
        viewMatrix(builder.input(input), tile.offsetOf(matrix),
                   matrix[&Matrix::pitch], isBlocked ? c0 : 0, rows, columns);
    Value chunk = builder.cubeTile(place, TileKind::Mat, dtype, room,
                                   {rows.count, columns.count});
    LoadOp::create(builder, chunk, source);
    if (operand.sumsRows == isLeft)
      chunk = builder.cubeTile(place, TileKind::Mat, dtype, {room[1], room[0]},
                               {columns.count, rows.count}, Order::ColumnMajor);
    return [this, chunk, isLeft](Value step, Index firstTerm) {
      SmallVector<Value> at = builder.getAll({0, firstTerm});
      ExtractOp::create(builder, step, chunk, at[isLeft ? 0 : 1],
                        at[isLeft ? 1 : 0]);
    };
  }

  /// Loads the pixels under a tile's windows, for some blocks of channels.
  Feed loadImage(const Place &place, const TilePlace &tile, Span terms) {
    Record<CubeJob> job = tile.job;
    Record<WindowAxis> height = job[&CubeJob::height];
    Record<WindowAxis> width = job[&CubeJob::width];
    Index across = width[&WindowAxis::windows];
    Index cutsRows = job[&CubeJob::cutsRows];
    Index firstRow = tile.rows.first / across;
    Index lastRow = (tile.rows.first + tile.rows.count - 1) / across;
    Coverage down = Coverage::of(
        height,
        {tile.trips.loops[CubeKernel::kRowLoop - 1].number + firstRow,
         ifBelow(0, cutsRows, 1, lastRow - firstRow + 1)},
        0);
    Coverage along =
        Coverage::of(width,
                     {ifBelow(0, cutsRows, tile.rows.first, 0),
                      ifBelow(0, cutsRows, tile.rows.count, across)},
                     1 - cutsRows);
    Index firstWindow = ifBelow(0, cutsRows, 0, tile.rows.first % across);

    Index termsInBlock =
        height[&WindowAxis::taps] * width[&WindowAxis::taps] * c0;
    Index blocks = terms.count / termsInBlock;
    Index plane = job[&CubeJob::left][&Matrix::pitch];
    Index row = width[&WindowAxis::positions] * c0;
    Value source = viewBlocks(
        builder.input(0), c0,
        {tile.offsetOf(job[&CubeJob::left]) +
             terms.first / termsInBlock * plane + down.positions.first * row +
             along.positions.first * c0,
         blocks, down.positions.count, along.positions.count, plane, row});
    Value image =
        builder.cubeTile(place, TileKind::Image, dtype, {kernel.left.chunk, c0},
                         {blocks, down.positions.count, along.positions.count});
    LoadOp::create(builder, image, source);
    return [=, this](Value step, Index firstTerm) {
      SmallVector<Value> operands{step, image};
      operands.append(builder.getAll({firstWindow, firstTerm}));
      operands.append(builder.getAll(down.amounts));
      operands.append(builder.getAll(along.amounts));
      UnfoldOp::create(builder, TypeRange(), operands);
    };
  }

  /// The load fills the lanes after the last column with zeros.
  void multiplyWithBias(const TilePlace &tile, Value left, Value right) {
    Index first = tile.columns.first;
    Index count =
        min(tile.columns.count, tile.job[&CubeJob::biasColumns] - first);
    Place place = builder.acquire(*biasRows);
    auto row = [&](Index columns) {
      return builder.cubeTile(place, TileKind::Mat,
                              signature.inputs[kBiasInput], {1, biasRoom},
                              {1, columns});
    };
    Value source = builder.view(
        builder.input(kBiasInput),
        {tile.offsetOf(tile.job[&CubeJob::bias]) + first, 1, count, 0}, count);
    LoadOp::create(builder, row(count), source);
    Value bias =
        builder.cubeTile(builder.acquire(*biases), TileKind::Bias, sumType,
                         {1, biasRoom}, {1, tile.columns.count});
    MoveBiasOp::create(builder, bias, row(tile.columns.count));
    builder.release(*biasRows);
    MatmulBiasOp::create(builder, tile.sums, left, right, bias);
    builder.release(*biases);
  }

  void multiply(const TilePlace &tile, Value left, Value right,
                Index firstTerm) {
    auto start = [&] { MatmulOp::create(builder, tile.sums, left, right); };
    builder.ifLess(
        tile.terms.first, firstTerm,
        [&] { MatmulAccOp::create(builder, tile.sums, left, right); },
        [&] {
          if (!biases)
            return start();
          builder.ifLess(0, firstTerm, start,
                         [&] { multiplyWithBias(tile, left, right); });
        });
    builder.ifLess(tile.fractals, chip::kLeastOrderedFractals,
                   [&] { BarrierOp::create(builder, Pipe::M); });
  }

  void store(const TilePlace &tile) {
    Record<Matrix> result = tile.job[&CubeJob::result];
    Index part = tile.trips.loops[CubeKernel::kPartLoop].number;
    Value view = viewMatrix(
        builder.output(0),
        tile.offsetOf(result) + part * tile.job[&CubeJob::partStride],
        result[&Matrix::pitch], kernel.resultC0, tile.rows, tile.columns);
    StoreOp::create(builder, view, tile.sums, /*atomic_add=*/false,
                    kernel.appliesRelu);
  }

  KernelBuilder &builder;
  const chip::KernelClass &signature;
  const CubeKernel &kernel;
  DType dtype;
  DType sumType;
  int64_t c0;
  int64_t biasRoom = 0;
  Ring *leftChunks;
  Ring *rightChunks;
  Ring *lefts;
  Ring *rights;
  Ring *sums;
  Ring *biasRows = nullptr;
  Ring *biases = nullptr;
};

} // namespace

void build(KernelBuilder &builder, const chip::KernelClass &signature,
           const CubeKernel &kernel) {
  CubeWriter(builder, signature, kernel).write();
}

} // namespace opforge::pto
