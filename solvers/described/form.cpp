#include "solvers/described/form.hpp"

#include <algorithm>

#include "framework/job/paths.hpp"
#include "solvers/matrix/sources/radial.hpp"

namespace ladle::solvers {
namespace {

using namespace form;
using DescriptionTable = Table<Description>;

Schema array_schema(const Schema& item) {
  return {fmt::format(R"({{"type": "array", "minItems": 1, "items": {}}})", item.json),
          item.definitions};
}

// A number would be taken for the name of a file.
void refuse_number(const Value& value, const char* key) {
  if (!value.is(Node::Kind::scalar) || !parse_number(value.text())) return;
  value.refuse(
      fmt::format("`{}` takes sources, not numbers. To add a number to a solve's diagonal, give it "
                  "as `shift`.",
                  key));
}

// For a matrix inside another, while the form is still being built.
Form<Description> inner_matrix() {
  return {[](const Value& value) { return matrix_form().read(value); },
          [](const Description& matrix) { return matrix_form().settings(matrix); },
          {R"({"$ref": "#/definitions/matrix"})"}};
}

Form<Description> term_form() {
  Form<Description> term = inner_matrix();
  term.read = [read = term.read](const Value& value) {
    refuse_number(value, "sum");
    return read(value);
  };
  return term;
}

Form<std::vector<std::vector<Description>>> blocks_form() {
  const Form<Description> matrix = inner_matrix();
  const auto read_block = [=](const Value& value) {
    const std::optional<double> number =
        value.is(Node::Kind::scalar) ? parse_number(value.text()) : std::nullopt;
    if (!number) return matrix.read(value);
    if (*number != 0) value.refuse("the only number that can be one of the `blocks` is 0.");
    Description zero;
    zero.kind = Description::Kind::zero;
    return zero;
  };
  const auto settings = [=](const Description& block) {
    return block.kind == Description::Kind::zero ? Settings{"0"} : matrix.settings(block);
  };
  const Form<Description> block{read_block, settings, matrix.schema.either({R"({"const": 0})"})};
  auto rows = list(list(block, false), false);
  rows.schema = array_schema(array_schema(block.schema));
  rows.read = [read = rows.read](const Value& value) {
    const std::vector<Value> lines = value.items();
    for (const Value& line : lines) {
      if (!line.is(Node::Kind::list)) line.expected("a list of rows, such as [[A, B], [C, 0]]");
      if (line.items().size() == lines[0].items().size()) continue;
      line.refuse(fmt::format(
          "each row of `blocks` needs as many as the first, {}. Write 0 for a block of zeros.",
          lines[0].items().size()));
    }
    return read(value);
  };
  return rows;
}

DescriptionTable kernel_table() {
  std::vector<std::pair<std::string, Radial>> names;
  names.reserve(radial_count);
  for (int k = 0; k < radial_count; ++k) names.emplace_back(name_of(Radial{k}), Radial{k});
  Form<double> length = number();
  length.read = [](const Value& value) {
    if (value.number() <= 0 || !std::isfinite(1 / value.number()))
      value.expected("a positive number");
    return value.number();
  };
  return {"kernel",
          {{"kernel", &Description::radial, choice(names), "The function of the distance"},
           {"points", &Description::source, source(), "Of the rows: (n, d) or (n)"},
           {"to", &Description::to, source(), "The points of the columns. Default: the same"},
           {"length", &Description::length, list(length, false),
            "Divides each coordinate: one number, or d of them. Default: 1"}},
          {.all_of = {"kernel", "points"}}};
}

// The keys of its vector's own map act on the whole, since a diagonal is its own transpose.
DescriptionTable diagonal_table() {
  Form<Source> vector = source();
  vector.read = [](const Value& value) {
    refuse_number(value, "diagonal");
    const Description given = matrix_form().read(value);
    if (given.kind != Description::Kind::stored) value.refuse("`diagonal` takes a stored vector.");
    return given.source;
  };
  vector.schema = path().schema.either({R"({"$ref": "#/definitions/stored_matrix"})"});
  return {
      "diagonal",
      {{"diagonal", &Description::source, vector, "A vector"}},
      {.all_of = {"diagonal"}},
      [](const Members& members, Description& matrix) {
        const Value value = members.required("diagonal");
        const Description given = matrix_form().read(value);
        const double scale = matrix.scale * given.scale;
        if (!std::isnormal(scale) && matrix.scale != 0 && given.scale != 0 && given.scale != 1) {
          value.refuse("the product of the two `scale`s is out of range.");
        }
        matrix.scale = scale;
        matrix.conjugate = matrix.conjugate != given.conjugate;
      }};
}

// In the order of Description::Kind.
std::vector<DescriptionTable> description_tables() {
  std::vector<DescriptionTable> tables{
      embedded("stored_matrix", &Description::source, source()),
      kernel_table(),
      {"sum",
       {{"sum", &Description::terms, list(term_form(), false), "Matrices of one shape"}},
       {.all_of = {"sum"}}},
      {"blocks",
       {{"blocks", &Description::blocks, blocks_form(), "Rows of matrices, columns and 0s"}},
       {.all_of = {"blocks"}}},
      diagonal_table()};
  for (DescriptionTable& table : tables) {
    table.fields.emplace_back("scale", &Description::scale, number(), "Multiplies each entry");
    table.fields.emplace_back("transpose", &Description::transpose, flag(),
                              "Swaps rows and columns");
    table.fields.emplace_back("conjugate", &Description::conjugate, flag(), "Of complex entries");
  }
  return tables;
}

Form<Description> make_matrix_form() {
  // Static, since each copy of the form would copy what its functions capture.
  static const Form<Source> array = source();
  static const std::vector<DescriptionTable> tables = description_tables();
  const auto read = [](const Value& value) {
    if (!value.is(Node::Kind::map)) return Description(array.read(value));
    // A key that a table requires tells which the map is.
    std::vector<std::string> keys;
    for (const DescriptionTable& table : tables) {
      for (const Value& member : value.members()) {
        if (std::ranges::count(table.presence.all_of, member.key()) == 0) continue;
        Description matrix;
        matrix.kind = static_cast<Description::Kind>(&table - tables.data());
        table.read(value, matrix);
        return matrix;
      }
      for (const auto& field : table.fields) {
        if (std::ranges::count(keys, field.key) == 0) keys.push_back(field.key);
      }
    }
    const Members known(value, keys);
    value.refuse("the key `file` is missing, or else `kernel`, `sum`, `blocks` or `diagonal`.");
  };
  const auto settings = [](const Description& matrix) {
    Settings all =
        matrix.kind == Description::Kind::stored ? array.settings(matrix.source) : Settings{};
    if (!matrix.is_plain())
      all += tables.at(static_cast<std::size_t>(matrix.kind)).settings(matrix);
    return all;
  };
  Schema schema = path().schema.described("FILE or FILE:/path");
  for (const DescriptionTable& table : tables) schema = schema.either(table.schema());
  return {read, settings, schema.named("matrix")};
}

}  // namespace

const Form<Description>& matrix_form() {
  static const Form<Description> matrix = make_matrix_form();
  return matrix;
}

}  // namespace ladle::solvers
