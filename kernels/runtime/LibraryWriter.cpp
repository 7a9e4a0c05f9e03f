// Writes the description that LibraryReader.cpp reads.

#include "opforge/kernels/runtime/Library.h"

#include <nlohmann/json.hpp>

#include <bit>

namespace opforge {
namespace {

using Json = nlohmann::json;

Json toJson(const Shape &shape) {
  return shape.hasRank() ? Json(shape.toSizes()) : Json();
}

Json toJson(const TensorDesc &type) {
  Json object{{"dtype", toString(type.dtype)},
              {"shape", toJson(type.storageShape())}};
  if (type.blocking) {
    auto [origin, storage, c0, groups] = type.blocking->layout;
    object["layout"] = {{"format", toString(storage)},
                        {"origin_format", toString(origin)},
                        {"c0", c0},
                        {"groups", groups},
                        {"origin_shape", toJson(type.shape)}};
  }
  return object;
}

/// An object whose one key names the kind. JSON has no NaN, and its strings are
/// Unicode, so floats go as their bits and other strings as their bytes.
struct AttrWriter {
  Json operator()(bool value) const { return {{"bool", value}}; }
  Json operator()(int64_t value) const { return {{"int", value}}; }
  Json operator()(uint64_t value) const { return {{"uint", value}}; }
  Json operator()(double value) const {
    return {{"float_bits", std::bit_cast<uint64_t>(value)}};
  }
  Json operator()(const Scalar &value) const {
    return std::visit(*this, value);
  }
  Json operator()(const Ints &values) const { return {{"ints", values}}; }
  Json operator()(DType value) const { return {{"dtype", toString(value)}}; }

  Json operator()(const Floats &values) const {
    Json bits = Json::array();
    for (double value : values)
      bits.push_back(std::bit_cast<uint64_t>(value));
    return {{"floats_bits", bits}};
  }

  Json operator()(const std::string &value) const {
    if (std::ranges::all_of(value,
                            [](unsigned char byte) { return byte < 0x80; }))
      return {{"string", value}};
    return {{"bytes", std::vector<uint8_t>(value.begin(), value.end())}};
  }
};

Json toJson(const Attributes &attributes) {
  Json object = Json::object();
  for (const auto &[name, value] : attributes.entries())
    object[name] = std::visit(AttrWriter(), value);
  return object;
}

Json toJson(const Program::Launch &launch) {
  Json steps = Json::array();
  for (const FusedStep &step : launch.steps) {
    Json results = Json::array();
    for (const auto &[type, output] : step.results)
      results.push_back({{"type", toJson(type)},
                         {"output", output ? Json(*output) : Json()}});
    steps.push_back({{"op", step.op},
                     {"attributes", toJson(step.attributes)},
                     {"inputs", step.inputs},
                     {"results", std::move(results)},
                     {"location", step.location}});
  }
  return {{"op", launch.op},
          {"attributes", toJson(launch.attributes)},
          {"steps", std::move(steps)},
          {"inputs", launch.inputs},
          {"outputs", launch.outputs},
          {"frees", launch.frees},
          {"location", launch.location},
          {"conditional", launch.isConditional}};
}

Json toJson(const Program::Check &check) {
  return {{"slot", check.slot},
          {"type", toJson(check.type)},
          {"location", check.location},
          {"conditional", check.isConditional}};
}

Json toJson(const Program::Move &move) {
  return {{"inputs", move.inputs},
          {"outputs", move.outputs},
          {"frees", move.frees}};
}

Json toJson(const Program::Call &call) {
  return {{"inputs", call.inputs},
          {"outputs", call.outputs},
          {"frees", call.frees},
          {"location", call.location}};
}

Json toJson(const Signature::NamedAxis &dim) {
  return {{"name", dim.name}, {"argument", dim.argument}, {"axis", dim.axis}};
}

Json toJson(const Signature::Requirement &requirement) {
  return {{"condition", requirement.condition},
          {"message", requirement.message}};
}

Json toJson(const Signature::ResultSize &size) {
  return {{"result", size.result}, {"axis", size.axis}, {"size", size.size}};
}

template <typename Entry>
Json toJson(const std::vector<Entry> &entries) {
  Json array = Json::array();
  for (const Entry &entry : entries)
    array.push_back(toJson(entry));
  return array;
}

Json namedSlots(const std::vector<size_t> &slots,
                const std::vector<std::string> &names) {
  Json array = Json::array();
  for (size_t index = 0; index < slots.size(); ++index)
    array.push_back({{"slot", slots[index]}, {"name", names.at(index)}});
  return array;
}

} // namespace

std::string
writeDescription(const StoredProgram &stored,
                 const std::function<uint64_t(const Program::Slot &)> &place) {
  const Program &program = stored.program;
  Json slots = Json::array();
  for (const Program::Slot &slot : program.slots) {
    slots.push_back(toJson(slot.type));
    if (slot.constant)
      slots.back()["offset"] = place(slot);
  }
  Json root{
      {"version", kLibraryVersion},
      {"target", stored.target ? Json::parse(stored.target->toJson()) : Json()},
      {"arguments", namedSlots(program.arguments, stored.argumentNames)},
      {"results", namedSlots(program.results, stored.resultNames)},
      {"slots", std::move(slots)},
      {"launches", toJson(program.launches)},
      {"checks", toJson(program.checks)},
      {"moves", toJson(program.moves)},
      {"calls", toJson(program.calls)},
      {"dims", toJson(program.signature.dims)},
      {"requirements", toJson(program.signature.requirements)},
      {"result_sizes", toJson(program.signature.resultSizes)}};
  if (stored.chip)
    root["chip"] = stored.chip->toJson();
  // A file's name need not be UTF-8.
  return root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace opforge
