#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "core/text.h"
#include "core/units.h"

namespace weir {

// Reads the members of a JSON object or the parameters of a query. A member that is absent, null or
// wrong reads as empty. Read everything, then call check() before using any of it.
class Fields {
 public:
  enum class Source : std::uint8_t { body, query };  // In a query, numbers and flags are text.

  // `prefix` is the object's path with its final dot, such as "[3].".
  explicit Fields(const json::object& object, std::string prefix = {}, Source source = Source::body)
      : object_{object}, prefix_{std::move(prefix)}, source_{source} {}

  const json::value* value(std::string_view name);
  std::string_view text(std::string_view name);  // At most kNameBytesMax.
  std::vector<std::string_view> texts(std::string_view name);
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least = 0,
                                      std::int64_t most = kAmountMax);
  std::optional<bool> flag(std::string_view name);
  std::optional<Time> time(std::string_view name);
  // The end of a duration such as "30d" that starts at `from`.
  std::optional<Time> time_after(std::string_view name, Time from);

  // For a function that reads a value as limits/limit_json.h does.
  template <typename T>
  std::optional<T> read(std::string_view name,
                        Result<T> (*reader)(const json::value&, std::string_view)) {
    const json::value* given = value(name);
    if (given == nullptr) return std::nullopt;
    Result<T> result = reader(*given, prefix_ + std::string{name});
    if (result) return std::move(*result);
    fail(result.error());
    return std::nullopt;
  }

  void require(std::initializer_list<std::string_view> names);
  void allow(std::initializer_list<std::string_view> names);  // Accepted, and not read.
  void fail(std::string_view name, std::string_view problem);
  void fail(Error error);

  // The first problem, as a 400 that names its field.
  [[nodiscard]] Result<> problem() const;
  // The same, counting as a problem any member that nothing has read. That comes ahead of a
  // missing member, since it is usually the cause.
  [[nodiscard]] Result<> check() const;

 private:
  const json::object& object_;
  std::string prefix_;
  Source source_;
  boost::container::small_vector<std::string_view, 16> known_;
  std::optional<Error> problem_;
};

bool is_missing_field(const Error& error);

}  // namespace weir
