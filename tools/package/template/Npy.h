// Reads and writes .npy files as `opforge run` does: bf16 and fp8 as unsigned
// integers of the same width, and 4-bit types as uint8 with the last dim
// halved.

#ifndef OPFORGE_PACKAGE_NPY_H
#define OPFORGE_PACKAGE_NPY_H

#include <opforge/kernels/CApi.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <regex>
#include <stdexcept>
#include <string>
#include <vector>

namespace npy {

/// NumPy's kind and size for an element type.
inline std::string typeOf(int64_t dtype) {
  static const std::vector<std::string> kTypes{
      "b1", "u1", "i1", "i2", "i4", "i8", "u1", "u1", "u2", "u4",
      "u8", "u1", "u1", "u1", "f2", "u2", "f4", "f8", "c8"};
  return kTypes.at(dtype - OPFORGE_I1);
}

inline bool holdsPairs(int64_t dtype) {
  return dtype == OPFORGE_I4 || dtype == OPFORGE_UI4 ||
         dtype == OPFORGE_F4E2M1FN;
}

/// "(2, 3,)".
inline std::string toTuple(const std::vector<int64_t> &shape) {
  std::string text = "(";
  for (int64_t size : shape)
    text += (text.size() > 1 ? " " : "") + std::to_string(size) + ",";
  return text + ")";
}

struct Array {
  /// As `typeOf` gives it.
  std::string type;
  std::vector<int64_t> shape;
  /// Row-major and little-endian.
  std::vector<char> data;

  size_t width() const { return std::stoul(type.substr(1)); }

  static Array of(const OpforgeTensor &tensor) {
    const char *bytes = static_cast<const char *>(tensor.data);
    Array array{typeOf(tensor.dtype),
                {tensor.shape, tensor.shape + tensor.rank},
                {bytes, bytes + tensor.bytes}};
    if (holdsPairs(tensor.dtype) && tensor.rank > 0 &&
        array.shape.back() % 2 == 0)
      array.shape.back() /= 2;
    else if (holdsPairs(tensor.dtype))
      array.shape = {tensor.bytes};
    return array;
  }
};

/// NumPy saves a transposed array with its first axis fastest.
inline void makeRowMajor(Array &array) {
  const std::vector<char> given = array.data;
  size_t width = array.width();
  for (size_t from = 0; from < given.size() / width; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (int64_t size : array.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::copy_n(&given[from * width], width, &array.data[to * width]);
  }
}

inline Array read(const std::string &path) {
  auto require = [&](bool holds, const std::string &problem) {
    if (!holds)
      throw std::runtime_error("'" + path + "' " + problem);
  };
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "cannot be opened");
  // The signature, two bytes of version, and a length of two or four.
  std::string start(12, '\0');
  file.read(start.data(), 8).read(&start[8], start[6] == 1 ? 2 : 4);
  size_t length = static_cast<unsigned char>(start[8]) +
                  256 * static_cast<unsigned char>(start[9]);
  constexpr size_t kLongestHeader = 4096;
  std::string header(std::min(length, kLongestHeader), '\0');
  file.read(header.data(), static_cast<std::streamsize>(header.size()));
  std::smatch type;
  std::smatch sizes;
  require(
      file && std::string(start, 0, 6) == "\x93NUMPY" &&
          length <= kLongestHeader &&
          std::regex_search(header, type,
                            std::regex("'descr': *'([<>|])([biufc][1248])'")) &&
          std::regex_search(header, sizes,
                            std::regex(R"('shape': *\(([0-9, ]*)\))")),
      "has no header of an array of numbers, expected a .npy file");

  Array array{type[2], {}, {std::istreambuf_iterator<char>(file), {}}};
  size_t width = array.width();
  auto bytes = static_cast<double>(width);
  const std::regex number("[0-9]{1,18}");
  for (std::sregex_iterator size(sizes[1].first, sizes[1].second, number), end;
       size != end; ++size)
    bytes *=
        static_cast<double>(array.shape.emplace_back(std::stoll(size->str())));
  require(bytes == static_cast<double>(array.data.size()),
          "has " + std::to_string(array.data.size()) +
              " bytes of data, expected those of the shape " +
              toTuple(array.shape));
  size_t part = array.type[0] == 'c' ? width / 2 : width;
  for (size_t at = 0; type[1] == ">" && at < array.data.size(); at += part)
    std::reverse(&array.data[at], &array.data[at] + part);
  if (header.find("True") != std::string::npos)
    makeRowMajor(array);
  return array;
}

/// A failure leaves any old file as it was.
inline void write(const std::string &path, const Array &array) {
  std::string header =
      "{'descr': '<" + array.type +
      "', 'fortran_order': False, 'shape': " + toTuple(array.shape) + "}";
  constexpr size_t kAlignment = 64;
  constexpr size_t kStartBytes = 10;
  header.append(kAlignment - 1 - (kStartBytes + header.size()) % kAlignment,
                ' ');
  header += '\n';
  // A pipe or a device is written as it is, and a link is followed.
  namespace fs = std::filesystem;
  bool isDirect = fs::exists(path) && !fs::is_regular_file(path);
  std::string place = isDirect ? path : fs::weakly_canonical(path).string();
  std::string temporary = isDirect ? place : place + ".partial";
  std::ofstream file(temporary, std::ios::binary);
  file << "\x93NUMPY\x01" << '\0' << static_cast<char>(header.size() % 256)
       << static_cast<char>(header.size() / 256) << header;
  file.write(array.data.data(),
             static_cast<std::streamsize>(array.data.size()));
  file.close();
  if (!file ||
      (!isDirect && std::rename(temporary.c_str(), place.c_str()) != 0)) {
    if (!isDirect)
      std::remove(temporary.c_str());
    throw std::runtime_error("cannot write '" + path + "'");
  }
}

} // namespace npy

#endif // OPFORGE_PACKAGE_NPY_H
