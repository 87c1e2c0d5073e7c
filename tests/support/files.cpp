#include "tests/support/files.hpp"

#include <fstream>
#include <sstream>

namespace ladle::test {

Source write_file(const Path& file, const std::string& bytes) {
  create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return {file};
}

std::string read_file(const Path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

std::set<std::string> names_in(const Path& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  return names;
}

}  // namespace ladle::test
