weir_module(core Boost::json OpenSSL::Crypto fmt::fmt spdlog::spdlog absl::time absl::strings
            absl::any_invocable simdjson::simdjson Threads::Threads)
