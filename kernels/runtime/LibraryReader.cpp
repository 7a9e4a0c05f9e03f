// Reads every version of the description that LibraryWriter.cpp has written.

#include "opforge/kernels/runtime/Library.h"

#include <nlohmann/json.hpp>

#include <bit>

namespace opforge {
namespace {

using Json = nlohmann::json;

// The JSON library reports a missing key or a wrong type by throwing, so this
// file's own checks do too. `readLibrary` catches both.
template <typename T>
T orThrow(Result<T> result) {
  if (!result.ok())
    throw std::runtime_error(result.error().message);
  return *std::move(result);
}

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args &&...args) {
  if (!holds)
    throw std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

const Json::array_t &arrayAt(const Json &object, const char *key) {
  return object.at(key).get_ref<const Json::array_t &>();
}

DType readDType(const std::string &name) {
  std::optional<DType> dtype = parseDType(name);
  require(dtype.has_value(), "'{}' is not an element type", name);
  return *dtype;
}

Shape readShape(const Json &sizes) {
  return sizes.is_null() ? Shape::unranked()
                         : Shape::fromSizes(sizes.get<Ints>());
}

TensorDesc readType(const Json &object) {
  TensorDesc type{readDType(object.at("dtype")), readShape(object.at("shape"))};
  if (auto blocked = object.find("layout"); blocked != object.end()) {
    Layout layout{
        orThrow(
            parsePlainFormat(blocked->at("origin_format").get<std::string>())),
        orThrow(parseFormat(blocked->at("format").get<std::string>())).format,
        blocked->at("c0"), blocked->at("groups")};
    type = orThrow(TensorDesc::inLayout(type.dtype,
                                        readShape(blocked->at("origin_shape")),
                                        layout, type.shape));
  }
  require(checkLimits(type).ok(), "{} is not a tensor type", type);
  return type;
}

AttrValue readAttribute(const Json &object) {
  require(object.is_object() && object.size() == 1,
          "an attribute does not have one kind");
  const std::string &kind = object.begin().key();
  const Json &value = object.front();
  auto toFloat = [](const Json &bits) {
    return std::bit_cast<double>(bits.get<uint64_t>());
  };
  if (kind == "bool")
    return value.get<bool>();
  if (kind == "int")
    return Scalar(value.get<int64_t>());
  if (kind == "uint")
    return Scalar(value.get<uint64_t>());
  if (kind == "float_bits")
    return Scalar(toFloat(value));
  if (kind == "string")
    return value.get<std::string>();
  if (kind == "ints")
    return value.get<Ints>();
  if (kind == "dtype")
    return readDType(value);
  if (kind == "bytes") {
    auto bytes = value.get<std::vector<uint8_t>>();
    return std::string(bytes.begin(), bytes.end());
  }
  require(kind == "floats_bits", "'{}' is not a kind of attribute", kind);
  Floats floats;
  std::ranges::transform(value, std::back_inserter(floats), toFloat);
  return floats;
}

Attributes readAttributes(const Json &owner) {
  Attributes attributes;
  for (const auto &[name, value] :
       owner.at("attributes").get_ref<const Json::object_t &>())
    attributes.set(name, readAttribute(value));
  return attributes;
}

class Reader {
public:
  explicit Reader(const OpforgeLibrary &library) : library(library) {}

  StoredProgram read(const Json &root) {
    if (const Json &target = root.at("target"); !target.is_null())
      stored.target = orThrow(Target::parse(target.dump()));
    for (const Json &slot : arrayAt(root, "slots"))
      readSlot(slot);
    readNamedSlots(arrayAt(root, "arguments"), program.arguments,
                   stored.argumentNames);
    readNamedSlots(arrayAt(root, "results"), program.results,
                   stored.resultNames);
    for (const Json &launch : arrayAt(root, "launches"))
      readLaunch(launch);
    for (const Json &check : arrayAt(root, "checks"))
      program.checks.push_back({toSlot(check.at("slot")),
                                readType(check.at("type")),
                                check.at("location"), check.at("conditional")});
    for (const Json &move : arrayAt(root, "moves")) {
      program.moves.push_back({slotsAt(move, "inputs"),
                               slotsAt(move, "outputs"),
                               slotsAt(move, "frees")});
      require(program.moves.back().inputs.size() ==
                  program.moves.back().outputs.size(),
              "a move's inputs and outputs differ in number");
    }
    for (const Json &call : arrayAt(root, "calls"))
      program.calls.push_back({slotsAt(call, "inputs"),
                               slotsAt(call, "outputs"), slotsAt(call, "frees"),
                               call.at("location")});
    readSignature(root);
    require(library.entry && library.outlinedCount == program.calls.size(),
            "its code does not match its description");
    if (auto chip = root.find("chip"); chip != root.end()) {
      require(stored.target && library.device, "it lacks its target or device");
      stored.chip = ChipProgram::fromJson(*chip);
      stored.device = library.device();
    }
    program.entry = library.entry;
    program.outlined = library.outlined;
    return std::move(stored);
  }

private:
  size_t toSlot(size_t slot) const {
    require(slot < program.slots.size(),
            "it names slot {}, expected one below {}", slot,
            program.slots.size());
    return slot;
  }

  std::vector<size_t> slotsAt(const Json &object, const char *key) const {
    std::vector<size_t> slots;
    for (const Json &slot : arrayAt(object, key))
      slots.push_back(toSlot(slot));
    return slots;
  }

  void readSlot(const Json &object) {
    Program::Slot &slot = program.slots.emplace_back(readType(object));
    if (!object.contains("offset"))
      return;
    uint64_t offset = object.at("offset");
    require(slot.type.shape.isStatic() && offset <= library.constantsBytes &&
                std::cmp_less_equal(slot.type.numBytes(),
                                    library.constantsBytes - offset),
            "a constant {} at offset {} does not lie within its {} bytes of "
            "constants",
            slot.type, offset, library.constantsBytes);
    slot.constant = library.constants + offset;
  }

  void readNamedSlots(const Json::array_t &entries, std::vector<size_t> &slots,
                      std::vector<std::string> &names) const {
    for (const Json &entry : entries) {
      slots.push_back(toSlot(entry.at("slot")));
      names.push_back(entry.at("name"));
    }
  }

  /// A list that is absent is empty.
  void readSignature(const Json &root) {
    Signature &signature = program.signature;
    for (const Json &dim : root.value("dims", Json::array_t())) {
      auto &[name, argument, axis] = signature.dims.emplace_back(
          dim.at("name"), dim.at("argument"), dim.at("axis"));
      const Shape &shape =
          program.slots[program.arguments.at(argument)].type.shape;
      require(shape.hasRank() && axis < shape.rank(),
              "it names axis {} of {}, which has none", axis, shape);
    }
    for (const Json &entry : root.value("requirements", Json::array_t()))
      signature.requirements.push_back(
          {entry.at("condition"), entry.at("message")});
    for (const Json &size : root.value("result_sizes", Json::array_t())) {
      signature.resultSizes.push_back(
          {size.at("result"), size.at("axis"), size.at("size")});
      require(signature.resultSizes.back().result < program.results.size(),
              "it gives a size for a result that it lacks");
    }
  }

  void readLaunch(const Json &object) {
    program.launches.push_back({.op = object.at("op"),
                                .attributes = readAttributes(object),
                                .inputs = slotsAt(object, "inputs"),
                                .outputs = slotsAt(object, "outputs"),
                                .frees = slotsAt(object, "frees"),
                                .location = object.at("location"),
                                .isConditional = object.at("conditional")});
    const auto steps = object.value("steps", Json::array_t());
    for (const Json &step : steps)
      program.launches.back().steps.push_back(
          {step.at("op"), readAttributes(step), step.at("inputs"),
           readResults(step, &step == &steps.back()), step.at("location")});
  }

  static std::vector<FusedStep::Value> readResults(const Json &step,
                                                   bool isLast) {
    // In version 1 a step has one result, and the last is the one output.
    if (step.contains("type"))
      return {{readType(step.at("type")),
               isLast ? std::optional<size_t>(0) : std::nullopt}};
    std::vector<FusedStep::Value> results;
    for (const Json &result : step.at("results")) {
      results.push_back({readType(result.at("type"))});
      if (const Json &output = result.at("output"); !output.is_null())
        results.back().output = output.get<size_t>();
    }
    return results;
  }

  const OpforgeLibrary &library;
  StoredProgram stored;
  Program &program = stored.program;
};

} // namespace

Result<StoredProgram> readLibrary(const OpforgeLibrary &library) {
  if (library.magic != OpforgeLibrary::kMagic || !library.description)
    return makeError("the library is not one of opforge's, expected what the "
                     "function in its header returns");
  try {
    Json root = Json::parse(
        std::string_view(library.description, library.descriptionBytes));
    int64_t version = root.at("version");
    if (version > kLibraryVersion)
      return makeError("the library has format version {}, expected at most "
                       "{}: it needs a newer opforge runtime",
                       version, kLibraryVersion);
    require(version >= 1, "it has format version {}, expected at least 1",
            version);
    return Reader(library).read(root);
  } catch (const std::exception &error) {
    return makeError("the library is damaged: {}", error.what());
  }
}

} // namespace opforge
