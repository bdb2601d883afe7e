#include "http/reader.h"

#include <algorithm>
#include <cstring>

#include "http/resources.h"

namespace weir::http {
namespace {

constexpr std::size_t kFirstBytes = std::size_t{4} * 1024;
constexpr std::size_t kStreamBytes = std::size_t{32} * 1024;
// What a declared length is believed for, once the first buffer has really been filled.
constexpr std::size_t kTrustedBytes = std::size_t{128} * 1024;
constexpr std::size_t kGrowth = 4;

char* move_bytes(std::span<char>& bytes, char* to) {
  if (!bytes.empty() && bytes.data() != to) std::memmove(to, bytes.data(), bytes.size());
  bytes = {to, bytes.size()};
  return to + bytes.size();
}

bool is_informational(int status) { return status / 100 == 1 && status != 101; }

class Deadline {
 public:
  explicit Deadline(Patience patience) : patience_{patience} {}

  // Null once it has passed.
  std::optional<Instant> after_receiving(std::size_t body_bytes) {
    const Instant now = steady_now();
    const Micros longest = bounded(patience_.longest);
    if (due_ == Instant::max()) return due_ = now + longest;
    const double earned =
        static_cast<double>(patience_.per_byte.count()) * static_cast<double>(body_bytes);
    const Micros missing = now + longest - due_;
    due_ += earned < static_cast<double>(missing.count()) ? Micros{static_cast<Micros::rep>(earned)}
                                                          : missing;
    if (due_ < now) return std::nullopt;
    return due_;
  }

