#include "core/crypto.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <memory>
#include <stdexcept>

namespace weir {
namespace {

constexpr int kNonceBytes = 12;
constexpr int kTagBytes = 16;

using Cipher = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;
using Hasher = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

unsigned char* raw(char* data) { return reinterpret_cast<unsigned char*>(data); }
const unsigned char* raw(const char* data) { return reinterpret_cast<const unsigned char*>(data); }

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error{"OpenSSL failed"};
}

Cipher run_cipher(const Digest& secret, const char* nonce, bool encrypt, std::string_view in,
                  char* out) {
  Cipher cipher{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
  int written = 0;
  require(EVP_CipherInit(cipher.get(), EVP_aes_256_gcm(), raw(secret.data()), raw(nonce),
                         encrypt ? 1 : 0) == 1);
  require(EVP_CipherUpdate(cipher.get(), raw(out), &written, raw(in.data()),
                           static_cast<int>(in.size())) == 1);
  return cipher;
}

bool finish(const Cipher& cipher) {
  std::array<char, kTagBytes> unused{};
  int written = 0;
  return EVP_CipherFinal(cipher.get(), raw(unused.data()), &written) == 1;
}

}  // namespace

Digest sha256(std::string_view data) {
  // Looking the algorithm up, or making a hasher, costs more than hashing a key.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  thread_local const Hasher hasher{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  Digest digest{};
  require(EVP_DigestInit_ex2(hasher.get(), algorithm, nullptr) == 1 &&
          EVP_DigestUpdate(hasher.get(), data.data(), data.size()) == 1 &&
          EVP_DigestFinal_ex(hasher.get(), raw(digest.data()), nullptr) == 1);
  return digest;
}

Digest hmac_sha256(std::string_view secret, std::string_view data) {
  Digest digest{};
  require(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), raw(data.data()),
               data.size(), raw(digest.data()), nullptr) != nullptr);
  return digest;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  require(RAND_bytes(raw(bytes.data()), static_cast<int>(count)) == 1);
  return bytes;
}

std::string to_hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

std::string seal(const Digest& secret, std::string_view plain) {
  std::string sealed = random_bytes(kNonceBytes);
  sealed.resize(kNonceBytes + kTagBytes + plain.size());
  char* tag = sealed.data() + kNonceBytes;
  const Cipher cipher = run_cipher(secret, sealed.data(), true, plain, tag + kTagBytes);
  require(finish(cipher));
  require(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag) == 1);
  return sealed;
}

std::optional<std::string> unseal(const Digest& secret, std::string_view sealed) {
  if (sealed.size() < kNonceBytes + kTagBytes) return std::nullopt;
  std::string tag{sealed.substr(kNonceBytes, kTagBytes)};
  const std::string_view hidden = sealed.substr(kNonceBytes + kTagBytes);
  std::string plain(hidden.size(), '\0');
  const Cipher cipher = run_cipher(secret, sealed.data(), false, hidden, plain.data());
  require(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()) == 1);
  if (!finish(cipher)) return std::nullopt;
  return plain;
}

}  // namespace weir
