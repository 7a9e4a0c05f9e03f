#include "opforge/kernels/device/ChipProgram.h"

#include <nlohmann/json.hpp>

namespace opforge {
namespace {

using Json = nlohmann::json;

DType readChipType(const Json &name) {
  return parseDType(name.get<std::string>()).value();
}

Json writeOperands(const std::vector<chip::Operand> &operands) {
  Json array = Json::array();
  for (const chip::Operand &operand : operands)
    array.push_back(
        {{"dtype", toString(operand.dtype)},
         {"bits", operand.constant ? Json(*operand.constant) : Json()},
         {"is_data", operand.isData}});
  return array;
}

std::vector<chip::Operand> readOperands(const Json &array) {
  std::vector<chip::Operand> operands;
  for (const Json &object : array) {
    operands.push_back({.dtype = readChipType(object.at("dtype")),
                        .isData = object.at("is_data")});
    if (const Json &bits = object.at("bits"); !bits.is_null())
      operands.back().constant = bits.get<uint64_t>();
  }
  return operands;
}

Json writeCalls(const ChipProgram::Calls &fixed) {
  Json calls = Json::array();
  for (const auto &[kernel, cores, tensors, indices] : fixed.calls) {
    calls.push_back(
        {{"kernel", kernel}, {"cores", cores}, {"tensors", tensors}});
    if (indices)
      calls.back()["indices"] = {{"dtype", toString(indices->dtype)},
                                 {"least", indices->least},
                                 {"most", indices->most}};
  }
  return {{"calls", std::move(calls)},
          {"workspace_bytes", fixed.workspaceBytes}};
}

ChipProgram::Calls readCalls(const Json &object) {
  ChipProgram::Calls fixed{.workspaceBytes = object.at("workspace_bytes")};
  for (const Json &call : object.at("calls")) {
    fixed.calls.push_back(
        {call.at("kernel"), call.at("cores"), call.at("tensors")});
    if (auto indices = call.find("indices"); indices != call.end())
      fixed.calls.back().indices = {readChipType(indices->at("dtype")),
                                    indices->at("least"), indices->at("most")};
  }
  return fixed;
}

} // namespace

ChipProgram::Calls ChipProgram::Calls::of(const chip::Schedule &schedule,
                                          size_t numOperands,
                                          const Ints &kernels) {
  Calls all;
  for (const chip::KernelCall &call : schedule.calls)
    all.calls.push_back({kernels[all.calls.size()], coresOf(call.block),
                         call.tensors, call.indices});
  for (const chip::Operand &tensor :
       std::span(schedule.tensors).subspan(numOperands))
    all.workspaceBytes.push_back(storageBytes(tensor.dtype, tensor.elements));
  return all;
}

Json ChipProgram::toJson() const {
  Json all = Json::array();
  for (const Launch &launch : launches) {
    if (launch.fixed)
      all.push_back(writeCalls(*launch.fixed));
    else
      all.push_back({{"open", launch.open},
                     {"inputs", writeOperands(launch.inputs)},
                     {"outputs", writeOperands(launch.outputs)}});
  }
  return {{"block_version", chip::kBlockVersion}, {"launches", std::move(all)}};
}

ChipProgram ChipProgram::fromJson(const Json &object) {
  if (int64_t version = object.at("block_version");
      version != chip::kBlockVersion)
    throw std::runtime_error(fmt::format(
        "its kernels read blocks of version {}, expected {}: use the runtime "
        "that came with the package",
        version, chip::kBlockVersion));
  ChipProgram program;
  for (const Json &launch : object.at("launches")) {
    if (launch.contains("calls"))
      program.launches.push_back({readCalls(launch)});
    else
      program.launches.push_back({std::nullopt, launch.at("open"),
                                  readOperands(launch.at("inputs")),
                                  readOperands(launch.at("outputs"))});
  }
  return program;
}

} // namespace opforge
