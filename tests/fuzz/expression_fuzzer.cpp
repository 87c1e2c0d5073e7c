// Expressions: parsed, compiled for a small table, and run on values at the edges of their types.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "sort/expression/program.hpp"

namespace {

using namespace ladle;
using namespace ladle::sort;

struct Table {
  template <class T>
  void add(const char* name, const std::vector<T>& values, const Shape& row_shape = {},
           const ElementType& type = element_type_of<T>()) {
    schema.variables.push_back({name, static_cast<int>(columns.size()), 0, type, row_shape});
    schema.columns.push_back({name, type, row_shape});
    const ConstHostBytes bytes = HostSpan<const T>(values).bytes();
    columns.emplace_back(bytes.begin(), bytes.end());
  }

  Table() {
    add<std::int64_t>("i", {INT64_MIN, 0, INT64_MAX});
    add<std::uint64_t>("u", {0, 1, UINT64_MAX});
    add<std::int8_t>("small", {-1, 0, 7});
    add<float>("x", {NAN, -0.0F, INFINITY});
    add<double>("p", {0.5, -1e308, 3, 0x1p63, 0x1p127, -2}, {2});
    add<char>("kind", {'g', 'a', 's', '\0', 'a', 'b'}, {}, {ElementType::Kind::string, 2});
  }

  static constexpr std::array<Index, 3> rows{0, 1, 2};
  Schema schema;
  std::vector<std::vector<std::byte>> columns;
};

void run(const Program& program, const Table& table) {
  const std::vector<Load> loads = program.loads(
      [&](Index operand) {
        const std::optional<int> column = program.operands[operand].column;
        return column ? table.columns[*column].data() : bytes_of(Table::rows).data();
      },
      program.texts.data());
  const Index items = std::ssize(Table::rows) * element_count(program.row_shape);
  std::vector<Word> results(items);
  Least fault{};
  const Evaluation evaluation =
      program.evaluation(program.instructions.data(), loads.data(), nullptr,
                         HostSpan<Word>(results).bytes().data(), &fault);
  for (Index item = 0; item < items; ++item) evaluation(item);

  // Where there is a faster loop, it must agree.
  const std::vector<Word> expected = results;
  const auto [loop, count] = program.loop(evaluation, std::ssize(Table::rows));
  cpu::run_here(loop, count);
  const auto same = [](Word a, Word b) {
    return a == b || (std::isnan(std::bit_cast<double>(a)) && std::isnan(std::bit_cast<double>(b)));
  };
  if (!std::ranges::equal(results, expected, same)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Table table;
  try {
    const Expression expression({reinterpret_cast<const char*>(data), size}, "here");
    run(compile(expression, table.schema), table);
    run(compile_condition(expression, table.schema), table);
  } catch (const Error& error) {
    if (!std::string_view(error.what()).starts_with("here, at character ")) std::abort();
  }
  return 0;
}
