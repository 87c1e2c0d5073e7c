#include "sort/expression/syntax.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tao/pegtl.hpp>
#include <utility>

#include "framework/core/error.hpp"

namespace ladle::sort {
namespace {

// It is flat: precedence is left to Postfix, so that the parser recurses only into brackets. No
// rule fails after one of its actions has run; it raises an error instead.
namespace grammar {

using namespace tao::pegtl;

struct Blank : star<space> {};
template <class Rule>
struct Token : seq<Rule, Blank> {};

struct Letter : sor<identifier_first, utf8::range<0x80, 0x10ffff>> {};
// PEGTL's own would end at any letter beyond ASCII.
template <char... Letters>
struct Keyword : seq<string<Letters...>, not_at<sor<Letter, digit>>> {};

struct And : Keyword<'a', 'n', 'd'> {};
struct Or : Keyword<'o', 'r'> {};
struct Not : Keyword<'n', 'o', 't'> {};
struct In : Keyword<'i', 'n'> {};
struct If : Keyword<'i', 'f'> {};
struct Else : Keyword<'e', 'l', 's', 'e'> {};
struct Truth : sor<Keyword<'T', 'r', 'u', 'e'>, Keyword<'F', 'a', 'l', 's', 'e'>> {};

struct Digits : seq<digit, star<opt<one<'_'>>, digit>> {};
struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, Digits> {};
struct Fraction : sor<seq<Digits, one<'.'>, opt<Digits>>, seq<one<'.'>, Digits>> {};
struct Number : sor<seq<Fraction, opt<Exponent>>, seq<Digits, Exponent>> {};
struct Radix : seq<one<'0'>, one<'x', 'X', 'o', 'O', 'b', 'B'>, plus<opt<one<'_'>>, xdigit>> {};
struct Integer : sor<Radix, Digits> {};
// Python would subtract its parts, if it took their leading zeros.
struct BareDate : seq<rep<4, digit>, rep<2, one<'-'>, rep<2, digit>>, not_at<digit>> {};

template <char Quote>
struct Unquoted : star<sor<seq<one<'\\'>, any>, not_one<Quote>>> {};
template <char Quote>
struct Quoted : if_must<one<Quote>, Unquoted<Quote>, one<Quote>> {};
struct Text : sor<Quoted<'\''>, Quoted<'"'>> {};
struct QuotedColumn : Quoted<'`'> {};
struct Name : seq<not_at<sor<And, Or, Not, In, If, Else>>, Letter, star<sor<Letter, digit>>> {};
struct Column : seq<Name> {};

struct Formula;
struct Item : seq<Formula> {};
struct Comma : one<','> {};
template <char Bracket>
struct Close : one<Bracket> {};
template <char Bracket>
struct Items
    : seq<Blank, star<not_at<one<Bracket>>, must<Item>, sor<Token<Comma>, at<must<one<Bracket>>>>>,
          Close<Bracket>> {};
struct OpenCall : seq<Name, Blank, one<'('>> {};
struct OpenGroup : one<'('> {};
struct OpenList : one<'['> {};
struct OpenIndex : one<'['> {};

struct Atom : sor<BareDate, Number, Integer, Truth, Text, QuotedColumn, seq<OpenCall, Items<')'>>,
                  Column, seq<OpenGroup, Items<')'>>, seq<OpenList, Items<']'>>> {};
struct Prefix : sor<Not, one<'+', '-', '~'>> {};
struct Operand : seq<star<Token<Prefix>>, must<Atom>, Blank, star<OpenIndex, Items<']'>, Blank>> {};
struct Infix : sor<And, Or, In, seq<Not, Blank, In>, two<'*'>, two<'/'>, two<'<'>, two<'>'>,
                   seq<one<'<', '>', '=', '!'>, one<'='>>,
                   one<'+', '-', '*', '/', '%', '&', '|', '^', '<', '>'>> {};
struct Chain : seq<Operand, star<Token<Infix>, Operand>> {};
struct Condition : seq<If> {};
struct Otherwise : seq<Else> {};
struct Alternative : seq<Formula> {};
struct Formula : seq<Chain, opt<Token<Condition>, Chain, must<Otherwise>, Blank, Alternative>> {};
struct Whole : seq<Blank, Formula, must<eof>> {};

template <class Rule>
constexpr const char* expected = "a value";
template <>
constexpr const char* expected<eof> = "an operator or the end";
template <>
constexpr const char* expected<Otherwise> = "`else`";
template <>
constexpr const char* expected<one<')'>> = "an operator or `)`";
template <>
constexpr const char* expected<one<']'>> = "an operator or `]`";
template <>
constexpr const char* expected<one<'\''>> = "a closing quote";
template <>
constexpr const char* expected<one<'"'>> = "a closing quote";
template <>
constexpr const char* expected<one<'`'>> = "a closing backtick";

}  // namespace grammar

using TermKind = Term::Kind;

constexpr int comparison = 4;

// Python's.
int precedence(const Term& term) {
  if (term.kind == TermKind::prefix) return term.word == "not" ? 3 : 11;
  static const std::map<std::string_view, int> levels{
      {"or", 1}, {"and", 2}, {"|", 5},  {"^", 6},  {"&", 7},   {"<<", 8}, {">>", 8},
      {"+", 9},  {"-", 9},   {"*", 10}, {"/", 10}, {"//", 10}, {"%", 10}, {"**", 12}};
  const auto level = levels.find(term.word);
  return level == levels.end() ? comparison : level->second;
}

// Dijkstra's shunting yard.
class Postfix {
 public:
  explicit Postfix(const Expression& expression) : expression_(expression) {}

