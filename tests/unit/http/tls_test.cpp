#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <filesystem>

#include "http/endpoint.h"
#include "http/support.h"

namespace weir::http {
namespace {

// Appends a self-signed certificate, and its key, to each of `files`.
void write_identity(const char* names, std::initializer_list<std::string> files) {
  EVP_PKEY* key = EVP_EC_gen("P-256");
  X509* certificate = X509_new();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key);
  X509_NAME* subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(names), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names);
  X509_add_ext(certificate, extension, -1);
  X509_sign(certificate, key, EVP_sha256());
  for (const std::string& file : files) {
    BIO* out = BIO_new_file(file.c_str(), "a");
    PEM_write_bio_X509(out, certificate);
    PEM_write_bio_PrivateKey(out, key, nullptr, nullptr, 0, nullptr, nullptr);
    BIO_free(out);
  }
  X509_EXTENSION_free(extension);
  X509_free(certificate);
  EVP_PKEY_free(key);
}

// A process reads its roots once, so all tests share these files.
struct Identities {
  Identities() {
    std::filesystem::create_directories(folder);
    write_identity("DNS:localhost,DNS:provider.test", {by_name, roots});
    write_identity("IP:127.0.0.1", {by_address, roots});
    write_identity("DNS:localhost", {untrusted});
    ::setenv("SSL_CERT_FILE", roots.c_str(), 1);
  }
  ~Identities() { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + "identities-" + std::to_string(::getpid());
  std::string roots = folder + "/roots.pem";
  std::string by_name = folder + "/name.pem";
  std::string by_address = folder + "/address.pem";
  std::string untrusted = folder + "/untrusted.pem";
};

class Tls : public testing::Test {
 protected:
  static const Identities& files() {
    static const Identities identities;
    return identities;
  }
  void SetUp() override { files(); }

  static ServerOptions as(const std::string& file) {
    return {.certificate_file = file, .key_file = file};
  }

  static std::string fetch_from(const std::string& file, const std::string& host) {
    const TestServer server{echo, as(file)};
    return fetch_now("https://" + host + ":" + std::to_string(server.port()), "hi");
  }

  static std::string fetch_through(const ScriptedServer& proxy, const std::string& url) {
    const auto endpoint = make_endpoint(url, [&](std::string_view name) {
      return name == "no_proxy" || name == "NO_PROXY"
                 ? ""
                 : "me:pass@127.0.0.1:" + std::to_string(proxy.port);
    });
    std::string result;
    const std::string body = "hi";
    const ClientRequest request;
    run_on_new_loop([&]() -> Task<> { result = co_await fetch(*endpoint, body, request); });
    return result;
  }
};

TEST_F(Tls, CarriesBodiesOfEverySize) {
  const TestServer server{echo, as(files().by_name)};
  const auto endpoint = make_endpoint("https://localhost:" + std::to_string(server.port())).value();
  const ClientRequest request;
  run_on_new_loop([&]() -> Task<> {
    for (const std::size_t size : {0, 1, 4000, 16'384, 100'000, 12'000'000, 3}) {
      const std::string body = pattern(size);
      const std::string result = co_await fetch(endpoint, body, request);
      EXPECT_TRUE(result == "200 " + body) << size << " " << result.substr(0, 99);
    }
  });
}

TEST_F(Tls, ChecksTheIssuerAndTheNameOrAddress) {
  EXPECT_EQ(fetch_from(files().by_address, "127.0.0.1"), "200 hi");
  EXPECT_THAT(fetch_from(files().by_address, "localhost"), HasSubstr("hostname mismatch"));
  EXPECT_THAT(fetch_from(files().by_name, "127.0.0.1"), HasSubstr("IP address mismatch"));
  EXPECT_THAT(fetch_from(files().untrusted, "localhost"), HasSubstr("self-signed certificate"));
}

TEST_F(Tls, NamesTheHostAndTimesOutOnASilentHandshake) {
  const ScriptedServer silent{[](ScriptedServer& self) {
    EXPECT_THAT(self.accept().read_to_end(), HasSubstr("localhost"));
  }};
  EXPECT_THAT(
      fetch_now("https://localhost:" + std::to_string(silent.port), "", {.connect_timeout = 1s}),
      StartsWith("timeout: cannot set up TLS with localhost"));
}

TEST_F(Tls, ARefusalOvertakesAHugeRequest) {
  const TestServer server{
      [](Exchange& exchange) { return refuse(exchange, {Cause::body_too_large, "no"}); },
      as(files().by_name)};
  EXPECT_EQ(
      fetch_now("https://localhost:" + std::to_string(server.port()), std::string(24 << 20, 'x')),
      "413 no");
}

TEST_F(Tls, ListeningNamesTheFileAtFault) {
  const auto problem = [](const std::string& certificate, const std::string& key) {
    return Server::listen({.port = 0, .certificate_file = certificate, .key_file = key})
        .error()
        .message;
  };
  EXPECT_THAT(problem(files().folder + "/absent.pem", files().by_name),
              AllOf(HasSubstr("absent.pem"), HasSubstr("No such file")));
  EXPECT_THAT(problem(files().by_name, files().untrusted),
              AllOf(HasSubstr("untrusted.pem"), HasSubstr("mismatch")));
}

TEST_F(Tls, TunnelsThroughAProxy) {
  const TestServer server{echo, as(files().by_name)};
  const ScriptedServer proxy{[&](ScriptedServer& self) {
    Wire caller = self.accept();
    EXPECT_EQ(caller.read_message(),
              "CONNECT provider.test:443 HTTP/1.1\r\nhost: provider.test:443\r\n"
              "proxy-authorization: Basic bWU6cGFzcw==\r\n\r\n");
    caller.send("HTTP/1.1 200 Connection established\r\n\r\n");
    Wire upstream = server.connect();
    caller.splice_with(upstream);
  }};
  EXPECT_EQ(fetch_through(proxy, "https://provider.test/v1"), "200 hi");
}

TEST_F(Tls, ReportsAProxyThatRefuses) {
  const ScriptedServer proxy{[](ScriptedServer& self) {
    Wire caller = self.accept();
    caller.read_message();
    caller.send("HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n");
  }};
  EXPECT_THAT(fetch_through(proxy, "https://provider.test"),
              AllOf(HasSubstr("407 Proxy Authentication Required"), Not(HasSubstr("pass"))));
}

}  // namespace
}  // namespace weir::http
