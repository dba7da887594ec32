#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace cuvet::watch {

struct Endpoint {
  std::string address = "127.0.0.1";
  uint16_t port = 9400;  // dcgm-exporter's. With 0, the system picks one.

  // "", "PORT", "ADDRESS" or "ADDRESS:PORT". Names are not looked up, but "localhost" is known.
  static Endpoint parse(std::string_view text);
  std::string text() const;
};

// Serves /metrics from one thread that never waits for a client.
class HttpServer {
 public:
  // It listens from here on.
  HttpServer(const Endpoint& endpoint, std::function<std::string()> metrics);
  ~HttpServer();

  const Endpoint& endpoint() const { return endpoint_; }

  // Until any of the descriptors is readable.
  void serve(std::initializer_list<int> stops);

 private:
  struct Loop;

  Endpoint endpoint_;
  std::unique_ptr<Loop> loop_;
};

}  // namespace cuvet::watch