  [[noreturn]] void refuse(Index place, const std::string& why) const {
    fail_usage("{}", expression_.complaint(place, why));
  }

  void add(Term term) { terms_.push_back(std::move(term)); }

  void add_quoted(TermKind kind, std::string_view quoted, Index place) {
    std::string text;
    for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
      if (quoted[i] == '\\' && std::string_view("\\'\"`").find(quoted[++i]) == std::string::npos) {
        refuse(place + Index(i) - 1, "a backslash may only go before a quote or a backslash.");
      }
      text += quoted[i];
    }
    if (kind == TermKind::column && text.empty()) refuse(place, "the backticks hold no name.");
    add({kind, text, place});
  }

  void add_prefix(Term term) {
    if (!waiting().empty() && waiting().back().word != "**" &&
        precedence(waiting().back()) > precedence(term)) {
      refuse(term.place, "this `not` needs parentheses around it and its operand.");
    }
    wait(std::move(term));
  }

  // A waiting comparison counts the links before it.
  void add_infix(Term term) {
    const int level = precedence(term);
    release_above(level == comparison || term.word == "**" ? level : level - 1);
    if (level == comparison && !waiting().empty() && precedence(waiting().back()) == comparison) {
      term.count = waiting().back().count + 1;
      add({TermKind::link, waiting().back().word, waiting().back().place});
      waiting().pop_back();
    }
    wait(std::move(term));
  }

  void open(Term term) {
    if (std::ssize(levels_) > most_expression_depth) refuse_depth(term.place);
    levels_.push_back({std::move(term)});
  }
  void end_operand() { release_above(0); }
  void end_item() {
    end_operand();
    ++levels_.back().opener.count;
  }
  void add_comma() { levels_.back().has_comma = true; }

  void close() {
    end_operand();
    const Level level = std::move(levels_.back());
    levels_.pop_back();
    const Term& term = level.opener;
    const bool is_one = term.count == 1 && !level.has_comma;
    if (term.kind == TermKind::index && !is_one) refuse(term.place, "an index is one integer.");
    if (term.word != "(" || !is_one) add(term);
  }

  std::vector<Term> finish() {
    end_operand();
    return std::move(terms_);
  }

 private:
  // What is within one pair of brackets.
  struct Level {
    Term opener;
    std::vector<Term> waiting;  // operators that lack their right operand
    bool has_comma = false;
  };

  std::vector<Term>& waiting() { return levels_.back().waiting; }

  void wait(Term term) {
    if (std::ssize(waiting()) >= most_expression_depth) refuse_depth(term.place);
    waiting().push_back(std::move(term));
  }

  void release_above(int level) {
    for (; !waiting().empty() && precedence(waiting().back()) > level; waiting().pop_back()) {
      const Term& term = waiting().back();
      add({term.kind, term.word, term.place});
      for (Index link = 0; link < term.count; ++link) add({TermKind::infix, "and", term.place});
    }
  }

  [[noreturn]] void refuse_depth(Index place) const {
    refuse(place, fmt::format("it is nested over {} deep. Give a part of it a name in `compute`.",
                              most_expression_depth));
  }

