#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/io/files/file.hpp"
#include "framework/job/node.hpp"

namespace ladle {

struct HeldArrays;

using Environment = std::map<std::string, std::string>;

// A job file, and all else that its meaning depends on.
struct Document {
  std::string name;  // as the user gave it
  Path folder;       // absolute
  std::string text;
  Environment environment;
  std::map<std::string, std::shared_ptr<const HeldArrays>> held;  // by the names that it uses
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

  std::size_t word_among(const std::vector<std::string>& words) const;  // in any letter case

  std::vector<Value> items() const;  // a list's, or else this one value
  std::vector<Value> members() const;

 private:
  const Document* document_;
  const Node* node_;
  std::string key_;
  int line_;
};

// A map that holds none but the given keys. A key whose value is null counts as left out.
class Members {
 public:
  Members(const Value& map, const std::vector<std::string>& keys);

  const Value& map() const { return map_; }
  std::optional<Value> operator[](std::string_view key) const;
  Value required(std::string_view key) const;

 private:
  Value map_;
  std::vector<Value> members_;
};

}  // namespace ladle
