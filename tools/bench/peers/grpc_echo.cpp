// grpc-echo: gRPC's own C++ server, which answers any unary call with the call's message. It uses
// the asynchronous API with one completion queue on one thread, so that no call changes threads.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>

#include <cstdint>
#include <deque>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

namespace {

/// This is more than the load has in flight, so that a new call always finds a slot.
constexpr unsigned slot_count = 512;

/// Serves one call after another. It is the tag of its own operations.
class call_slot {
 public:
  call_slot(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), queue_(queue) {
    await_call();
  }

  void proceed(bool succeeded) {
    if (!succeeded || !call_ || call_->awaited == step::reply) return await_call();
    if (call_->awaited == step::start) {
      call_->awaited = step::request;
      call_->stream.Read(&call_->message, this);
    } else {
      call_->awaited = step::reply;
      call_->stream.WriteAndFinish(call_->message, {}, grpc::Status::OK, this);
    }
  }

 private:
  enum class step : std::uint8_t { start, request, reply };

  struct call {
    call() : stream(&context) {}

    grpc::GenericServerContext context;
    grpc::GenericServerAsyncReaderWriter stream;
    grpc::ByteBuffer message;
    step awaited = step::start;
  };

  void await_call() {
    call& next = call_.emplace();
    service_.RequestCall(&next.context, &next.stream, &queue_, &queue_, this);
  }

  grpc::AsyncGenericService& service_;
  grpc::ServerCompletionQueue& queue_;
  std::optional<call> call_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == std::string_view("--version")) {
    std::cout << "gRPC C++ " << grpc::Version() << '\n';
    return 0;
  }
  if (argc != 3 || argv[1] != std::string_view("--port")) {
    std::cerr << "usage: grpc-echo --port N\n";
    return 2;
  }
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(std::string("127.0.0.1:") + argv[2], grpc::InsecureServerCredentials());
  builder.RegisterAsyncGenericService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (!server) {
    std::cerr << "grpc-echo: cannot listen\n";
    return 1;
  }
  std::deque<call_slot> slots;
  while (slots.size() < slot_count) slots.emplace_back(service, *queue);
  void* tag = nullptr;
  for (bool succeeded = false; queue->Next(&tag, &succeeded);) {
    static_cast<call_slot*>(tag)->proceed(succeeded);
  }
}