  const Expression& expression_;
  std::vector<Term> terms_;
  std::vector<Level> levels_{1};
};

// What each rule's text does to the expression so far.
template <TermKind K>
void add(Postfix& to, const std::string& text, Index place) {
  to.add({K, text, place});
}
template <TermKind K>
void add_quoted(Postfix& to, const std::string& text, Index place) {
  to.add_quoted(K, text, place);
}
template <TermKind K>
void open(Postfix& to, const std::string& text, Index place) {
  const auto end = K == TermKind::call ? text.find_first_of(" \t\n\v\f\r(") : text.size();
  if (K == TermKind::conditional) to.end_operand();
  to.open({K, text.substr(0, end), place});
}
template <void (Postfix::*Step)()>
void call(Postfix& to, const std::string& /*text*/, Index /*place*/) {
  (to.*Step)();
}
void refuse_date(Postfix& to, const std::string& text, Index place) {
  to.refuse(place,
            fmt::format("a date needs quotes: '{}'. To subtract, put spaces around `-`.", text));
}
void add_prefix(Postfix& to, const std::string& text, Index place) {
  to.add_prefix({TermKind::prefix, text, place});
}
void add_infix(Postfix& to, const std::string& text, Index place) {
  to.add_infix({TermKind::infix, text.starts_with("not") ? "not in" : text, place});
}

template <auto Effect>
struct Does {
  template <class Input>
  static void apply(const Input& input, Postfix& to) {
    Effect(to, input.string(), static_cast<Index>(input.position().byte));
  }
};

// clang-format off
template <class Rule> struct Action : tao::pegtl::nothing<Rule> {};
template <> struct Action<grammar::BareDate> : Does<refuse_date> {};
template <> struct Action<grammar::Number> : Does<add<TermKind::number>> {};
template <> struct Action<grammar::Integer> : Does<add<TermKind::integer>> {};
template <> struct Action<grammar::Truth> : Does<add<TermKind::truth>> {};
template <> struct Action<grammar::Column> : Does<add<TermKind::column>> {};
template <> struct Action<grammar::Text> : Does<add_quoted<TermKind::text>> {};
template <> struct Action<grammar::QuotedColumn> : Does<add_quoted<TermKind::column>> {};
template <> struct Action<grammar::Prefix> : Does<add_prefix> {};
template <> struct Action<grammar::Infix> : Does<add_infix> {};
template <> struct Action<grammar::OpenCall> : Does<open<TermKind::call>> {};
template <> struct Action<grammar::OpenGroup> : Does<open<TermKind::list>> {};
template <> struct Action<grammar::OpenList> : Does<open<TermKind::list>> {};
template <> struct Action<grammar::OpenIndex> : Does<open<TermKind::index>> {};
template <> struct Action<grammar::Item> : Does<call<&Postfix::end_item>> {};
template <> struct Action<grammar::Comma> : Does<call<&Postfix::add_comma>> {};
template <char C> struct Action<grammar::Close<C>> : Does<call<&Postfix::close>> {};
template <> struct Action<grammar::Condition> : Does<open<TermKind::conditional>> {};
template <> struct Action<grammar::Otherwise> : Does<call<&Postfix::end_operand>> {};
template <> struct Action<grammar::Alternative> : Does<call<&Postfix::close>> {};
// clang-format on

template <class Rule>
struct Control : tao::pegtl::normal<Rule> {
  template <class Input>
  [[noreturn]] static void raise(const Input& input, Postfix& to) {
    const bool assigns = !input.empty() && input.peek_char() == '=';
    to.refuse(static_cast<Index>(input.position().byte),
              fmt::format("{} must come here.{}", grammar::expected<Rule>,
                          assigns ? " `==` compares." : ""));
  }
};

}  // namespace

Expression::Expression(std::string text, std::string origin)
    : text_(std::move(text)), origin_(std::move(origin)) {
  Postfix postfix(*this);
  if (std::ssize(text_) > most_expression_characters) {
    postfix.refuse(most_expression_characters,
                   "it is too long. Give parts of it names in `compute`, or `join` a long list.");
  }
  tao::pegtl::parse<grammar::Whole, Action, Control>(tao::pegtl::memory_input(text_, ""), postfix);
  terms_ = postfix.finish();
}

std::vector<std::string> Expression::columns() const {
  std::vector<std::string> names;
  for (const Term& term : terms_) {
    if (term.kind == TermKind::column && std::count(names.begin(), names.end(), term.word) == 0) {
      names.push_back(term.word);
    }
  }
  return names;
}

std::string Expression::complaint(Index place, const std::string& why) const {
  constexpr Index reach = 30;
  const auto shown = [&](Range part) {
    std::string text;
    for (Index i = part.begin; i < part.end; ++i) {
      const auto letter = static_cast<unsigned char>(text_[i]);
      text += letter < ' ' ? ' ' : letter > '~' ? '?' : text_[i];
    }
    return text;
  };
  const Range near = intersect({place - reach, place + reach}, {0, std::ssize(text_)});
  return fmt::format("{}, at character {} ({}{} <here> {}{}): {}", origin_, place + 1,
                     near.begin > 0 ? "..." : "", shown({near.begin, place}),
                     shown({place, near.end}), near.end < std::ssize(text_) ? "..." : "", why);
}

}  // namespace ladle::sort
