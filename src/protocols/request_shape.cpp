#include "protocols/request_shape.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "protocols/ending_sketch.h"
#include "protocols/request.h"

namespace weir {
namespace {

constexpr std::uint32_t kFirstStep = 512;
constexpr std::size_t kHashedWholeBytesMax = 512;
constexpr std::size_t kSampleBytes = 128;
constexpr std::size_t kSampledFromBytes = 8192;  // Where steps outgrow kHashedWholeBytesMax.
constexpr std::size_t kLastBytesHashed = 4096;
constexpr std::size_t kFirstPartsMarked = 3;
constexpr std::size_t kLastPartsMarked = 6;
constexpr std::size_t kBriefMessageBytesMax = 128;

std::uint64_t step_after(std::uint64_t offset) {
  return offset + std::max<std::uint64_t>(std::bit_floor(offset) / 8, 128);
}

std::uint64_t keyed_hash(std::string_view text, std::uint64_t key) {
  return XXH3_64bits_withSeed(text.data(), text.size(), key);
}

// Never 0, which stands for none.
std::uint32_t id_hash(std::string_view id, std::uint64_t key) {
  return static_cast<std::uint32_t>(keyed_hash(id, key)) | 1U;
}

// Hashes a prompt's parts as one text.
class PrefixHasher {
 public:
  PrefixHasher(RequestShape& shape, std::uint64_t key) : shape_{shape}, hash_{key} {}

  void add(std::string_view text) {
    while (!text.empty()) {
      const std::string_view stretch = text.substr(0, next_step_ - bytes_);
      absorb(stretch);
      text.remove_prefix(stretch.size());
      bytes_ += stretch.size();
      if (bytes_ < next_step_) break;
      shape_.steps.push_back(mark());
      next_step_ = step_after(next_step_);
    }
  }

  [[nodiscard]] PrefixMark mark() const {
    return {static_cast<std::uint32_t>(bytes_), static_cast<std::uint32_t>(hash_)};
  }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }

 private:
  void absorb(std::string_view stretch) {
    const auto mix = [this](std::string_view text) { hash_ = keyed_hash(text, hash_); };
    if (stretch.size() <= kHashedWholeBytesMax) return mix(stretch);
    const std::size_t last = stretch.size() - kSampleBytes;
    for (const std::size_t from : {std::size_t{0}, last / 2, last}) {
      mix(stretch.substr(from, kSampleBytes));
    }
  }

  RequestShape& shape_;
  std::uint64_t hash_;
  std::uint64_t bytes_ = 0;
  std::uint64_t next_step_ = kFirstStep;
};

// Providers put these ahead of the messages, wherever the body has them.
bool is_preamble(const PromptPart& part) {
  using enum PromptPart::Kind;
  return part.kind == tools || part.kind == system || part.kind == schema;
}

// Follows the messages in order, to find the prompt's ending.
struct Dialogue {
  const PromptPart* ending = nullptr;  // Its first part.
  const PromptPart* last = nullptr;
  std::uint64_t context = 0;  // The hash of what two endings must have in common to be compared.
  std::uint64_t opening = 0;
  std::size_t replies = 0;

  void add(const PromptPart& part, std::uint64_t hash_before, std::uint64_t hash_after) {
    if (part.speaker == Speaker::instruction) return;
    if (last == nullptr) {
      ending = &part;
      context = hash_before;
      opening = hash_after;
    } else if (part.speaker == Speaker::reply && last->speaker != Speaker::reply) {
      ending = &part;
      context = opening;
      ++replies;
    }
    last = &part;
  }

  void describe(RequestShape::Head& head, std::uint64_t key) const {
    if (last == nullptr) return;
    head.opening = static_cast<std::uint32_t>(opening);
    head.replies = static_cast<std::uint16_t>(std::min<std::size_t>(replies, UINT16_MAX));
    head.answers_tool = last->speaker == Speaker::result;
    head.ends_briefly = last->raw.size() <= kBriefMessageBytesMax;
    const std::string_view text{ending->raw.data(), last->raw.data() + last->raw.size()};
    head.ending = sketch_ending(text, head.answers_tool, key);
    for (std::uint32_t& anchor : head.ending.anchors) anchor ^= static_cast<std::uint32_t>(context);
  }
};

template <typename T>
void append_raw(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename T>
bool take_raw(std::string_view& bytes, T& value) {
  if (bytes.size() < sizeof value) return false;
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

}  // namespace

std::uint64_t RequestShape::key_for(std::int64_t caller, std::uint64_t secret) {
  return XXH3_64bits_withSeed(&caller, sizeof caller, secret);
}

RequestShape RequestShape::of(const Request& request, std::uint64_t key) {
  RequestShape shape;
  if (!request.previous_response_id.empty()) {
    shape.head.parent = id_hash(request.previous_response_id, key);
  }
  PrefixHasher hasher{shape, key ^ shape.head.parent};
  const auto& parts = request.layout.parts;
  std::size_t added = 0;
  const auto add = [&](const PromptPart& part) {
    hasher.add(part.raw);
    if (++added <= kFirstPartsMarked || added + kLastPartsMarked > parts.size()) {
      shape.part_ends.push_back(hasher.mark());
    }
  };
  for (const PromptPart& part : parts) {
    if (is_preamble(part)) add(part);
  }
  Dialogue dialogue;
  for (const PromptPart& part : parts) {
    if (is_preamble(part)) continue;
    const std::uint64_t before = hasher.hash();
    add(part);
    dialogue.add(part, before, hasher.hash());
  }
  dialogue.describe(shape.head, key);

  std::uint64_t whole = hasher.hash() + request.body.size();
  if (hasher.mark().bytes > kSampledFromBytes && dialogue.last != nullptr) {
    const std::string_view last = dialogue.last->raw;
    whole = keyed_hash(last.substr(last.size() - std::min(last.size(), kLastBytesHashed)), whole);
  }
  shape.head.whole = static_cast<std::uint32_t>(whole);
  shape.head.part_count = static_cast<std::uint8_t>(shape.part_ends.size());
  return shape;
}

void RequestShape::Head::name_response(std::string_view id, std::uint64_t key) {
  response = id_hash(id, key);
}

RequestShape::Head RequestShape::head_in(std::string_view bytes) {
  Head head;
  take_raw(bytes, head);
  return head;
}

void RequestShape::replace_head(std::string& bytes, const Head& head) {
  bytes.replace(0, sizeof head, reinterpret_cast<const char*>(&head), sizeof head);
}

std::string RequestShape::encoded() const {
  static_assert(std::endian::native == std::endian::little && sizeof(Head) == 56,
                "This is the stored format.");
  std::string bytes;
  bytes.reserve(sizeof head + part_ends.size() * sizeof(PrefixMark) +
                steps.size() * sizeof(PrefixMark::hash));
  append_raw(bytes, head);
  for (const PrefixMark& mark : part_ends) append_raw(bytes, mark);
  for (const PrefixMark& mark : steps) append_raw(bytes, mark.hash);
  return bytes;
}

bool RequestShape::decode(std::string_view bytes) {
  if (!take_raw(bytes, head) || head.part_count == 0) return false;
  part_ends.resize(head.part_count);
  for (PrefixMark& mark : part_ends) {
    if (!take_raw(bytes, mark)) return false;
  }
  steps.resize(bytes.size() / sizeof(PrefixMark::hash));
  std::uint64_t offset = kFirstStep;
  for (PrefixMark& mark : steps) {
    mark.bytes = static_cast<std::uint32_t>(offset);
    take_raw(bytes, mark.hash);
    offset = step_after(offset);
  }
  return true;
}

}  // namespace weir
