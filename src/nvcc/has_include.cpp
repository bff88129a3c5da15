#include "cachecc/nvcc/has_include.hpp"

#include <unordered_map>

namespace cachecc {
namespace {

/// `__has_include`, or a macro that hands one of its arguments on to such a name.
struct Asker {
  std::string_view name;
  std::size_t argument;

  bool operator==(const Asker&) const = default;
};

/// `text` follows the opening parenthesis.
std::string_view nth_argument(std::string_view text, std::size_t wanted) {
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') i = std::min(text.find('"', i + 1), text.size() - 1);
    if (depth == 0 && (text[i] == ',' || text[i] == ')')) {
      if (wanted-- == 0) return trim(text.substr(start, i - start));
      if (text[i] == ')') break;
      start = i + 1;
    }
    depth += static_cast<int>(text[i] == '(') - static_cast<int>(text[i] == ')');
  }
  return {};
}

bool follows_defined(std::string_view before) {
  before = trim(before);
  if (before.ends_with('(')) before = trim(before.substr(0, before.size() - 1));
  return before.ends_with("defined");
}

class Search {
 public:
  explicit Search(const std::vector<Expansion>& expansions) : expansions_(expansions) {
    for (const Expansion& macro : expansions)
      if (!macro.name.empty() && !macro.takes_arguments) objects_.emplace(macro.name, macro.body);
  }

  std::optional<std::vector<HeaderQuestion>> run() {
    for (std::size_t next = 0; next < askers_.size();) {  // the list grows on the way
      const Asker asker = askers_[next++];
      for (std::size_t index = 0; index < expansions_.size(); ++index)
        if (!follow_uses(asker, index)) return std::nullopt;
    }
    return questions_;
  }

 private:
  bool follow_uses(const Asker& asker, std::size_t index) {
    const Expansion& user = expansions_[index];
    const std::string_view body = user.body;
    for (std::size_t at = 0; (at = body.find(asker.name, at)) != std::string_view::npos; ++at) {
      std::string_view after = body.substr(at + asker.name.size());
      if ((at > 0 && is_name_char(body[at - 1])) || (!after.empty() && is_name_char(after[0])) ||
          follows_defined(body.substr(0, at)))
        continue;
      after = trim(after);
      if (after.empty() && !user.name.empty() && !user.takes_arguments)
        add_asker({user.name, asker.argument});
      else if (!take(after, "(") ||
               !follow_argument(asker, nth_argument(after, asker.argument), index, 0))
        return false;
    }
    return true;
  }

  bool follow_argument(const Asker& asker, std::string_view argument, std::size_t index,
                       int depth) {
    const Expansion& user = expansions_[index];
    if (const auto header = take_header_name(argument)) {
      questions_.push_back({*header, index});
      // Only the built-in, used in an #if, takes <...> as it stands.
      const bool literal = header->quoted || (depth == 0 && user.name.empty() &&
                                              asker.name.starts_with("__has_include"));
      return argument.empty() && (literal || !holds_macro(header->name, user));
    }
    const auto parameter = std::find(user.parameters.begin(), user.parameters.end(), argument);
    if (depth == 0 && parameter != user.parameters.end()) {
      add_asker({user.name, static_cast<std::size_t>(parameter - user.parameters.begin())});
      return true;
    }
    if (argument.empty() || depth > kMaxDepth ||
        !std::all_of(argument.begin(), argument.end(), is_name_char))
      return false;
    const auto [first, last] = objects_.equal_range(argument);
    return std::all_of(first, last, [&](const auto& macro) {
      return follow_argument(asker, macro.second, index, depth + 1);
    });
  }

  bool holds_macro(std::string_view name, const Expansion& user) const {
    while (take_while(name, [](char c) { return !is_name_char(c); }), !name.empty()) {
      const std::string_view word = take_while(name, is_name_char);
      if (objects_.contains(word) || has(user.parameters, word)) return true;
    }
    return false;
  }

  void add_asker(const Asker& asker) {
    if (std::find(askers_.begin(), askers_.end(), asker) == askers_.end()) askers_.push_back(asker);
  }

  static constexpr int kMaxDepth = 4;

  const std::vector<Expansion>& expansions_;
  std::unordered_multimap<std::string_view, std::string_view> objects_;
  std::vector<Asker> askers_{{"__has_include", 0}, {"__has_include_next", 0}};
  std::vector<HeaderQuestion> questions_;
};

}  // namespace

std::optional<std::vector<HeaderQuestion>> find_header_questions(
    const std::vector<Expansion>& expansions) {
  return Search(expansions).run();
}

}  // namespace cachecc
