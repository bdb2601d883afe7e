#include "config/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace weir::config {
namespace {

using Kind = Node::Kind;

constexpr std::size_t kDepthMax = 32;
constexpr std::size_t kExpandedBytesMax = std::size_t{32} << 20;
constexpr std::size_t kKeyBytesMax = 256;

// Builds the tree from the parser's events. An exception is the only way to stop the parser.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(Report& report) : report_{report} {}
  Node take_root() { return std::exchange(root_, {}); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(mark, {}, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    open(mark, {.kind = Kind::scalar, .quoted = tag != "?", .text = value}, anchor);
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException{mark, "an alias is inside its anchor"};
    open(mark, found->second, YAML::NullAnchor);
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, {.kind = Kind::list}, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, {.kind = Kind::map}, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override {
    pair_up(open_.back().node);
    close();
  }

 private:
  struct Unfinished {
    Node node;
    YAML::anchor_t anchor;
  };

  void open(const YAML::Mark& mark, Node node, YAML::anchor_t anchor) {
    mark_ = mark;
    node.line = mark.line + 1;
    node.anchored = anchor != YAML::NullAnchor;
    count(node, open_.size());
    open_.push_back({std::move(node), anchor});
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.anchored) {
      count(node, open_.size());
      anchors_[anchor] = node;
    }
    (open_.empty() ? root_ : open_.back().node.children.emplace_back()) = std::move(node);
  }

  void count(const Node& node, std::size_t depth) {
    bytes_ += sizeof(Node) + node.key.size() + node.text.size();
    if (depth > kDepthMax) {
      throw YAML::ParserException{mark_, fmt::format("nested more than {} deep", kDepthMax)};
    }
    if (bytes_ > kExpandedBytesMax) {
      throw YAML::ParserException{mark_, "too many values, with aliases expanded"};
    }
    for (const Node& child : node.children) count(child, depth + 1);
  }

  // Turns a map's alternating keys and values into members.
  void pair_up(Node& map) {
    std::vector<Node> items = std::exchange(map.children, {});
    std::vector<Node> merged;
    std::set<std::string> names;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
      const Node& key = items[i];
      Node& value = items[i + 1];
      if (!check_key(key, value)) continue;
      value.key = key.text;
      value.line = key.line;
      if (key.text == "<<") {
        collect_merged(std::move(value), merged);
      } else if (names.insert(key.text).second) {
        map.children.push_back(std::move(value));
      } else {
        report_.error(key.line, fmt::format("{} is given twice; keep one", key.text));
      }
    }
    for (Node& member : merged) {
      if (names.insert(member.key).second) map.children.push_back(std::move(member));
    }
  }

  void collect_merged(Node source, std::vector<Node>& members) {
    if (source.kind != Kind::map && source.kind != Kind::list) {
      report_.error(source.line, "<< must be followed by a mapping or a list of mappings");
    }
    for (Node& child : source.children) {
      if (source.kind == Kind::list) {
        collect_merged(std::move(child), members);
      } else {
        members.push_back(std::move(child));
      }
    }
  }

  // Slips such as {api_key:sk-1} and {tpm: 100,000} are valid YAML that means something else.
  bool check_key(const Node& key, const Node& value) {
    const bool is_alone = value.kind == Kind::null && !key.quoted;
    const std::size_t separator = key.text.find_first_of(":=");
    if (key.kind != Kind::scalar || key.text.size() > kKeyBytesMax) {
      report_.error(key.line, fmt::format("a key must be text of up to {} bytes", kKeyBytesMax));
    } else if (is_alone && separator != std::string::npos) {
      report_.error(key.line, fmt::format("{} must be followed by a colon and a space",
                                          key.text.substr(0, separator)));
    } else if (is_alone && key.digits()) {
      report_.error(key.line, "a comma splits a number in two; write 1000 or 0.5");
    } else {
      return true;
    }
    return false;
  }

  Report& report_;
  Node root_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  YAML::Mark mark_;
  std::size_t bytes_ = 0;
};

std::string_view likely_cause(std::string_view yaml) {
  if (yaml.find("\n\t") != std::string_view::npos) return "; indent with spaces, not tabs";
  if (yaml.find("\u00a0") != std::string_view::npos) return "; the file has a no-break space";
  if (yaml.starts_with("```")) return "; remove the ``` lines around it";
  return "";
}

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

std::optional<std::string> Node::digits() const {
  if (kind != Kind::scalar || text.find_first_not_of("0123456789_.eE+-") != std::string::npos) {
    return std::nullopt;
  }
  std::string plain = text.substr(text.starts_with('+') ? 1 : 0);
  std::erase(plain, '_');
  double unused = 0;
  return absl::SimpleAtod(plain, &unused) ? std::optional{plain} : std::nullopt;
}

std::optional<double> Node::number() const {
  double value = 0;
  return absl::SimpleAtod(digits().value_or(""), &value) ? std::optional{value} : std::nullopt;
}

std::optional<bool> Node::flag() const {
  const std::string word = kind == Kind::scalar ? absl::AsciiStrToLower(text) : "";
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool Node::is_off() const { return flag() == false || (text.empty() && children.empty()); }

std::optional<Node> parse_document(std::string_view yaml, Report& report) {
  // yaml-cpp notices an unclosed quote only if the text does not end with a line break.
  std::string text{yaml.substr(0, yaml.find_last_not_of(" \t\r\n") + 1)};
  // Nor does it take a lone CR for one, so a first comment would swallow the file.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::istringstream stream{text};
  try {
    YAML::Parser parser{stream};
    Builder builder{report};
    parser.HandleNextDocument(builder);
    Node root = builder.take_root();
    parser.HandleNextDocument(builder);
    const Node rest = builder.take_root();
    if (rest.kind == Kind::null && !parser) {
      // More likely a failed write than a wish to drop every model and limit.
      if (root.kind == Kind::null) report.error(1, "the file is empty");
      return root;
    }
    report.error(rest.line,
                 "a second YAML document starts here; check the indentation and any ---");
  } catch (const YAML::Exception& failure) {
    report.error(std::max(failure.mark.line + 1, 1),
                 fmt::format("cannot be read as YAML: {}{}", failure.msg, likely_cause(text)));
  }
  return std::nullopt;
}

}  // namespace weir::config
