#include "opforge/tiling/Target.h"

#include "opforge/registry/support/Text.h"
#include "opforge/tiling/common/Host.h"

#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <thread>

namespace opforge {
namespace {

struct BuiltinTarget {
  std::string_view name;
  std::string_view json;
};

constexpr std::array kBuiltinTargets{
#include "BuiltinTargets.inc"
};

constexpr int64_t kKiB = 1024;
constexpr int64_t kMaxFileBytes = 1024 * kKiB;

int64_t countUsableCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
    return CPU_COUNT(&allowed);
  return std::thread::hardware_concurrency();
}

/// Convolutions take channels in blocks of one vector.
int64_t countFloatLanes() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw"))
    return 16;
#endif
  return 8;
}

Result<Target> loadFile(const std::string &path) {
  std::error_code error;
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path, error))
    return makeError(
        "unknown target '{}', expected {}, or a readable JSON file", path,
        listAlternatives(Target::builtinNames()));
  std::string text(kMaxFileBytes + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (std::ssize(text) > kMaxFileBytes)
    return makeError("target file '{}' is too long, expected at most {} bytes",
                     path, kMaxFileBytes);
  Result<Target> target = Target::parse(text);
  if (!target.ok())
    return makeError("target file '{}': {}", path, target.error().message);
  if (target->name.empty())
    target->name = std::filesystem::path(path).stem();
  return target;
}

} // namespace

int64_t Target::c0(DType dtype, Unit unit) const {
  int bits = storageBits(dtype);
  // A cube unit that multiplies f32 does not multiply 32-bit integers.
  if (unit == Unit::Cube && cubeC0ByBits.contains(bits) &&
      (bits != 32 || dtype == DType::F32))
    return cubeC0ByBits.at(bits);
  return c0ByBits.contains(bits) ? c0ByBits.at(bits) : defaultC0(dtype);
}

Layout Target::layoutFor(DType dtype, Format origin, NamedFormat storage,
                         Unit unit) const {
  return {origin, storage.format,
          isBlocked(storage.format) ? storage.c0.value_or(c0(dtype, unit)) : 0};
}

int64_t Target::coresFor(int64_t bytes) const {
  return std::clamp<int64_t>(bytes / minBytesPerCore, 1, cores);
}

Target Target::host() {
  return {.name = "host",
          .cores = std::clamp<int64_t>(countUsableCores(), 1, kMaxCores),
          // No less than any built-in chip, so that a tile that fits one also
          // runs here.
          .bufferBytes =
              std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 * kKiB),
          .minBytesPerCore = kMinBytesPerThread,
          .cubeC0ByBits = {{16, countFloatLanes()}, {32, countFloatLanes()}},
          .formats = {{Role::Image, Format::NC1HWC0},
                      {Role::Filter, Format::N1C1HWC0N0}},
          .isa = Isa::None};
}

Result<Target> Target::load(const std::string &nameOrPath) {
  std::string name = toLower(nameOrPath);
  if (name == "host")
    return host();
  const auto *builtin =
      std::ranges::find(kBuiltinTargets, name, &BuiltinTarget::name);
  return builtin != kBuiltinTargets.end() ? parse(builtin->json)
                                          : loadFile(nameOrPath);
}

std::vector<std::string> Target::builtinNames() {
  std::vector<std::string> names{"host"};
  for (const BuiltinTarget &builtin : kBuiltinTargets)
    names.emplace_back(builtin.name);
  return names;
}

} // namespace opforge