 private:
  Patience patience_;
  Instant due_ = Instant::max();
};

}  // namespace

Reader::Reader(Parser::Kind kind, std::size_t max_head_bytes)
    : parser_{Parser::make(kind)}, max_head_bytes_{max_head_bytes} {}

Task<Fault> Reader::read(Channel& channel, Until goal, Patience patience,
                         std::size_t max_body_bytes) {
  streaming_ = goal == Until::some_body || goal == Until::body_discarded;
  Deadline deadline{patience};
  std::size_t gained = 0;
  while (true) {
    if (const auto result = outcome(goal, max_body_bytes)) co_return *result;
    if (goal == Until::body_discarded) drop_body();
    const auto due = deadline.after_receiving(gained);
    if (!due) co_return Fault::timed_out;
    if (!channel.may_read()) park();
    const Fault fault = co_await channel.readable(*due);
    if (fault != Fault::none) co_return fault;
    const std::size_t before = body_.size();
    const std::span<char> space = free_space();
    if (space.empty()) co_return drop_for_want_of_memory();
    const Transfer transfer = channel.read(space);
    if (!streaming_) co_await Reactor::current().convoy.halt(body_.size() + transfer.bytes);
    accept(transfer);
    gained = body_.size() - before;
  }
}

std::optional<Fault> Reader::outcome(Until goal, std::size_t max_body_bytes) const {
  const Message& parsed = message();
  if (body_.size() > max_body_bytes ||
      (goal == Until::whole_body &&
       parsed.bytes_to_come.value_or(0) > max_body_bytes - body_.size())) {
    return Fault::body_too_large;
  }
  if (parsed.complete || (goal == Until::first_byte && has_begun_) ||
      (goal == Until::head && parsed.has_head) || (goal == Until::some_body && !body_.empty())) {
    return Fault::none;
  }
  if (fault_ != Fault::none) return fault_;
  return std::nullopt;
}

void Reader::receive(Channel& channel) { accept(channel.read(free_space())); }

Fault Reader::drop_for_want_of_memory() {
  body_ = unparsed_ = {};
  buffer_.release();
  return fault_ = Fault::no_memory;
}

void Reader::accept(Transfer transfer) {
  if (transfer.io == Io::done) {
    unparsed_ = {unparsed_.data(), unparsed_.size() + transfer.bytes};
    parse();
  } else if (transfer.io == Io::closed) {
    parser_->end_input();
    fault_ = Fault::closed;
  } else if (transfer.io == Io::failed) {
    fault_ = Fault::broken;
  }
}

void Reader::parse() {
  const Message& parsed = message();
  if (!parsed.has_head) parse_head();
  if (parsed.has_head && !parsed.complete && !unparsed_.empty() && fault_ == Fault::none) {
    parser_->parse(unparsed_, body_);
    // What is left is a chunk's size line or the trailers.
    if (!parsed.complete && unparsed_.size() > max_head_bytes_) fault_ = Fault::head_too_large;
  }
  if (!parsed.problem.empty()) fault_ = Fault::malformed;
}

void Reader::parse_head() {
  const Message& parsed = message();
  // Some clients send a line end after a body.
  while (!has_begun_ && !unparsed_.empty() && (unparsed_[0] == '\r' || unparsed_[0] == '\n')) {
    unparsed_ = unparsed_.subspan(1);
  }
  while (!unparsed_.empty()) {
    has_begun_ = true;
    // The parser is shown no more than the limit allows.
    std::span<char> shown =
        unparsed_.first(std::min(unparsed_.size(), max_head_bytes_ - head_bytes_));
    const std::size_t offered = shown.size();
    parser_->parse(shown, body_);
    head_bytes_ += offered - shown.size();
    unparsed_ = unparsed_.subspan(offered - shown.size());
    if (!parsed.has_head && head_bytes_ + unparsed_.size() >= max_head_bytes_) {
      fault_ = Fault::head_too_large;
    }
    if (!parsed.has_head || !is_informational(parsed.status)) return;
    parser_->start_next();
    head_bytes_ = 0;
  }
}

std::string_view Reader::body() const {
  static constexpr std::array<char, kBodyPadding> kOnlyPadding{};
  return {body_.empty() ? kOnlyPadding.data() : body_.data(), body_.size()};
}

void Reader::start_next() {
  drop_body();
  parser_->start_next();
  head_bytes_ = 0;
  buffer_budget_.reset();
  has_begun_ = false;
  parse();
}

void Reader::park() {
  if (!body_.empty() || unparsed_.size() > scraps_.size()) return;
  move_bytes(unparsed_, scraps_.data());
  buffer_.release();
}

std::span<char> Reader::free_space() {
  const auto end_of = [](const auto& bytes) { return bytes.data() + bytes.size(); };
  if (buffer_.size() == 0 || end_of(unparsed_) == end_of(buffer_) ||
      (body_.empty() && unparsed_.size() <= scraps_.size())) {
    const std::size_t size = wanted_size();
    if (!may_grow_to(size)) return {};
    move_to_front(size);
  }
  return {end_of(unparsed_), end_of(buffer_)};
}

std::size_t Reader::wanted_size() const {
  const std::size_t kept = body_.size() + unparsed_.size();
  const std::size_t grown = std::max(kept * kGrowth, streaming_ ? kStreamBytes : kFirstBytes);
  const auto to_come = message().bytes_to_come;
  if (streaming_ || body_.empty() || !to_come) return grown;
  return kept + std::clamp<std::uint64_t>(*to_come, 1, std::max(grown, kTrustedBytes) - kept);
}

// No body asks for more than half of the budget, so that one of any size can pass in a lull.
bool Reader::may_grow_to(std::size_t size) const {
  if (!buffer_budget_ || size < Buffer::kLarge || size <= buffer_.size()) return true;
  const std::size_t own = buffer_.size() < Buffer::kLarge ? 0 : buffer_.size();
  const std::int64_t others = resources.large_buffer_bytes - static_cast<std::int64_t>(own);
  return others + std::min(static_cast<std::int64_t>(size), *buffer_budget_ / 2) <= *buffer_budget_;
}

void Reader::move_to_front(std::size_t size) {
  Buffer old;
  if (size > buffer_.size()) old = std::exchange(buffer_, Buffer{size});
  move_bytes(unparsed_, move_bytes(body_, buffer_.data()));
}

}  // namespace weir::http
