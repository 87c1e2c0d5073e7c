#include "sort/seams.hpp"

namespace ladle::sort {

std::vector<std::strong_ordering> Seams::compare(Index rows) {
  std::string ends;  // the first row's code and the last's, or nothing
  for (const Index row : {Index{0}, rows - 1}) {
    if (rows == 0) break;
    const Code code = code_at(row);
    ends.append(reinterpret_cast<const char*>(code.data()), code.size() * sizeof(Word));
  }
  std::vector<std::strong_ordering> orders;
  for (const std::string& theirs : shop_.context.comm.all_gather(ends)) {
    orders.push_back(std::strong_ordering::greater);
    if (theirs.empty()) continue;
    Code codes(theirs.size() / sizeof(Word));
    std::memcpy(codes.data(), theirs.data(), theirs.size());
    const auto middle = codes.begin() + std::ssize(codes) / 2;
    orders.back() = Code(codes.begin(), middle) <=> last_;
    last_.assign(middle, codes.end());
  }
  return orders;
}

Code Seams::code_at(Index row) {
  return encoder_.encode([&](int column, HostBytes to) {
    shop_.staging.download(
        to, shop_.buffers.chunk.sorted_keys[column].subspan(row * to.size(), to.size()));
  });
}

}  // namespace ladle::sort
