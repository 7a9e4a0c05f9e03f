// Reads and checks a target's JSON description.

#include "opforge/registry/support/Text.h"
#include "opforge/tiling/Target.h"
#include "opforge/tiling/cost/Instructions.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>

namespace opforge {
namespace {

using Json = nlohmann::json;

constexpr auto kKeys = std::to_array<std::string_view>(
    {"name", "description", "cores", "buffer_bytes", "alignment_bytes",
     "min_bytes_per_core", "c0", "cube_c0", "element_types", "formats", "isa",
     "gigahertz", "least_burst_bytes", "paths", "instructions", "cube"});
/// In the order of Role.
constexpr std::array<std::string_view, 5> kRoles{"image", "filter", "volume",
                                                 "volume_filter", "matrix"};
/// In the order of Isa.
constexpr std::array<std::string_view, 3> kIsas{"none", "a2a3", "a5"};
constexpr auto kPaths =
    std::to_array<std::string_view>({"gm_to_ub", "ub_to_gm", "gm_to_l1",
                                     "l1_to_l0a", "l1_to_l0b", "l0c_to_gm"});
constexpr auto kPathFields =
    std::to_array<std::string_view>({"gib_per_second", "start_bytes"});
constexpr auto kCycleFields =
    std::to_array<std::string_view>({"start", "per_row", "per_repeat"});
constexpr auto kCubeFields = std::to_array<std::string_view>(
    {"cores", "l1_bytes", "l0a_bytes", "l0b_bytes", "l0c_bytes"});
constexpr std::array kPathMembers{&Speeds::gmToUb,  &Speeds::ubToGm,
                                  &Speeds::gmToL1,  &Speeds::l1ToL0a,
                                  &Speeds::l1ToL0b, &Speeds::l0cToGm};
constexpr std::array kCubeMembers{&Cube::cores, &Cube::l1Bytes, &Cube::l0aBytes,
                                  &Cube::l0bBytes, &Cube::l0cBytes};
constexpr int64_t kMaxBytes = int64_t{1} << 40;
constexpr int64_t kMaxAlignment = 4096;

/// A value as a message shows it. Containers are not printed: they may be long
/// or deeply nested.
std::string describe(const Json &value) {
  return value.is_structured() ? fmt::format("an {}", value.type_name())
                               : value.dump();
}

Result<int64_t> readCount(const Json &object, const std::string &key,
                          int64_t least, int64_t most) {
  // Some writers spell 16 as 16.0.
  auto entry = object.find(key);
  if (entry != object.end() && entry->is_number() &&
      std::clamp<double>(std::floor(entry->get<double>()),
                         static_cast<double>(least),
                         static_cast<double>(most)) == entry->get<double>())
    return entry->get<int64_t>();
  return makeError("'{}' is {}, expected an integer from {} to {}", key,
                   entry == object.end() ? "missing" : describe(*entry), least,
                   most);
}

Result<std::map<int, int64_t>> readC0(const Json &root,
                                      const std::string &key) {
  constexpr std::array<std::string_view, 5> kWidths{"4", "8", "16", "32", "64"};
  std::map<int, int64_t> byBits;
  auto sizes = root.find(key);
  if (sizes == root.end())
    return byBits;
  if (!sizes->is_object())
    return makeError(
        R"('{}' is {}, expected block sizes by element bits, as in {{"16": 16}})",
        key, describe(*sizes));
  for (const auto &entry : sizes->items()) {
    if (std::ranges::count(kWidths, entry.key()) == 0)
      return makeError("'{}' has the key '{}', expected {}", key, entry.key(),
                       listAlternatives(kWidths));
    Result<int64_t> size = readCount(*sizes, entry.key(), 1, kMaxC0);
    if (!size.ok())
      return makeError("in '{}', {}", key, size.error().message);
    byBits[std::stoi(entry.key())] = *size;
  }
  return byBits;
}

Result<DTypeSet> readDTypes(const Json &names) {
  if (!names.is_array())
    return makeError("'element_types' is {}, expected an array of names",
                     describe(names));
  DTypeSet dtypes;
  for (const Json &name : names) {
    std::optional<DType> dtype =
        name.is_string() ? parseDType(name.get<std::string>()) : std::nullopt;
    if (!dtype)
      return makeError("'element_types' has {}, expected {}", describe(name),
                       listAlternatives(DTypeSet::all().members()));
    dtypes.insert(*dtype);
  }
  return dtypes;
}

Result<std::map<Role, Format>> readFormats(const Json &names) {
  if (!names.is_object())
    return makeError(
        R"('formats' is {}, expected formats by role, as in {{"image": "NC1HWC0"}})",
        describe(names));
  std::map<Role, Format> formats;
  for (const auto &entry : names.items()) {
    const auto *role = std::ranges::find(kRoles, entry.key());
    if (role == kRoles.end())
      return makeError("'formats' has the key '{}', expected {}", entry.key(),
                       listAlternatives(kRoles, "'{}'"));
    Result<NamedFormat> named = parseFormat(
        entry.value().is_string() ? entry.value().get<std::string>() : "");
    if (!named.ok() || !isBlocked(named->format) || named->c0)
      return makeError("in 'formats', '{}' is {}, expected a blocked format "
                       "such as NC1HWC0",
                       entry.key(), describe(entry.value()));
    formats[static_cast<Role>(role - kRoles.begin())] = named->format;
  }
  return formats;
}

Result<Isa> readIsa(const Json &name) {
  const auto *found =
      std::ranges::find(kIsas, name.is_string() ? name.get<std::string>() : "");
  if (found == kIsas.end())
    return makeError("'isa' is {}, expected {}", describe(name),
                     listAlternatives(kIsas, "{:?}"));
  return static_cast<Isa>(found - kIsas.begin());
}

/// Calls `read(object, key, its index in keys)` for each key of the object
/// `parent[name]`, if there is one.
template <typename Read>
Status readEach(const Json &parent, const std::string &name,
                std::span<const std::string_view> keys, const Read &read) {
  auto object = parent.find(name);
  if (object == parent.end())
    return {};
  if (!object->is_object())
    return makeError("'{}' is {}, expected an object", name, describe(*object));
  for (const auto &entry : object->items()) {
    auto known = std::ranges::find(keys, entry.key());
    if (known == keys.end())
      return makeError("'{}' has the key '{}', expected {}", name, entry.key(),
                       listAlternatives(keys, "'{}'"));
    if (Status status = read(*object, entry.key(), known - keys.begin());
        !status.ok())
      return makeError("in '{}', {}", name, status.error().message);
  }
  return {};
}

/// These bounds keep every estimate finite and above zero.
constexpr double kLeastRate = 1e-3;
constexpr double kMostRate = 1e9;

Status readNumber(const Json &object, const std::string &key, double least,
                  double &number) {
  const Json &given = object[key];
  if (!given.is_number() || given < least || given > kMostRate)
    return makeError("'{}' is {}, expected a number from {} to {}", key,
                     describe(given), least, kMostRate);
  number = given;
  return {};
}

Status readPaths(const Json &root, Speeds &speeds) {
  auto readPath = [&](const Json &all, const std::string &name, size_t index) {
    Speeds::Path &path = speeds.*kPathMembers[index];
    return readEach(all, name, kPathFields,
                    [&](const Json &own, const std::string &key, size_t field) {
                      return field == 0
                                 ? readNumber(own, key, kLeastRate,
                                              path.peakGibPerSecond)
                                 : readNumber(own, key, 0, path.startBytes);
                    });
  };
  return readEach(root, "paths", kPaths, readPath);
}

Status readInstructions(const Json &root, Speeds &speeds) {
  std::vector<std::string_view> names;
  for (const chip::InstructionInfo &info : chip::allInstructions())
    names.push_back(info.mnemonic);
  auto readCycles = [&](const Json &all, const std::string &name,
                        size_t index) {
    Speeds::Cycles &cycles = speeds.instructions[name] =
        chip::allInstructions()[index].cycles;
    std::array fields{&cycles.start, &cycles.perRow, &cycles.perRepeat};
    return readEach(all, name, kCycleFields,
                    [&](const Json &own, const std::string &key, size_t field) {
                      return readNumber(own, key, 0, *fields[field]);
                    });
  };
  return readEach(root, "instructions", names, readCycles);
}

Status readSpeeds(const Json &root, Speeds &speeds) {
  if (root.contains("gigahertz"))
    OPFORGE_TRY(readNumber(root, "gigahertz", kLeastRate, speeds.gigahertz));
  if (root.contains("least_burst_bytes")) {
    OPFORGE_ASSIGN(speeds.leastBurstBytes,
                   readCount(root, "least_burst_bytes", 1, kMaxAlignment));
  }
  OPFORGE_TRY(readPaths(root, speeds));
  return readInstructions(root, speeds);
}

Status readCube(const Json &root, Cube &cube) {
  return readEach(
      root, "cube", kCubeFields,
      [&](const Json &own, const std::string &key, size_t field) -> Status {
        OPFORGE_ASSIGN(
            cube.*kCubeMembers[field],
            readCount(own, key, 1, field == 0 ? kMaxCores : kMaxBytes));
        return {};
      });
}

Result<Json> parseObject(std::string_view text) {
  // The parser would keep the last of two equal keys without a word.
  std::set<std::pair<int, std::string>> seen;
  std::optional<std::string> repeated;
  auto noteKey = [&](int depth, Json::parse_event_t event, const Json &key) {
    if (event == Json::parse_event_t::key && !seen.emplace(depth, key).second &&
        depth == 1)
      repeated = key;
    return true;
  };
  Json root;
  try {
    root = Json::parse(text, noteKey, /*allow_exceptions=*/true,
                       /*ignore_comments=*/true);
  } catch (const Json::exception &error) {
    std::string_view message = error.what();
    return makeError("{}", message.substr(message.find("] ") + 2));
  }
  if (!root.is_object())
    return makeError("holds {}, expected an object", describe(root));
  if (repeated)
    return makeError("'{}' is given twice, expected each key once", *repeated);
  return root;
}

} // namespace

Result<Target> Target::parse(std::string_view json) {
  OPFORGE_ASSIGN(const Json root, parseObject(json));
  for (const auto &entry : root.items())
    if (std::ranges::count(kKeys, entry.key()) == 0)
      return makeError("unknown key '{}', expected {}", entry.key(),
                       listAlternatives(kKeys, "'{}'"));

  Target target;
  if (root.contains("name")) {
    if (!root["name"].is_string())
      return makeError("'name' is {}, expected a string",
                       describe(root["name"]));
    target.name = root["name"];
  }
  OPFORGE_ASSIGN(target.cores, readCount(root, "cores", 1, kMaxCores));
  OPFORGE_ASSIGN(target.bufferBytes,
                 readCount(root, "buffer_bytes", 1, kMaxBytes));
  OPFORGE_ASSIGN(target.alignmentBytes,
                 readCount(root, "alignment_bytes", 1, kMaxAlignment));
  if (!std::has_single_bit(static_cast<uint64_t>(target.alignmentBytes)))
    return makeError("'alignment_bytes' is {}, expected a power of two",
                     target.alignmentBytes);
  if (root.contains("min_bytes_per_core")) {
    OPFORGE_ASSIGN(target.minBytesPerCore,
                   readCount(root, "min_bytes_per_core", 1, kMaxBytes));
  }
  OPFORGE_ASSIGN(target.c0ByBits, readC0(root, "c0"));
  OPFORGE_ASSIGN(target.cubeC0ByBits, readC0(root, "cube_c0"));
  if (root.contains("element_types")) {
    OPFORGE_ASSIGN(target.dtypes, readDTypes(root["element_types"]));
  }
  if (root.contains("formats")) {
    OPFORGE_ASSIGN(target.formats, readFormats(root["formats"]));
  }
  if (root.contains("isa")) {
    OPFORGE_ASSIGN(target.isa, readIsa(root["isa"]));
  }
  OPFORGE_TRY(readSpeeds(root, target.speeds));
  OPFORGE_TRY(readCube(root, target.cube));
  return target;
}

std::string Target::toJson() const {
  Json root{{"name", name},
            {"isa", kIsas[static_cast<size_t>(isa)]},
            {"cores", cores},
            {"buffer_bytes", bufferBytes},
            {"alignment_bytes", alignmentBytes},
            {"min_bytes_per_core", minBytesPerCore},
            {"element_types", Json::array()},
            {"formats", Json::object()},
            {"gigahertz", speeds.gigahertz},
            {"least_burst_bytes", speeds.leastBurstBytes}};
  for (auto [bits, c0] : c0ByBits)
    root["c0"][std::to_string(bits)] = c0;
  for (auto [bits, c0] : cubeC0ByBits)
    root["cube_c0"][std::to_string(bits)] = c0;
  for (DType dtype : dtypes.members())
    root["element_types"].push_back(toString(dtype));
  for (auto [role, format] : formats)
    root["formats"][kRoles[static_cast<size_t>(role)]] = toString(format);
  for (size_t index = 0; index < kPaths.size(); ++index) {
    auto [peak, start] = speeds.*kPathMembers[index];
    root["paths"][kPaths[index]] = {{kPathFields[0], peak},
                                    {kPathFields[1], start}};
  }
  for (const auto &[mnemonic, cycles] : speeds.instructions)
    root["instructions"][mnemonic] = {{kCycleFields[0], cycles.start},
                                      {kCycleFields[1], cycles.perRow},
                                      {kCycleFields[2], cycles.perRepeat}};
  for (size_t index = 0; index < kCubeFields.size(); ++index)
    root["cube"][kCubeFields[index]] = cube.*kCubeMembers[index];
  // It may be named after a file, whose name need not be UTF-8.
  return root.dump(2, ' ', false, Json::error_handler_t::replace);
}

} // namespace opforge
