#pragma once

#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/io/file.hpp"
#include "scheduler/jobfile/yaml.hpp"

namespace ladle::scheduler {

using Environment = std::map<std::string, std::string>;

// A job file, and all else that its meaning depends on.
struct Document {
  std::string name;  // as the user gave it
  Path folder;       // absolute
  std::string text;
  Environment environment;
};

std::optional<Index> parse_integer(std::string_view text);  // also "1e6" and "1_000"
std::optional<double> parse_number(std::string_view text);

// A value in a job file. Asking it for a type that it is not is a usage error that gives its place.
class Value {
 public:
  Value(const Document& document, const Node& node, std::string key, int line)
      : document_(&document), node_(&node), key_(std::move(key)), line_(line) {}

  const Document& document() const { return *document_; }
  const std::string& key() const { return key_; }
  int line() const { return line_; }
  bool is(Node::Kind kind) const { return node_->kind == kind; }
  bool quoted() const { return node_->quoted; }

  std::string where() const;  // "jobs.yaml:4"
  [[noreturn]] void refuse(const std::string& why) const;
  [[noreturn]] void expected(std::string_view what) const;

  const std::string& text() const;  // may be empty
  const std::string& name() const;  // may not
  Index integer(Index least, Index most = std::numeric_limits<Index>::max()) const;
  double number() const;  // finite
  Bytes size() const;
  bool flag() const;
  std::optional<bool> as_flag() const;

  // Words are matched in any letter case.
  template <class T>
  T choice(std::initializer_list<std::pair<const char*, T>> choices) const {
    std::vector<std::string> words;
    for (const auto& choice : choices) words.emplace_back(choice.first);
    return choices.begin()[word_among(words)].second;
  }

  std::vector<Value> items() const;  // a list's, or else this one value
  std::vector<Value> members() const;

 private:
  std::size_t word_among(const std::vector<std::string>& words) const;

  const Document* document_;
  const Node* node_;
  std::string key_;
  int line_;
};

// A map that holds none but the given keys. A key whose value is null counts as left out.
class Fields {
 public:
  Fields(const Value& map, const std::vector<std::string>& keys);

  std::optional<Value> operator[](std::string_view key) const;
  Value required(std::string_view key) const;

 private:
  Value map_;
  std::vector<Value> members_;
};

}  // namespace ladle::scheduler
