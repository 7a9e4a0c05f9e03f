// What tiling needs to know about a chip.

#ifndef OPFORGE_TILING_TARGET_H
#define OPFORGE_TILING_TARGET_H

#include "opforge/registry/DType.h"
#include "opforge/registry/Layout.h"
#include "opforge/registry/OpDef.h"

#include <map>

namespace opforge {

constexpr int64_t kMaxCores = 1024;

/// Convolutions and matrix products run on the cube unit, and everything else
/// on the vector unit.
enum class Unit : uint8_t { Vector, Cube };

/// The tile instructions that a chip has, by PTO's names for its generations.
enum class Isa : uint8_t { None, A2A3, A5 };

/// What decides how long a tile program takes. The defaults are the 910B's,
/// from the cost model of Huawei's pto-isa.
struct Speeds {
  /// For one core, a transfer takes `(startBytes + bytes) / peak`.
  struct Path {
    double peakGibPerSecond;
    double startBytes = 0;
  };
  /// An instruction takes `start + perRow * rows + perRepeat * repeats` cycles.
  struct Cycles {
    double start;
    double perRow;
    double perRepeat;
  };

  double gigahertz = 1.85;
  /// A shorter run of global memory takes as long as one of this length.
  int64_t leastBurstBytes = 512;
  Path gmToUb{247.16, 30643};
  Path ubToGm{28.19, 1755};
  Path gmToL1{135};
  Path l1ToL0a{441};
  Path l1ToL0b{220.5};
  Path l0cToGm{70};
  /// By mnemonic, where they differ from the 910B's.
  std::map<std::string, Cycles, std::less<>> instructions;
};

/// The cores that multiply matrices, and the buffers of each.
struct Cube {
  int64_t cores = 24;
  int64_t l1Bytes = 524288;
  int64_t l0aBytes = 65536;
  int64_t l0bBytes = 65536;
  int64_t l0cBytes = 131072;
};

struct Target {
  std::string name;
  int64_t cores = 1;
  /// The usable part of one core's buffer. On the host, its L2 cache.
  int64_t bufferBytes = 0;
  /// Each row of a tile takes a multiple of this in the buffer.
  int64_t alignmentBytes = 1;
  /// The least traffic that is worth starting another core for.
  int64_t minBytesPerCore = 8192;
  /// The block size of blocked formats by storage bits, where it is not
  /// `defaultC0`.
  std::map<int, int64_t> c0ByBits;
  /// The same for the operands of matrix instructions, where it differs again.
  std::map<int, int64_t> cubeC0ByBits;
  DTypeSet dtypes = DTypeSet::all();
  /// What its heavy ops want. An operand whose role is absent stays plain.
  std::map<Role, Format> formats{{Role::Image, Format::NC1HWC0},
                                 {Role::Filter, Format::FRACTAL_Z},
                                 {Role::Volume, Format::NDC1HWC0},
                                 {Role::VolumeFilter, Format::FRACTAL_Z_3D},
                                 {Role::Matrix, Format::FRACTAL_NZ}};
  Isa isa = Isa::A2A3;
  Speeds speeds;
  Cube cube;

  /// Whether it is what `host` gives, whose own kernels will run the plans.
  bool isHost() const { return name == "host"; }
  int64_t c0(DType dtype, Unit unit = Unit::Vector) const;
  /// A layout with this target's C0 for the element type, unless the format's
  /// name gives one.
  Layout layoutFor(DType dtype, Format origin, NamedFormat storage,
                   Unit unit = Unit::Vector) const;
  /// How many cores a launch that moves `bytes` should use.
  int64_t coresFor(int64_t bytes) const;

  /// This machine.
  static Target host();
  /// "host", a built-in target in any letter case, or the path of a JSON file.
  static Result<Target> load(const std::string &nameOrPath);
  static Result<Target> parse(std::string_view json);
  /// A file that `parse` reads as this target.
  std::string toJson() const;
  static std::vector<std::string> builtinNames();
};

} // namespace opforge

#endif // OPFORGE_TILING_TARGET_H
