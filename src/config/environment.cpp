#include "config/environment.h"

#include <absl/strings/ascii.h>

namespace weir::config {

std::string Environment::get(std::string_view name) const {
  if (const auto found = from_file_.find(name); found != from_file_.end()) return found->second;
  if (name.empty() || !process_) return "";
  std::string value = process_(std::string{name}).value_or("");
  absl::StripAsciiWhitespace(&value);
  return value;
}

void Environment::apply_to(Node& root) {
  if (const Node* variables = root.find("environment_variables")) {
    for (Node variable : variables->children) {
      substitute(variable);
      if (variable.kind == Node::Kind::scalar) from_file_[variable.key] = variable.text;
    }
  }
  substitute(root);
}

void Environment::substitute(Node& node) const {
  constexpr std::string_view kPrefix = "os.environ/";
  for (Node& child : node.children) substitute(child);
  if (!node.text.starts_with(kPrefix)) return;
  const std::string name = node.text.substr(kPrefix.size());
  const std::string value = get(name);
  node.kind = value.empty() ? Node::Kind::unset : Node::Kind::scalar;
  node.text = value.empty() ? name : value;
  node.from_variable = true;
}

}  // namespace weir::config
