#include "scheduler/jobfile/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "framework/core/error.hpp"

namespace ladle::scheduler {
namespace {

// A node, and its measures with every alias written out.
struct Measured {
  std::shared_ptr<const Node> node;
  Bytes size = 0;
  int depth = 0;
};

// yaml-cpp's own tree keeps repeated keys, knows no merge keys, and lets an alias hold itself.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, const std::string& file) : text_(text), file_(file) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";  // which marks do not count
    if (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
  }

  std::shared_ptr<const Node> root() const { return root_ ? root_ : std::make_shared<Node>(); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp finds documents without end in some text that it cannot read.
    if (mark.pos == document_start_) refuse(mark.line + 1, "this is not valid YAML.");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open({.line = mark.line + 1}, anchor);
    close();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    open({Node::Kind::scalar, mark.line + 1, text, tag == "!" || tag.ends_with(":str")}, anchor);
    check_tag(mark, tag);
    if (text.find('\0') != std::string::npos) refuse(mark.line + 1, "this holds a NUL character.");
    close();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark.line + 1, "an alias stands inside its own anchor.");
    grow(found->second.size, found->second.depth, mark.line + 1);
    add(found->second, mark.line + 1);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    check_tag(mark, tag);
    open({Node::Kind::list, mark.line + 1}, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    check_tag(mark, tag);
    open({Node::Kind::map, mark.line + 1}, anchor);
  }
  void OnMapEnd() override {
    apply_merges(open_.back());
    close();
  }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Bytes size_before = 0;
    int depth = 1;
    std::optional<Node::Child> key;  // that waits for its value
    std::map<std::string, int> key_lines;
    std::vector<Node::Child> merges;
  };

  [[noreturn]] void refuse(int line, const std::string& why) const {
    fail_usage("{}:{}: {}", file_, line, why);
  }

  void check_tag(const YAML::Mark& mark, const std::string& tag) const {
    // YAML drops a lone `!`, which would turn a condition into its opposite.
    if (tag == "!" &&
        text_.substr(std::min<std::size_t>(mark.pos, text_.size())).starts_with("! ")) {
      refuse(mark.line + 1,
             "a leading `!` means nothing in a job file. `not` negates a condition.");
    }
    if (tag.size() <= 1 || tag.starts_with("tag:yaml.org,2002:")) return;
    refuse(mark.line + 1, fmt::format("the tag {} means nothing in a job file.", tag));
  }

  void grow(Bytes size, int depth, int line) {
    size_ += size;
    if (size_ > largest_expansion) {
      refuse(line, fmt::format("with its aliases written out, the file is larger than {}.",
                               format_size(largest_expansion)));
    }
    if (std::ssize(open_) + depth > deepest_nesting) {
      refuse(line, fmt::format("this is nested more than {} deep.", deepest_nesting));
    }
  }

  void open(Node node, YAML::anchor_t anchor) {
    constexpr Bytes size_of_a_node = 32;
    const Bytes before = size_;
    grow(size_of_a_node + std::ssize(node.text), 1, node.line);
    open_.push_back({std::move(node), anchor, before});
  }

  void close() {
    Open& last = open_.back();
    const Measured done{std::make_shared<Node>(std::move(last.node)), size_ - last.size_before,
                        last.depth};
    if (last.anchor != YAML::NullAnchor) anchors_[last.anchor] = done;
    open_.pop_back();
    add(done, done.node->line);
  }

  void add(const Measured& value, int line) {
    if (open_.empty()) {
      if (value.node->kind == Node::Kind::null) return;
      if (root_) refuse(line, "this is a second YAML document. Give each a file of its own.");
      root_ = value.node;
      return;
    }
    Open& parent = open_.back();
    parent.depth = std::max(parent.depth, value.depth + 1);
    if (parent.node.kind == Node::Kind::list) {
      parent.node.children.push_back({"", line, value.node});
    } else if (!parent.key) {
      begin_member(parent, *value.node, line);
    } else {
      parent.key->node = value.node;
      (parent.key->key == "<<" ? parent.merges : parent.node.children).push_back(*parent.key);
      parent.key.reset();
    }
  }

  void begin_member(Open& map, const Node& key, int line) const {
    if (key.kind != Node::Kind::scalar) refuse(line, "a key must be a word.");
    const auto [first, is_new] = map.key_lines.emplace(key.text, line);
    if (!is_new) {
      refuse(line, fmt::format("the key `{}` is repeated from line {}.", key.text, first->second));
    }
    map.key = {key.text, line};
  }

  // A map's own keys win over merged ones, and earlier merged ones over later.
  void apply_merges(Open& map) const {
    for (const Node::Child& merge : map.merges) {
      const bool several = merge.node->kind == Node::Kind::list;
      for (const Node::Child& source : several ? merge.node->children : std::vector{merge}) {
        if (source.node->kind != Node::Kind::map) refuse(merge.line, "`<<` can merge only maps.");
        for (const Node::Child& member : source.node->children) {
          if (map.key_lines.emplace(member.key, member.line).second) {
            map.node.children.push_back(member);
          }
        }
      }
    }
  }

  std::string_view text_;
  const std::string& file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Measured> anchors_;
  std::shared_ptr<const Node> root_;
  Bytes size_ = 0;
  int document_start_ = -1;
};

// yaml-cpp scans every open bracket of a line before it tells of the first.
void check_brackets(const std::string& text, const std::string& file) {
  constexpr Index most_open = 10'000;  // some may be in names
  Index open = 0;
  int line = 1;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '[' || letter == '{') ++open;
    if ((letter == ']' || letter == '}') && open > 0) --open;
    if (open > most_open) {
      fail_usage("{}:{}: this is nested more than {} deep.", file, line, deepest_nesting);
    }
  }
}

// The usual causes of a syntax error, which yaml-cpp does not name.
const char* hint_for(const std::string& text, const YAML::Exception& error) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 0; number <= error.mark.line; ++number) std::getline(lines, line);
  if (line.find('\t') < line.find_first_not_of(" \t")) return " Indent with spaces, not tabs.";
  if (line.starts_with("```")) return " Remove the ``` lines.";
  if (text.find("\u00a0") != std::string::npos) return " The file holds no-break spaces.";
  if (line.find("${") != std::string::npos) return " Inside [] or {}, quote a path with ${NAME}.";
  if (line.find(" `") != std::string::npos)
    return " Quote an expression that starts with a backtick.";
  if (line.find(" *") != std::string::npos) return " Quote a path that starts with *.";
  if (line.find('{') != std::string::npos &&
      (line.find("where:") != std::string::npos || line.find("compute:") != std::string::npos)) {
    return " Inside {}, quote an expression that has brackets or commas.";
  }
  return "";
}

}  // namespace

std::shared_ptr<const Node> parse_yaml(const std::string& text, const std::string& file) {
  if (std::ssize(text) > largest_job_file) {
    fail_usage("{}: a job file may have up to {}. Split it; several files form one batch.", file,
               format_size(largest_job_file));
  }
  // A lone CR ends a line in YAML, but not for yaml-cpp.
  if (text.find('\n') == std::string::npos && text.find('\r') != std::string::npos) {
    std::string lines = text;
    std::replace(lines.begin(), lines.end(), '\r', '\n');
    return parse_yaml(lines, file);
  }
  check_brackets(text, file);
  TreeBuilder builder(text, file);
  try {
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) continue;
  } catch (const YAML::Exception& error) {
    fail_usage("{}:{}: this is not valid YAML: {}.{}", file, std::max(error.mark.line, 0) + 1,
               error.msg, hint_for(text, error));
  }
  return builder.root();
}

}  // namespace ladle::scheduler
