#include "solvers/job/fields.hpp"

#include <algorithm>

#include "framework/job/paths.hpp"
#include "solvers/described/form.hpp"

namespace ladle::solvers {

using namespace form;

namespace {

template <class Fits>
Form<double> number_that(Fits fits, const char* what) {
  Form<double> bounded = number();
  bounded.read = [=](const Value& value) {
    if (!fits(value.number())) value.expected(what);
    return value.number();
  };
  return bounded;
}

struct ComplexParts {
  double real = 0;
  double imag = 0;
};

Form<Shift> shift() {
  const Form<double> real = number();
  const Form<Source> each = source();
  const Form<ComplexParts> parts =
      map<ComplexParts>({"complex",
                         {{"real", &ComplexParts::real, real, "Default: 0"},
                          {"imag", &ComplexParts::imag, real, "Default: 0"}},
                         {.any_of = {"real", "imag"}}});
  const auto read = [=](const Value& value) -> Shift {
    if (!value.is(Node::Kind::map)) {
      // A file's name has a suffix or a folder, which a mistyped number seldom has.
      const std::string& text = value.text();
      const bool names_file = text.find_first_of("./:") != std::string::npos &&
                              text.find_first_not_of("0123456789+-.,eE_ij") != std::string::npos;
      const bool is_word = text == ".nan" || text.ends_with(".inf");
      return names_file && !is_word ? Shift(each.read(value)) : Shift(value.number());
    }
    const auto is_part = [](const Value& key) {
      return key.key() == "real" || key.key() == "imag";
    };
    if (std::ranges::none_of(value.members(), is_part)) return each.read(value);
    const ComplexParts both = parts.read(value);
    return {both.real, both.imag};
  };
  const auto settings = [=](const Shift& given) {
    if (given.each) return each.settings(*given.each);
    if (given.number.imag() == 0) return real.settings(given.number.real());
    return parts.settings({given.number.real(), given.number.imag()});
  };
  return {read, settings, real.schema.either(parts.schema).either(each.schema)};
}

// What is written anyway may be named too, and is then no part of the settings.
Form<Wanted> wanted() {
  const std::vector<std::pair<std::string, bool Wanted::*>> further{
      {"inverse", &Wanted::inverse},
      {"inverse_diagonal", &Wanted::inverse_diagonal},
      {"quadratic_form", &Wanted::quadratic_form},
      {"factors", &Wanted::factors},
      {"covariance", &Wanted::covariance},
      {"inertia", &Wanted::inertia}};
  const std::vector<Result> usual{
      Result::x,      Result::backward_error, Result::residual_norm, Result::rcond,
      Result::logdet, Result::sign,           Result::rank,          Result::info};
  std::vector<std::string> words;
  words.reserve(further.size() + usual.size());
  for (const auto& one : further) words.push_back(one.first);
  for (const Result result : usual) words.emplace_back(name_of(result));
  const auto read = [=](const Value& value) {
    Wanted want;
    for (const Value& item : value.items()) {
      const std::size_t word = item.word_among(words);
      if (word < further.size()) want.*further[word].second = true;
      if (word >= further.size()) want.usual.push_back(usual[word - further.size()]);
    }
    return want;
  };
  return {read, switches(further).settings, words_schema(words).listed()};
}

}  // namespace

Form<Spec> fields() {
  std::vector<std::pair<std::string, Method>> methods{{"auto", Method::automatic}};
  for (const Method each : factorizations()) methods.emplace_back(name_of(each), each);
  const auto method = choice(methods);
  const auto triangle = choice<Triangle>({{"lower", Triangle::lower}, {"upper", Triangle::upper}});
  const auto symmetry =
      choice<Symmetry>({{"symmetric", Symmetry::symmetric}, {"hermitian", Symmetry::hermitian}});
  const auto precision = choice<Precision>({{"double", Precision::double_precision},
                                            {"single", Precision::single_precision},
                                            {"mixed", Precision::mixed}});
  const auto system = choice<SystemOp>({{"plain", SystemOp::plain},
                                        {"transposed", SystemOp::transposed},
                                        {"adjoint", SystemOp::adjoint}});
  const auto omit = switches<Omitted>({{"x", &Omitted::x}});
  const auto ridge = number_that([](double x) { return x >= 0; }, "a number, 0 or more");
  const auto fraction = number_that([](double x) { return x >= 0 && x < 1; },
                                    "a fraction from 0 up to 1, such as 1e-10");
  return map<Spec>(
      {"solve",
       {{"a", &Spec::a, matrix_form(), "(n, n), (m, n) or (batch, n, n)"},
        {"b", &Spec::b, matrix_form(), "The right-hand sides"},
        {"method", &Spec::method, method, "auto moves to a more robust method when it must"},
        {"triangle", &Spec::triangle, triangle, "a is symmetric, and only this half is read"},
        {"symmetry", &Spec::symmetry, symmetry, "Of a complex matrix with a triangle"},
        {"shift", &Spec::shift, shift(),
         "Added to the diagonal: a number, {real, imag}, or a source of n numbers"},
        {"precision", &Spec::precision, precision,
         "mixed factors in single, and refines to double"},
        {"want", &Spec::want, wanted(), "Further results"},
        {"factors", &Spec::factors, source(), "An earlier output that holds factors"},
        {"block_size", &Spec::block_size, integer(1), "Panel width. Default: calibrated"},
        {"system", &Spec::system, system, "Solve with the transpose or the adjoint of a"},
        {"omit", &Spec::omit, omit, "Results to check, but not to write"},
        {"weights", &Spec::weights, source(), "Of each row's squared residual"},
        {"ridge", &Spec::ridge, ridge, "The weight of the squared norm of x"},
        {"rank_tolerance", &Spec::rank_tolerance, fraction,
         "Singular values under this fraction of the largest count as zero"},
        {"output", &Spec::output, output(), "FILE or FILE:/group"}},
       {.all_of = {"output"}, .any_of = {"a", "factors"}}});
}

}  // namespace ladle::solvers
